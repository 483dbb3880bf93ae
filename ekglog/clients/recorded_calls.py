"""Knows the calls that the log has from another source, where only one of the two had the client's call ids.

Some hooks are told no ids, and some printed output has none. Among a session's calls of one tool with the same
arguments, each event from one source stands for one call from the other: the one that is nearest in time.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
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
# A call's session and digest, and whether its id is the client's.
_Kind = tuple[str, str, bool]


class DigestedEvent(Event, total=False):
    """An event that can be matched with the same call from another source."""

    # A digest of the tool and its arguments.
    call_digest: str


def call_digest(name: object, args: object) -> str:
    return digest(json_text([name, args or {}]))


def with_digest(event: Event, name: object, args: object) -> DigestedEvent:
    return {**event, CALL_DIGEST: call_digest(name, args)}


class RecordedCalls:
    def __init__(self, client: str, log: str, sessions: set[str]) -> None:
        self._client = client
        self._log = LogReader(log)
        self._wanted = sessions
        # The ids that the log has, and the times of its calls.
        self._ids: set[str] = set()
        self._times: dict[_Kind, list[float]] = defaultdict(list)

    def without(self, events: Iterable[Event]) -> Iterator[Event]:
        """Yield one session's events, less the calls that another source has given."""
        # The hook writes before the client does, so once the chat has been read the log holds all that it will of it.
        chat, twins = list(events), set[str]()
        for chunk in self._log.new_chunks():
            self._note(event for line in chunk.lines or () if _MARK in line for event in decode_line(line)[0])
        # The chat itself may come from both sources, and then the one with the client's ids says more.
        for has_id in (True, False):
            calls = [each for each in chat if CALL_DIGEST in each and each["id"].startswith(self._client) == has_id]
            unknown: dict[_Kind, dict[str, float]] = defaultdict(dict)
            for call in (call for call in calls if call["id"] not in self._ids):
                unknown[call["session"], as_text(call.get(CALL_DIGEST)), not has_id][call["id"]] = event_time(call)
            twins.update(twin for kind, times in unknown.items() for twin in _nearest(times, self._times.get(kind, [])))
            self._note(call for call in calls if call["id"] not in twins)
        yield from (event for event in chat if event["id"] not in twins)

    def _note(self, calls: Iterable[Mapping[str, object]]) -> None:
        for call in calls:
            session, call_id = as_text(call.get("session")), as_text(call.get("id"))
            # Hooks at two scopes may each have written the call, under one id of their own.
            if session in self._wanted and not (call_id and call_id in self._ids):
                kind = session, as_text(call.get(CALL_DIGEST)), call_id.startswith(self._client)
                self._times[kind].append(parse_time(call.get("time")) or 0)
                self._ids.add(call_id)


def _nearest(calls: dict[str, float], times: list[float]) -> Iterator[str]:
    """Yield, for each time, the id of the nearest call that has not been taken."""
    left = sorted((time, call) for call, time in calls.items())
    for time in sorted(times)[: len(left)]:
        after = bisect_left(left, (time, ""))
        earlier = after == len(left) or (after > 0 and time - left[after - 1][0] < left[after][0] - time)
        yield left.pop(after - earlier)[1]
