"""Erases events or a text from every file of a workspace, on request or by age."""

from ekglog.forgetting.erase import Forgotten, forget
from ekglog.forgetting.markers import import_filter
from ekglog.forgetting.retention import apply_retention
from ekglog.forgetting.selection import choose
from ekglog.forgetting.tombstones import Tombstones

__all__ = ["Forgotten", "Tombstones", "apply_retention", "choose", "forget", "import_filter"]
