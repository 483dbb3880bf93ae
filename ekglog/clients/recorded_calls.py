"""Knows the calls of a session that the hook has recorded, though the client told it no call ids.

Among a session's calls of one tool with the same arguments, each event of the hook stands for one call that the log
has no id for. Where there are more such calls than events, it stands for the one nearest in time.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Final

from ekglog.clients.readers.format import event_time
from ekglog.clients.readers.values import as_text, json_text
from ekglog.core.events import Event
from ekglog.core.json_lines import decode_line
from ekglog.core.text import digest
from ekglog.core.times import parse_time
from ekglog.state.log.history import LogReader

CALL_DIGEST: Final = "call_digest"
_MARK = f'"{CALL_DIGEST}"'.encode()


class DigestedEvent(Event, total=False):
    """An event that can be matched with the same call from the other source, the hook or the transcript."""

    # A digest of the tool and its arguments.
    call_digest: str


def call_digest(name: object, args: object) -> str:
    return digest(json_text([name, args or {}]))


class RecordedCalls:
    def __init__(self, client: str, log: str, sessions: set[str]) -> None:
        # How many calls have been left out so far.
        self.matched = 0
        self._client = client
        self._log = LogReader(log)
        self._wanted = sessions
        # The ids that the log has, and the times of the hook's events by session and digest.
        self._ids: set[str] = set()
        self._times: dict[tuple[str, str], list[float]] = defaultdict(list)

    def without(self, events: Iterable[Event]) -> Iterator[Event]:
        """Yield one session's events, less the calls that the hook has recorded."""
        # The hook writes before the client does, so once the chat has been read the log holds all that it will of it.
        chat = list(events)
        for chunk in self._log.new_chunks():
            self._note(line for line in chunk.lines or () if _MARK in line)
        unknown: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for event in chat:
            if (digest := as_text(event.get(CALL_DIGEST))) and event["id"] not in self._ids:
                unknown[event["session"], digest][event["id"]] = event_time(event)
        recorded = {call for key, calls in unknown.items() for call in _nearest(calls, self._times.get(key, []))}
        fresh = [event for event in chat if event["id"] not in recorded]
        self.matched += len(chat) - len(fresh)
        yield from fresh

    def _note(self, lines: Iterable[bytes]) -> None:
        for event in (event for line in lines for event in decode_line(line)[0]):
            if (session := as_text(event.get("session"))) not in self._wanted:
                continue
            event_id = as_text(event.get("id"))
            # Hooks at two scopes may each have written the call, under one id of their own.
            if not event_id.startswith(self._client) and event_id not in self._ids:
                self._times[session, as_text(event.get(CALL_DIGEST))].append(parse_time(event.get("time")) or 0)
            if event_id:
                self._ids.add(event_id)


def _nearest(calls: dict[str, float], times: list[float]) -> Iterator[str]:
    """Yield, for each time, the id of the nearest call that has not been taken."""
    left = sorted((time, call) for call, time in calls.items())
    for time in sorted(times)[: len(left)]:
        after = bisect_left(left, (time, ""))
        earlier = after == len(left) or (after > 0 and time - left[after - 1][0] < left[after][0] - time)
        yield left.pop(after - earlier)[1]
