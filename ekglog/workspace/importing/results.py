"""Declares the files of an import, and what reading one, and all of them, came to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ekglog.clients.readers.format import FileStart, Format, Reject, SkippedRecords


@dataclass
class Tally(SkippedRecords):
    """Says what a file was found to hold."""

    is_recognised: bool = False
    has_session: bool = False
    events: int = 0
    # Why it could not be read in full.
    failure: str = ""
    # False if some of its session's events were left out, because they are forgotten or the hook has them.
    is_whole: bool = True


@dataclass
class File:
    """A file that the user named, or that lies in a folder which the user named."""

    path: Path
    # Whether it ought to be a transcript, so that it is worth a complaint if it is none.
    is_expected: bool
    # Those of the user's paths that lead to it.
    given: set[Path] = field(default_factory=set)
    tally: Tally = field(default_factory=Tally)

    def fail(self, error: OSError) -> None:
        self.tally.failure = error.strerror or str(error)


class Source(NamedTuple):
    """A file that holds a session and has to be read."""

    file: File
    format: Format
    start: FileStart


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
