"""Bringing agents' past sessions into the log."""

from ekglog.workspace.importing.importer import import_paths
from ekglog.workspace.importing.results import ImportResult
from ekglog.workspace.importing.sources import FailedFile

__all__ = ["FailedFile", "ImportResult", "import_paths"]
