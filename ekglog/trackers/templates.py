"""Uses of session templates, and how the sessions that they seeded ended."""

from __future__ import annotations

from typing import Any

from ekglog.base.text import safe_name
from ekglog.events import Event
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

TEMPLATES: TableName[Any] = TableName("templates")


def note_use(event: Event, session: Row | None, tables: Tables) -> None:
    """`item` is the template's id, which a new template of the same name does not inherit."""
    key = safe_name(event.get("item", ""))
    row = tables["templates"][key] = tables["templates"][key] or {"last": 0, "uses": 0, "success": 0, "error": 0}
    row["uses"] += 1
    row["last"] = max(event["at"], row["last"])
    if session is not None and key not in session.setdefault("templates", {}):
        session["templates"][key] = None


def note_outcome(session: Row, tables: Tables) -> None:
    """A session's latest outcome replaces its earlier one."""
    outcome = "error" if session["outcome"] == "error" else "success"
    for key, counted in session["templates"].items():
        row = tables["templates"][key]
        if counted:
            row[counted] -= 1
        row[outcome] += 1
        session["templates"][key] = outcome
