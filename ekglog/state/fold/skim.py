"""Answers for one task, or of the providers, without waiting for a long backlog.

One pass notes who and when each line is about. A second gives the quick stage's trackers only the lines that the
answer rests on, in tables that are then thrown away. The task's chains come out exact. The health of providers and
services rests on their latest calls alone, and nothing new is learned.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from itertools import compress, count
from typing import Any

import orjson

from ekglog.core.events import as_event, field_name, tidy
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.line_limits import BULKY
from ekglog.core.settings import Settings
from ekglog.core.text import safe_name
from ekglog.core.times import believed_time
from ekglog.state.fold.batch import Batch
from ekglog.state.fold.quick_stage import QUICK
from ekglog.state.log.first_seen import FirstSeen
from ekglog.state.log.tail import Chunk, Tail
from ekglog.state.store.database import Store

# So many of the latest events are replayed for each model, for tool calls, and for each other kind of event.
_LATEST = 1000
# A session's streak of failed tasks is counted back this far.
_LONGEST_STREAK = 200
# If more than this share of the lines is needed, they had better all be folded for good.
_MOST_REPLAYED = 1 / 3
_OTHER_TIMES = ("timestamp", "ts")
_NOBODY = hash("")


def skim(store: Store, layout: Layout, settings: Settings, task: str) -> bool:
    """Fold what bears on the task, which may be empty, inside `store.trying`. Return False if that is too much."""
    outline, position = _Outline(task), store.progress["position"]
    with closing(Tail(layout.log, position)) as tail:
        for chunk in tail.chunks():
            outline.add(chunk)
        wanted = outline.wanted_lines()
        if tail.edited or len(wanted) > outline.lines * _MOST_REPLAYED:
            return False
    batch, passed = Batch([QUICK], store, settings, layout.root, FirstSeen(layout, read_only=True)), 0
    with closing(Tail(layout.log, position)) as tail:
        for chunk in tail.chunks():
            places = range(passed, passed := passed + len(chunk.lines or ()))
            batch.fold(
                chunk, [chunk.first_line + place - places.start for place in sorted(wanted.intersection(places))]
            )
    store.flush(QUICK.name)
    return True


class _Outline:
    """Holds a few numbers for each event of the backlog. An event is known by its index, and a name by its hash."""

    def __init__(self, task: str) -> None:
        # Redacting every name would be slow, and only a name that it has changed holds a tilde.
        self._as_stored = safe_name if "~" in task else str.strip
        self._own = {hash(task)} - {_NOBODY}
        self.lines = 0
        # For each event: its line's place in the backlog, its time, its task, its session and its id.
        self._places, self._times = array("q"), array("d")
        self._tasks, self._sessions, self._ids = array("q"), array("q"), array("q")
        # The events, by their stated kind, their provider, their model and whether they lack a tool.
        self._sorts: dict[tuple[str, str, str, bool], array[int]] = defaultdict(lambda: array("q"))

    def add(self, chunk: Chunk) -> None:
        lines = chunk.lines or []
        places, self.lines = range(self.lines, self.lines + len(lines)), self.lines + len(lines)
        # Most chunks need no tidying. Any other has a line that is no object, or a field of an unusual name or type.
        with suppress(ValueError, TypeError, AttributeError):
            if max(map(len, lines)) <= BULKY:
                events = list(map(orjson.loads, lines))
                if all(field_name(key) in (None, key) and key not in _OTHER_TIMES for key in set().union(*events)):
                    self._add(events, places, chunk.mtime)
                    return
        found = [(tidy(raw), place) for line, place in zip(lines, places, strict=True) for raw in decode_line(line)[0]]
        self._add([event for event, _ in found], [place for _, place in found], chunk.mtime)

    def _add(self, events: Sequence[Mapping[str, Any]], places: Iterable[int], mtime: float) -> None:
        """Add all of the events, or raise and add none."""
        sessions = [self._as_stored(event.get("session", "")) for event in events]
        tasks = [self._as_stored(event.get("task_id", "")) for event in events]
        ids = [event.get("id", "").strip() for event in events]
        sorts = [
            self._sorts[event.get("kind", ""), event.get("provider", ""), event.get("model", ""), not event.get("tool")]
            for event in events
        ]
        for index, sort in enumerate(sorts, len(self._places)):
            sort.append(index)
        self._places.extend(places)
        self._times.extend([believed_time(event.get("time"), mtime) or mtime for event in events])
        self._tasks.extend([hash(task or session) for task, session in zip(tasks, sessions, strict=True)])
        self._sessions.extend(map(hash, sessions))
        self._ids.extend(map(hash, ids))

    def wanted_lines(self) -> set[int]:
        """Return the places of the lines that the answer rests on."""
        own = {*_among(self._tasks, self._own), *_among(self._sessions, self._own)}
        wanted = own | set(_among(self._tasks, self._streak_names(own)))
        for events in self._sorts.values():
            # Old history may be appended late. The latest by time hold the log's newest, by which chains expire.
            wanted.update(events[-_LATEST:], sorted(events, key=self._times.__getitem__)[-_LATEST:])
        # An event does not count if any earlier one had its id.
        wanted.update(_among(self._ids, {self._ids[event] for event in wanted} - {_NOBODY}))
        return {self._places[event] for event in wanted}

    def _streak_names(self, own: set[int]) -> set[int]:
        """Return the sessions in which the task has had an outcome, and the tasks of their latest outcomes."""
        outcomes = sorted(event for sort, events in self._sorts.items() if _is_outcome(*sort) for event in events)
        sessions = {self._sessions[event] for event in own.intersection(outcomes)} - {_NOBODY}
        names, counted = set(sessions), Counter[int]()
        for event in reversed(outcomes):
            if (session := self._sessions[event]) in sessions and counted[session] < _LONGEST_STREAK:
                counted[session] += 1
                names.add(self._tasks[event])
        return names


def _among(column: Iterable[int], values: set[int]) -> Iterable[int]:
    """Return the events that have one of the values in the column."""
    return compress(count(), map(values.__contains__, column)) if values else ()


def _is_outcome(kind: str, provider: str, model: str, lacks_tool: bool) -> bool:
    event = as_event({"kind": kind, "provider": provider, "tool": None if lacks_tool else "tool", "status": "success"})
    return event is not None and event["kind"] == "task"
