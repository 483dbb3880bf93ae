"""Describes the newest sessions, each with a strip of its tool calls."""

import math
from collections import Counter
from typing import Any

from ekglog.advice.insights.history import Session, load_sessions
from ekglog.advice.lessons.queries import error_record
from ekglog.core.text import one_line
from ekglog.core.times import format_span
from ekglog.state.store.database import Store
from ekglog.state.trackers import tasks
from ekglog.state.trackers.call_pages import RecordedCall
from ekglog.state.trackers.sessions import newest_sessions

_MOST_SESSIONS = 20
_MOST_LOOKED_AT = 2000
_MOST_CELLS = 150
_LABEL_CHARS = 48
_MOST_NAMED = 5
_SHADES = {
    **dict.fromkeys(("read", "search", "inspect", "web"), "look"),
    "edit": "edit",
    **dict.fromkeys(("check", "run", "code", "shell"), "run"),
}


def recent_sessions(store: Store, since: float) -> list[dict[str, Any]]:
    names = [summary.name for summary in newest_sessions(store.tables, _MOST_LOOKED_AT, since) if summary.calls]
    loaded = (session for name in names[:_MOST_SESSIONS] for session in load_sessions(store, name))
    return [_describe(store, session) for session in loaded if session.calls]


def _describe(store: Store, session: Session) -> dict[str, Any]:
    totals, calls = session.summary, session.calls
    size = math.ceil(len(calls) / _MOST_CELLS)
    lessons = (error_record(store.tables, key) for key in dict.fromkeys(met.lesson_id for met in totals.errors))
    return {
        "totals": totals,
        "summary": tasks.summary_of(store.tables, session.name),
        "calls_per_cell": size,
        "cells": [_cell(calls[start : start + size]) for start in range(0, len(calls), size)],
        "tools": Counter(call.name for call in calls).most_common(_MOST_NAMED),
        "errors": [lesson.error for lesson in lessons if lesson][-_MOST_NAMED:],
    }


def _cell(calls: list[RecordedCall]) -> tuple[str, str]:
    """Return the shade and the label of the first call that failed, or else of the commonest sort."""
    shades = ["failed" if call.failed else _SHADES.get(call.kind, "other") for call in calls]
    shade = "failed" if "failed" in shades else Counter(shades).most_common(1)[0][0]
    call = calls[shades.index(shade)]
    file = call.target.rpartition("/")[2] if call.kind in ("read", "edit") else ""
    label = one_line(f"{call.name} {file}", _LABEL_CHARS)
    return shade, f"{label}, {format_span(call.duration_ms / 1000)}" if call.duration_ms else label
