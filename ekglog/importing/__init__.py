"""Bringing agents' past sessions into the log."""

from ekglog.importing.importer import import_paths
from ekglog.importing.results import ImportResult
from ekglog.importing.sources import FailedFile

__all__ = ["FailedFile", "ImportResult", "import_paths"]
