"""What a transcript format gives the importer."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ekglog.events import Event


class Start(NamedTuple):
    """Where a file belongs. Files of one session are merged by time, and sessions go in oldest first."""

    time: float
    session: str


@dataclass
class Leftovers:
    """What a format read and made no event of."""

    skipped: int = 0
    unfinished: int = 0


@dataclass(frozen=True)
class Format:
    """A kind of file that can be imported. Its functions only read, and raise OSError if they cannot."""

    name: str
    # Judges by the content, and reads little of it.
    detect: Callable[[Path], bool]
    # None if the file holds no session.
    start: Callable[[Path], Start | None]
    # In time order, each with a stable `id` and with `time` in epoch seconds.
    events: Callable[[Path, Leftovers], Iterator[Event]]


def in_time_order(events: Iterable[Event], window: int = 1000) -> Iterator[Event]:
    """Sort a nearly sorted stream, holding `window` events at most. Ties keep their order."""
    held: list[tuple[float, int, Event]] = []
    failure = None
    try:
        for number, event in enumerate(events):
            heapq.heappush(held, (event["time"], number, event))
            if len(held) > window:
                yield heapq.heappop(held)[2]
    except OSError as error:
        # What was read before the file broke off is still good.
        failure = error
    while held:
        yield heapq.heappop(held)[2]
    if failure:
        raise failure
