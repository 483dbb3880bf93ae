"""Reads the log's whole history, for code that keeps no position between runs."""

from collections.abc import Iterator
from contextlib import closing

from ekglog.core.errors import UnusableFile
from ekglog.core.events import Event, RawEvent, as_event
from ekglog.core.json_lines import decode_line
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.tail import Chunk, Position, Tail

_ATTEMPTS = 5


class LogReader:
    """Hands out each line of the rotated parts and the live log once, however they are rotated meanwhile.

    It holds no file open between passes. A log that is edited in place is read again from its start.
    """

    def __init__(self, log: str) -> None:
        self._log = log
        self._position: Position = {}

    def new_chunks(self) -> Iterator[Chunk]:
        """Yield the lines that no earlier call has yielded, oldest first. An unreadable log raises `UnusableFile`."""
        for _ in range(_ATTEMPTS):
            try:
                with closing(Tail(self._log, self._position)) as tail:
                    try:
                        yield from tail.chunks()
                    finally:
                        self._position = tail.position()
                return
            except LogMoved:
                continue
            except OSError as error:
                raise UnusableFile(f"read {self._log}", error.strerror or str(error)) from None
        raise UnusableFile(f"read {self._log}", "it keeps being rotated")


def events_on(line: bytes) -> Iterator[tuple[RawEvent, Event]]:
    """Yield each event of the line as it was written, and settled. What the fold rejects is left out."""
    return ((raw, event) for raw in decode_line(line)[0] if (event := as_event(raw)))
