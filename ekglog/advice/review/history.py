"""Reads the log's calls and the person's words on demand, so that a review stores no text of its own."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from ekglog.core.events import Event, as_event
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.times import believed_time, format_time
from ekglog.parse.prepare import prepare
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.log.first_seen import FirstSeen
from ekglog.state.log.history import LogReader

_MOST_EVENTS = 50_000
_MOST_SECONDS = 300
_CALLS_TO_RECOVER = 12
_LOOKING = ("read", "search", "inspect")


@dataclass
class Mishap:
    """A call that failed or was refused, and what its task did next, up to the call that did the same job."""

    event: PreparedEvent
    after: list[PreparedEvent] = field(default_factory=list)
    recovery: PreparedEvent | None = None

    @property
    def seconds(self) -> float:
        mending = self.recovery.at - self.event.at if self.recovery else 0
        return min((self.event.duration_ms or 0) / 1000, _MOST_SECONDS) + min(mending, _MOST_SECONDS)


def read_history(layout: Layout) -> list[PreparedEvent]:
    """Return this host's latest calls, prompts and remarks, oldest first. Of those with one id, the first counts."""
    unique: dict[str | int, Event] = {}
    for raw in _events(layout):
        if raw["kind"] in ("tool", "prompt", "shown") and "relayed" not in raw:
            unique.setdefault(raw.get("id", len(unique)), raw)
    now = time.time()
    events = [prepare(event, now, layout.root) for event in list(unique.values())[-_MOST_EVENTS:]]
    return sorted(events, key=lambda event: event.at)


def _events(layout: Layout) -> Iterator[Event]:
    seen = FirstSeen(layout, read_only=True)
    for chunk in LogReader(layout.log).new_chunks():
        for number, line in enumerate(chunk.lines or (), chunk.first_line):
            for event in filter(None, map(as_event, decode_line(line)[0])):
                if believed_time(event.get("time"), chunk.mtime) is None:
                    task = event.get("task_id") or event.get("session", "")
                    event["time"] = format_time(seen.recall(chunk, number, task) or chunk.mtime)
                yield event


def is_failure(event: PreparedEvent) -> bool:
    return event.kind == "tool" and (event.status == "error" or event.is_denial)


def mishaps_in(history: list[PreparedEvent]) -> list[Mishap]:
    found: list[Mishap] = []
    pending: dict[str, list[Mishap]] = {}
    for event in (each for each in history if each.kind == "tool"):
        waiting = pending.get(event.task, [])
        for mishap in waiting:
            mishap.after.append(event)
            if event.status == "success" and _does_job_of(event, mishap.event):
                mishap.recovery = event
        # A later failure of the same job takes over, so that no time is counted twice.
        pending[event.task] = [
            each
            for each in waiting
            if not each.recovery
            and len(each.after) < _CALLS_TO_RECOVER
            and not (is_failure(event) and _does_job_of(event, each.event))
        ]
        if is_failure(event):
            found.append(Mishap(event))
            pending[event.task].append(found[-1])
    return found


def _does_job_of(event: PreparedEvent, failed: PreparedEvent) -> bool:
    if failed.culprit.operations[-1] in event.call.operations:
        return True
    if event.call.name != failed.culprit.name or not (event.call.steps or event.call.kind in _LOOKING):
        return False
    # The next use of a program is mostly about something else.
    words = set(re.findall(r"\w+", failed.culprit.operations[-1]))
    return 2 * len(words.intersection(re.findall(r"\w+", " ".join(event.call.operations)))) > len(words)


def session_of(event: PreparedEvent) -> str:
    return event.session or event.task
