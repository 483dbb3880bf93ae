"""Knows the calls of a Gemini CLI chat that the hook has recorded, though it could give them no id.

Among a session's calls of one tool with the same arguments, each event of the hook stands for one call that the log
has no id for. Where there are more such calls than events, it stands for the one nearest in time.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

from ekglog.base.errors import UnusableFile
from ekglog.base.times import parse_time
from ekglog.clients.gemini_cli.calls import CALL_DIGEST, CLIENT
from ekglog.events import Event
from ekglog.importing.sources import Source
from ekglog.log.decode import decode_line
from ekglog.log.parts import LogMoved
from ekglog.log.tail import Position, Tail
from ekglog.readers.values import as_text

_MARK = f'"{CALL_DIGEST}"'.encode()
_ATTEMPTS = 5


class HookedCalls:
    def __init__(self, log: str, sessions: list[list[Source]]) -> None:
        # How many calls have been left out so far.
        self.matched = 0
        self._log = log
        self._wanted = {files[0].start.session for files in sessions if files[0].format.name == CLIENT}
        self._start_over()

    def without(self, files: list[Source], events: Iterable[Event]) -> Iterator[Event]:
        """One session's events, less the calls that the hook has recorded."""
        if files[0].format.name != CLIENT:
            yield from events
            return
        # The hook writes before the client does, so once the chat has been read the log holds all that it will of it.
        chat = list(events)
        self._catch_up()
        unknown: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for event in chat:
            if CALL_DIGEST in event and event["id"] not in self._ids:
                unknown[event["session"], event[CALL_DIGEST]][event["id"]] = event["time"]
        recorded = {call for key, calls in unknown.items() for call in _nearest(calls, self._times.get(key, []))}
        fresh = [event for event in chat if event["id"] not in recorded]
        self.matched += len(chat) - len(fresh)
        yield from fresh

    def _start_over(self) -> None:
        self._position: Position = {}
        self._ids: set[str] = set()
        self._times: dict[tuple[str, str], list[float]] = defaultdict(list)

    def _catch_up(self) -> None:
        cause = "it keeps being rotated"
        for _ in range(_ATTEMPTS):
            try:
                with closing(Tail(self._log, self._position)) as tail:
                    for chunk in tail.chunks():
                        self._note(line for line in chunk.lines or () if _MARK in line)
                    self._position = tail.position()
                return
            except LogMoved:
                self._start_over()
            except OSError as error:
                cause = error.strerror or str(error)
                break
        raise UnusableFile(f"read {self._log}", cause)

    def _note(self, lines: Iterable[bytes]) -> None:
        for event in (event for line in lines for event in decode_line(line)[0]):
            if (session := as_text(event.get("session"))) not in self._wanted:
                continue
            if not as_text(event.get("id")).startswith(CLIENT):
                self._times[session, as_text(event.get(CALL_DIGEST))].append(parse_time(event.get("time")) or 0)
            else:
                self._ids.add(as_text(event.get("id")))


def _nearest(calls: dict[str, float], times: list[float]) -> Iterator[str]:
    """For each time, the id of the nearest call that has not been taken."""
    left = sorted((time, call) for call, time in calls.items())
    for time in sorted(times)[: len(left)]:
        after = bisect_left(left, (time, ""))
        earlier = after == len(left) or (after > 0 and time - left[after - 1][0] < left[after][0] - time)
        yield left.pop(after - earlier)[1]
