"""A compact record of each session, for the slow analysis that runs off the tailing path.

`sessions[name]` holds the totals, and a number that counts sessions as they first appear. The tool calls are in
`steps`, in pages, so that one more call never rewrites a long history. Where events name no session, their task
stands for one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ekglog.base.text import safe_name
from ekglog.base.times import DAY
from ekglog.events import Event
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

# A session that has been silent for longer is forgotten.
MEMORY = 400 * DAY
PAGE = 200
SLOW_MS = 10_000
_BREAK_SEC = 600
_MOST_ERRORS = 40

SESSIONS: TableName[Any] = TableName("sessions", 2 * MEMORY)
SESSION_COUNT: TableName[Any] = TableName("session_count")
CALL_PAGES: TableName[Any] = TableName("steps", MEMORY)


class Step(NamedTuple):
    """One tool call. It is stored as a plain list."""

    name: str
    kind: str
    failed: bool
    duration_ms: float | None
    # The same for the same call with the same result; 0 if its arguments are unknown.
    mark: int
    # The file that was read or edited, or a slow command; else empty.
    target: str
    batch: int | None
    # Empty for the session's own calls.
    task: str
    # A prompt or a long pause came before it, in which anything may have changed.
    after_break: bool


def session_of(event: Event, tables: Tables) -> Row:
    name, at = event.get("session") or event["task"], event["at"]
    row: Row | None = tables["sessions"][name]
    if row is None or at - row["last"] > MEMORY:
        total = tables[SESSION_COUNT]["all"] = {"last": at, "count": sessions_so_far(tables) + 1}
        row = {
            "last": at,
            "first": at,
            "number": total["count"],
            "calls": 0,
            "failed": 0,
            "ended": False,
            "busy_until": 0,
        }
        if "agent" in event:
            row["agent"] = safe_name(event["agent"])
        tables["sessions"][name] = row
    elif at > row["last"]:
        row["last"] = at
        row["ended"] = False
    return row


def add_step(event: Event, session: Row, tables: Tables) -> None:
    call, failed, took = event["call"], event["status"] == "error", event.get("duration_ms")
    if not session["calls"] % PAGE:
        session["page"] = page_key(session, session["calls"] // PAGE)
    key = session["page"]
    page = tables["steps"][key]
    if page is None:
        page = tables["steps"][key] = {"last": event["at"], "steps": []}
    named = (took or 0) >= SLOW_MS if call.steps else call.kind == "read" or call.kind == "edit"
    task = event["task"] if "task_id" in event and event["task"] != event.get("session", event["task"]) else ""
    pause = event["at"] - (took or 0) / 1000 - session["busy_until"] > _BREAK_SEC
    page["steps"].append(
        (
            call.name,
            call.kind,
            failed,
            took,
            event["mark"],
            call.target if named else "",
            event.get("batch"),
            task,
            pause,
        )
    )
    session["busy_until"] = event["at"]
    page["last"] = session["last"]
    session["calls"] += 1
    session["failed"] += failed


def page_key(session: Row, page: int) -> str:
    return f"{session['number']}.{page}"


def note_error(session: Row, lesson: str, task: str) -> None:
    """`errors` is an ordered set of "LESSON TASK"."""
    met = session.setdefault("errors", {})
    met[f"{lesson} {task}"] = None
    if len(met) > _MOST_ERRORS:
        del met[next(iter(met))]


def errors_met(session: Row) -> Iterator[tuple[str, str]]:
    """Each error's lesson id and task, oldest first."""
    for met in session.get("errors", ()):
        lesson, _, task = met.partition(" ")
        yield lesson, task


def note_shown(session: Row, item: str) -> None:
    session["shown"] = [*session.get("shown", ()), safe_name(item)][-_MOST_ERRORS:]


def note_outcome(event: Event, session: Row) -> None:
    if event["at"] >= session.get("outcome_at", 0):
        session["outcome"], session["outcome_at"] = event["status"], event["at"]


def note_prompt(session: str, tables: Tables) -> None:
    if row := tables["sessions"][session]:
        row["busy_until"] = 0


def note_end(session: str, tables: Tables) -> None:
    if row := tables["sessions"][session]:
        row["ended"] = True


def sessions_so_far(tables: Tables) -> int:
    total = tables[SESSION_COUNT]["all"]
    return total["count"] if total else 0
