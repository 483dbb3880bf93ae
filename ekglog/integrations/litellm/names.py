"""What the recorder and the routing must agree on: the workspace, and the names of deployments."""

import os
from collections.abc import Mapping
from typing import Any

from ekglog.workspace.facade import Workspace

Place = Workspace | str | os.PathLike[str] | None
Fields = dict[str, Any]

# A request waits this long for its ranks, and as long for each write.
WAIT_SEC = 0.1
# The provider that each routed deployment is ranked as, by its id. Only the routing can see that two look alike.
RANKED_AS: dict[str, str] = {}


def model_name(provider: str, configured: str | None, called: str | None) -> str:
    name = configured if configured and "*" not in configured else called or ""
    return name.removeprefix(f"{provider}/")


def metadata_of(holder: Mapping[str, Any]) -> Fields:
    return {**(holder.get("metadata") or {}), **(holder.get("litellm_metadata") or {})}


def opened(workspace: Place) -> Workspace:
    return workspace if isinstance(workspace, Workspace) else Workspace(workspace)
