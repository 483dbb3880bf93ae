"""Reads a transcript whose records each have a `timestamp`, and give their events as they come."""

from collections.abc import Callable, Iterable, Iterator

from ekglog.clients.readers.format import in_time_order
from ekglog.clients.readers.results import filled
from ekglog.clients.readers.values import SUMMARY_CHARS, Record
from ekglog.core.events import Event
from ekglog.core.text import one_line
from ekglog.core.times import parse_time


def conversation_events(
    records: Iterable[Record | None],
    take: Callable[[Record], Iterable[Event]],
    prompt_of: Callable[[Record], str],
    checkout: str,
    start_time: float,
) -> Iterator[Event]:
    """Yield the events that `take` makes of the records. The first prompt is the summary of the event after it."""

    def as_written() -> Iterator[Event]:
        time, summary = start_time, None
        for record in filter(None, records):
            time = parse_time(record.get("timestamp")) or time
            if summary is None:
                summary = one_line(prompt_of(record), SUMMARY_CHARS) or None
            for event in take(record):
                yield Event(time=time) | event | filled(checkout=checkout, summary=summary)
                summary = summary and ""

    return in_time_order(as_written())
