"""Lists the values that `--agent` takes in `init` and `import`."""

from enum import StrEnum
from typing import TYPE_CHECKING

from ekglog.clients import hooked_clients

AUTO = "auto"

if TYPE_CHECKING:
    Agent = StrEnum
else:
    Agent = StrEnum("Agent", {name: name for name in (*hooked_clients(), AUTO)})
