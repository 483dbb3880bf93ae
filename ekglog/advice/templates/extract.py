"""Finds a session's opening calls in the log. The store keeps no arguments or results, so this reads the log."""

import re
from collections.abc import Iterator

from ekglog.core.layout import Layout
from ekglog.core.text import safe_name
from ekglog.parse.calls.work import OPENING_CALLS
from ekglog.parse.prepare import prepare
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.log.history import LogReader, events_on


def opening_calls(layout: Layout, session: str, successes: int) -> list[PreparedEvent]:
    """Return the session's own calls, until there are enough to tell its type and `successes` have passed."""
    # Of the calls with one id, the first counts.
    calls: dict[str | int, PreparedEvent] = {}
    for event in _calls_of(layout, session):
        if event.status != "cancelled" and (key := event.written.get("id", len(calls))) not in calls:
            calls[key] = event
            successes -= event.status == "success"
            if successes <= 0 and len(calls) >= OPENING_CALLS:
                break
    return list(calls.values())


def _calls_of(layout: Layout, session: str) -> Iterator[PreparedEvent]:
    # A part of the name that every JSON writer spells alike, to pass over other lines without parsing them.
    needle = max(re.findall(r"[A-Za-z0-9_-]*", session.partition("[")[0]), key=len).encode()
    name = safe_name(session)
    for chunk in LogReader(layout.log).new_chunks():
        for _, written in (each for line in chunk.lines or () if needle in line for each in events_on(line)):
            if written["kind"] == "tool":
                event = prepare(written, chunk.mtime, layout.root, whole=True)
                if name and name in (event.session, event.task) and not event.task.startswith(f"{name}/"):
                    yield event
