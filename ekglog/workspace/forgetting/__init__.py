"""Erases events or a text from every file of a workspace, on request or by age."""

from ekglog.workspace.forgetting.erase import Forgotten, forget
from ekglog.workspace.forgetting.markers import import_filter
from ekglog.workspace.forgetting.retention import apply_retention
from ekglog.workspace.forgetting.selection import choose
from ekglog.workspace.forgetting.tombstones import Tombstones

__all__ = ["Forgotten", "Tombstones", "apply_retention", "choose", "forget", "import_filter"]
