"""Defines what a transcript format gives the importer."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, cast

from ekglog.core.events import Event
from ekglog.core.text import one_line

LISTED_REJECTS = 10


class FileStart(NamedTuple):
    """Gives a file's session and first time.

    Files of one session are merged by time, and sessions go in oldest first.
    """

    time: float
    session: str


class Reject(NamedTuple):
    path: str
    line: int
    reason: str


@dataclass
class SkippedRecords:
    """Counts the records that a format read and made no event of."""

    skipped: int = 0
    unfinished: int = 0
    # The first few of the skipped, where the cause is known.
    rejects: list[Reject] = field(default_factory=list, compare=False)

    def reject(self, path: Path, line: int, reason: str) -> None:
        self.skipped += 1
        if len(self.rejects) < LISTED_REJECTS:
            self.rejects.append(Reject(str(path), line, one_line(reason)))


@dataclass(frozen=True)
class Format:
    """A kind of file that can be imported. Its functions only read, and raise OSError if they cannot."""

    name: str
    # None if the file holds no session.
    start: Callable[[Path], FileStart | None]
    # In time order, each with a stable `id` and with `time` in epoch seconds.
    events: Callable[[Path, SkippedRecords], Iterator[Event]]
    # Needed only if `start` is too lax or too slow to tell the format by. It reads little of the content.
    is_evident: Callable[[Path], bool] | None = None
    # A laxer `detect`, for a file that ought to be a transcript and that no format has claimed.
    might_be: Callable[[Path], bool] | None = None
    # Other names that `--format` accepts.
    aliases: tuple[str, ...] = ()
    # A typical path, for the command's help.
    example: str = ""
    # Whether the client's hook is told no call ids, so that an import must know its events by `RecordedCalls`.
    hook_lacks_ids: bool = False
    # Needed only if one file holds the sessions of all projects. It is `events` for one project, given its folder.
    project_events: Callable[[Path, SkippedRecords, str], Iterator[Event]] | None = None

    def detect(self, path: Path) -> bool:
        return bool((self.is_evident or self.start)(path))


def event_time(event: Event) -> float:
    """Return the time of an event that a format made, which is always in epoch seconds."""
    return cast(float, event["time"])


def file_time(path: Path) -> float:
    """Return the time for records that have none."""
    return min(max(path.stat().st_mtime, 0), time.time())


def in_time_order(events: Iterable[Event], window: int = 1000) -> Iterator[Event]:
    """Sort a nearly sorted stream, holding `window` events at most. Ties keep their order."""
    held: list[tuple[float, int, Event]] = []
    try:
        for number, event in enumerate(events):
            heapq.heappush(held, (event_time(event), number, event))
            if len(held) > window:
                yield heapq.heappop(held)[2]
    except OSError:
        # What was read before the file broke off is still good.
        yield from (event for *_, event in sorted(held))
        raise
    yield from (event for *_, event in sorted(held))
