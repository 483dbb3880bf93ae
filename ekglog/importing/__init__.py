"""Bringing agents' past sessions into the log."""

from ekglog.importing.importer import ImportResult, import_paths
from ekglog.importing.sources import FailedFile

__all__ = ["FailedFile", "ImportResult", "import_paths"]
