"""Reads one session into the events that may go in the log, and tallies the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ekglog.base.times import format_time
from ekglog.events import Event
from ekglog.importing.known import may_need_log
from ekglog.importing.sources import FailedFile, Source, session_events
from ekglog.readers.format import DuplicateFilter, SkippedRecords, event_time
from ekglog.trackers.writers import HOOK

SOURCE = "import"


class Entry(NamedTuple):
    """Holds an event. Once its line is encoded, only the fields that it is counted by need remain."""

    event: Event
    line: bytes | None = None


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


@dataclass
class SessionReader:
    """Reads sessions. `allowed` leaves out what was forgotten, and `filters` are by the name of their format."""

    allowed: Callable[[Event], Event | None]
    filters: dict[str, DuplicateFilter]

    def entries(self, files: list[Source], tally: Tally, file_done: Callable[[], None]) -> Iterator[Entry]:
        """Yield the session's events, and fill in the tally."""
        found = session_events(files, tally.records, tally.failed, file_done, tally.fruitful)
        hooked = self.filters.get(files[0].format.name)
        matched = hooked.matched if hooked else 0
        for event in map(_stamped, hooked.without(found) if hooked else found):
            kept = self.allowed(event)
            if kept != event or may_need_log(event["id"]):
                tally.repeatable = False
            if kept:
                tally.events, tally.last_id = tally.events + 1, kept["id"]
                yield Entry(kept)
            else:
                tally.forgotten += 1
        if hooked and hooked.matched != matched:
            tally.repeatable = False


def _stamped(event: Event) -> Event:
    stamped: Event = {"source": SOURCE, **event, "time": format_time(event_time(event))}
    # In a log, this source says that the workspace's own hook has run.
    return stamped | {"source": SOURCE} if stamped["source"] == HOOK else stamped
