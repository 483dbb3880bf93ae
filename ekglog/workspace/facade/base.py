"""The part of `Workspace` that the others build on: finding the folder, and recording."""

import os
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from ekglog.advice.lessons.written import find_written_root
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.slow_stage import SLOW
from ekglog.core.errors import EkglogError
from ekglog.core.layout import Layout, find_workspace, named_workspace
from ekglog.core.times import checked_time
from ekglog.core.trust import admit, find_trusted_workspace, objection
from ekglog.state.fold.timely import TimelyEngine
from ekglog.state.log.append import append, check_fields
from ekglog.state.store.database import Store
from ekglog.workspace.publish.incidents import write_incidents

When = str | float | datetime | None


class WorkspaceBase:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        root = _nearest(os.getcwd()) if path is None else path
        self._found = root is not None
        # A fresh clone has the repository's lessons, and no workspace yet.
        self.layout = Layout(find_written_root(os.getcwd()) or os.getcwd() if root is None else root)
        # The folder from which the workspace was come across, unless it was named.
        self._start = os.getcwd() if path is None and not named_workspace() else None
        check_trust(self)
        self.engine = TimelyEngine(self.layout, SLOW, write_incidents)

    def record(self, /, **fields: Any) -> None:
        """Append one event. `status` is required; `time` defaults to now."""
        self.require()
        check_fields(fields)
        append(self.layout, [fields])

    def exists(self) -> bool:
        return self.engine.has_log()

    def require(self) -> None:
        """Raise unless there is a workspace, or one was named for writing to make."""
        if not self._found and not self.layout.exists():
            raise EkglogError(f"no workspace at or above {self.layout.root}; run `ekglog init` or pass --workspace")

    def _advisor(self, store: Store, at: float | None = None, threshold: int | None = None) -> Advisor:
        return Advisor(store, self.layout, self.engine.settings, as_seconds(at), threshold)


def check_trust(workspace: WorkspaceBase) -> str | None:
    """Raise if the workspace came from elsewhere. Otherwise return why it must brief no session, or None if it may."""
    return admit(workspace.layout, workspace._start) if workspace._start else None


def _nearest(start: str) -> str | None:
    """Return the nearest workspace. If that is foreign, return the one that the hook uses in its place, if any."""
    root = find_workspace(start)
    if root and not named_workspace() and (found := objection(Layout(root), start)) and found.is_foreign:
        return find_trusted_workspace(start) or root
    return root


def as_seconds(at: When) -> float:
    return time.time() if at is None else checked_time(at)


def as_names(candidates: Iterable[str] | None) -> list[str]:
    return [candidates] if isinstance(candidates, str) else list(candidates or ())
