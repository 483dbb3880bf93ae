"""`tasks[task]`: what a task was about and how it ended. The store indexes its `terms` for search."""

from __future__ import annotations

from typing import Any

from ekglog.base.terms import terms_of
from ekglog.base.text import excerpt, one_line, safe_name
from ekglog.base.times import DAY
from ekglog.events import Event
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables
from ekglog.trackers.sessions import errors_met

MEMORY = 400 * DAY
_ENOUGH_TERMS = 5
_MOST_OPENINGS = 20
_MOST_ERRORS = 10

TASKS: TableName[Any] = TableName("tasks", 2 * MEMORY)


def describe(event: Event, tables: Tables) -> None:
    """Prompts add up until they say enough, since the first may be a greeting. A `task` event replaces them."""
    row = tables["tasks"][event["task"]]
    summary = one_line(excerpt(event["summary"], 5000), 300)
    if row and event["kind"] != "task":
        if row["terms"].count(" ") >= _ENOUGH_TERMS or summary in row["summary"]:
            return
        summary = one_line(f"{row['summary']} / {summary}", 300)
    if row is None or event["at"] - row["last"] > MEMORY:
        row = tables["tasks"][event["task"]] = {"last": event["at"], "errors": [], "openings": []}
    row.update(summary=summary, terms=" ".join(terms_of(summary)), session=event.get("session") or event["task"])


def conclude(event: Event, session: Row, tables: Tables, *, opened: bool) -> None:
    """`opened` says that this was the first attempt of an episode, and so no retry of a hard task."""
    if row := tables["tasks"][event["task"]]:
        row.update(last=max(event["at"], row["last"]), status=event["status"])
        row.update((key, safe_name(event[key])) for key in ("strategy", "task_type", "agent") if key in event)
        row["errors"] = list(dict.fromkeys([*row["errors"], *errors_of(event["task"], session)]))[-_MOST_ERRORS:]
        if opened:
            opening = row["strategy"], event["status"] != "error", row.get("agent", "")
            row["openings"] = [*row["openings"], opening][-_MOST_OPENINGS:]


def errors_of(task: str, session: Row | None) -> list[str]:
    """The lesson ids of the errors that a task, or a subagent of it, met in this session."""
    return [lesson for lesson, met_by in errors_met(session or {}) if met_by == task or met_by.startswith(f"{task}/")]
