"""Reads sessions into the events that may go in the log."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from ekglog.clients.readers.format import event_time
from ekglog.clients.recorded_calls import RecordedCalls
from ekglog.core.events import Event
from ekglog.core.layout import Layout
from ekglog.core.settings import load_settings
from ekglog.core.times import format_time
from ekglog.state.trackers.writers import HOOK
from ekglog.workspace.forgetting import import_filter
from ekglog.workspace.importing.results import ImportResult, Source
from ekglog.workspace.sessions.privacy import permitted

SOURCE = "import"


def read_sessions(
    layout: Layout,
    sessions: list[list[Source]],
    narrowed: set[Path],
    result: ImportResult,
    file_done: Callable[[], None],
) -> Iterator[Event]:
    """Yield the sessions' events, less what was forgotten, what the hook has recorded and what the settings keep out.

    Of the files in `narrowed`, one that all projects share gives only this project's sessions.
    """

    def read(source: Source) -> Iterator[Event]:
        file, format, _ = source
        try:
            if format.project_events and file.path in narrowed:
                events = format.project_events(file.path, file.tally, layout.root)
            else:
                events = format.events(file.path, file.tally)
            for event in events:
                file.tally.events += 1
                yield event
        except OSError as error:
            file.fail(error)
        file_done()

    allowed, settings = import_filter(layout), load_settings(layout.settings)
    names = {sources[0].start.session for sources in sessions}
    recorded_by: dict[str, RecordedCalls] = {}
    for sources in sessions:
        format, events = sources[0].format, _merged(sources, read)
        if format.hook_lacks_ids:
            recorded = recorded_by.setdefault(format.name, RecordedCalls(format.name, layout.log, names))
            events = recorded.without(events)
        kept = forgotten = 0
        for event in map(allowed, map(_stamped, events)):
            if event:
                kept += 1
                yield permitted(event, settings, layout.root)
            else:
                forgotten += 1
        left_out = sum(source.file.tally.events for source in sources) - kept
        result.forgotten += forgotten
        result.duplicates += left_out - forgotten
        for source in sources:
            source.file.tally.is_whole = not left_out


def _merged(sources: list[Source], read: Callable[[Source], Iterator[Event]]) -> Iterator[Event]:
    """Yield the files' events, merged by time. Each is opened only when due, as a session can have hundreds."""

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


def _stamped(event: Event) -> Event:
    stamped: Event = {"source": SOURCE, **event, "time": format_time(event_time(event))}
    # In a log, this source says that the workspace's own hook has run.
    return stamped | {"source": SOURCE} if stamped["source"] == HOOK else stamped
