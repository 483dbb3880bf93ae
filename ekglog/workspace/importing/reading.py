"""Reads one session into the events that may go in the log, and tallies the rest."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ekglog.clients.formats.registry import FORMATS
from ekglog.clients.readers.format import SkippedRecords, event_time
from ekglog.clients.recorded_calls import RecordedCalls
from ekglog.core.events import Event
from ekglog.core.times import format_time
from ekglog.state.trackers.writers import HOOK
from ekglog.workspace.importing.known import may_need_log
from ekglog.workspace.importing.results import Source, Tally
from ekglog.workspace.importing.sources import failure_of

SOURCE = "import"


class Entry(NamedTuple):
    """Holds an event. Once its line is encoded, only the fields that it is counted by need remain."""

    event: Event
    line: bytes | None = None
    # The id as the line has it.
    written_id: str | None = None


@dataclass
class SessionReader:
    """Reads sessions. `allowed` leaves out what was forgotten, and `permitted` what the settings keep out of the log.

    `filters` are by the name of their format.
    """

    allowed: Callable[[Event], Event | None]
    permitted: Callable[[Event], Event]
    filters: dict[str, RecordedCalls]

    def entries(self, files: list[Source], tally: Tally, file_done: Callable[[], None]) -> Iterator[Entry]:
        """Yield the session's events, and fill in the tally."""
        found = session_events(files, tally, file_done)
        recorded = self.filters.get(files[0].format)
        matched = recorded.matched if recorded else 0
        for event in map(_stamped, recorded.without(found) if recorded else found):
            kept = self.allowed(event)
            if kept != event or may_need_log(event["id"]):
                tally.repeatable = False
            if kept:
                tally.events, tally.last_id = tally.events + 1, kept["id"]
                yield Entry(self.permitted(kept))
            else:
                tally.forgotten += 1
        if recorded and recorded.matched != matched:
            tally.repeatable = False


def session_events(sources: list[Source], tally: Tally, file_done: Callable[[], None]) -> Iterator[Event]:
    """Yield the files' events, merged by time. Each is opened only when due, as a session can have hundreds."""

    def read(source: Source) -> Iterator[Event]:
        try:
            for event in _file_events(source, tally.records):
                tally.fruitful.add(source.path)
                yield event
        except OSError as error:
            tally.failed.append(failure_of(source.path, error))
        file_done()

    def advance(number: int, stream: Iterator[Event]) -> None:
        if (event := next(stream, None)) is not None:
            heapq.heappush(heads, (event_time(event), number, event, stream))

    heads: list[tuple[float, int, Event, Iterator[Event]]] = []
    unopened = deque(enumerate(sources))
    while heads or unopened:
        if unopened and (not heads or unopened[0][1].start.time <= heads[0][0]):
            number, source = unopened.popleft()
            advance(number, read(source))
        else:
            _, number, event, stream = heapq.heappop(heads)
            yield event
            advance(number, stream)


def _file_events(source: Source, skipped_records: SkippedRecords) -> Iterator[Event]:
    format = FORMATS[source.format]
    if source.project and format.project_events:
        return format.project_events(source.path, skipped_records, source.project)
    return format.events(source.path, skipped_records)


def _stamped(event: Event) -> Event:
    stamped: Event = {"source": SOURCE, **event, "time": format_time(event_time(event))}
    # In a log, this source says that the workspace's own hook has run.
    return stamped | {"source": SOURCE} if stamped["source"] == HOOK else stamped
