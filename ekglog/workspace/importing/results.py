"""Declares the files of an import, and what reading a session, and all of them, came to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ekglog.clients.readers.format import FileStart, Reject, SkippedRecords


class Source(NamedTuple):
    path: Path
    # The name of its format.
    format: str
    start: FileStart
    # The project whose sessions are wanted, should the file hold those of all projects.
    project: str | None = None


class FailedFile(NamedTuple):
    path: str
    cause: str


@dataclass
class ImportResult:
    """What an import did. The totals from `sessions` to `cancelled` count only the events that it added."""

    imported: int = 0
    duplicates: int = 0
    # Lines that could not be read, and results whose call is missing.
    skipped: int = 0
    # Calls with no result yet.
    unfinished: int = 0
    files: int = 0
    sessions: int = 0
    tool_calls: int = 0
    model_calls: int = 0
    errors: int = 0
    cancelled: int = 0
    failed: list[FailedFile] = field(default_factory=list)
    # The first few of the skipped.
    rejects: list[Reject] = field(default_factory=list)
    # Events that `ekglog forget` keeps out.
    forgotten: int = 0
    # The given paths that yielded no event, though they could be read, and why.
    empty: list[FailedFile] = field(default_factory=list)
    # The files in the given folders that are in no known format, and are not named like transcripts.
    passed_over: list[str] = field(default_factory=list)


@dataclass
class Tally:
    """Says what reading one session came to."""

    # How many events it gave, and the id of the last.
    events: int = 0
    last_id: str = ""
    # Events that `ekglog forget` keeps out.
    forgotten: int = 0
    records: SkippedRecords = field(default_factory=SkippedRecords)
    failed: list[FailedFile] = field(default_factory=list)
    # The files that held an event.
    fruitful: set[Path] = field(default_factory=set)
    # False if the next reading depends on more than the files and the ids in the store.
    repeatable: bool = True
