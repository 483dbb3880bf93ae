"""The newest sessions, each with a strip of its tool calls."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

from ekglog.base.text import one_line
from ekglog.base.times import format_span
from ekglog.insights.history import Session, load_sessions
from ekglog.store.database import Store
from ekglog.trackers.sessions import Step, errors_met

MOST_SESSIONS = 20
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
    names = [name for name, row in store["sessions"].newest(_MOST_LOOKED_AT, since=since) if row["calls"]]
    loaded = (session for name in names[:MOST_SESSIONS] for session in load_sessions(store, name))
    return [_describe(store, session) for session in loaded if session.steps]


def _describe(store: Store, session: Session) -> dict[str, Any]:
    row, steps, task = session.row, session.steps, store["tasks"][session.name]
    size = math.ceil(len(steps) / _MOST_CELLS)
    lessons = (store["lessons"][key] for key in dict.fromkeys(lesson for lesson, _ in errors_met(row)))
    return {
        **{key: row.get(key) for key in ("first", "last", "calls", "failed", "agent", "outcome")},
        "name": session.name,
        "summary": task["summary"] if task else None,
        "calls_per_cell": size,
        "cells": [_cell(steps[start : start + size]) for start in range(0, len(steps), size)],
        "tools": Counter(step.name for step in steps).most_common(_MOST_NAMED),
        "errors": [lesson["error"] for lesson in lessons if lesson][-_MOST_NAMED:],
    }


def _cell(steps: list[Step]) -> tuple[str, str]:
    """The shade and the label. Several calls are shown as the first that failed, or else as the commonest sort."""
    shades = ["failed" if step.failed else _SHADES.get(step.kind, "other") for step in steps]
    shade = "failed" if "failed" in shades else Counter(shades).most_common(1)[0][0]
    step = steps[shades.index(shade)]
    label = one_line(
        f"{step.name} {step.target.rpartition('/')[2] if step.kind in ('read', 'edit') else ''}", _LABEL_CHARS
    )
    return shade, f"{label}, {format_span(step.duration_ms / 1000)}" if step.duration_ms else label
