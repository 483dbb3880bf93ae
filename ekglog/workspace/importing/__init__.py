"""Bringing agents' past sessions into the log."""

from ekglog.workspace.importing.importer import import_paths
from ekglog.workspace.importing.results import FailedFile, ImportResult

__all__ = ["FailedFile", "ImportResult", "import_paths"]
