"""Keeps what each task was about and how it ended. `ekglog.state.store.search` indexes the terms."""

from collections.abc import Iterable
from typing import TypedDict

from ekglog.core.kinds import Kind, Status
from ekglog.core.text import plain_line
from ekglog.core.times import DAY
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.terms import terms_of
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers import sessions

MEMORY = 400 * DAY
_ENOUGH_TERMS = 5
_MOST_FIRST_ATTEMPTS = 20
_MOST_ERRORS = 10


class FirstAttempt(TypedDict):
    """An attempt that began an episode."""

    # The strategy that was tried, and whether it succeeded.
    strategy: str
    passed: bool
    # The agent that tried it, or empty.
    agent: str


class TaskRecord(Record):
    """What is known of a task."""

    # This is the row's key too.
    id: str
    # What the task is about, in one line.
    summary: str
    # The summary's search terms, as the one text that the full-text index reads.
    terms: str
    # The session in which it was last described, or else the task itself.
    session: str = ""
    # The latest of each that a `task` event gave.
    status: str | None = None
    strategy: str | None = None
    task_type: str | None = None
    agent: str | None = None
    # The lesson ids of the latest errors that it had met by its last outcome.
    errors: list[str] = []
    # The latest attempts that began an episode, oldest first.
    first_attempts: list[FirstAttempt] = []


TASKS = TableName("tasks", 2 * MEMORY, row=TaskRecord, is_plain=True)


def describe(event: PreparedEvent, tables: Tables) -> None:
    """Take in the event's summary.

    Prompts add up until they say enough, since the first may be a greeting. A `task` event replaces them.
    """
    row = tables[TASKS][event.task]
    summary = event.written["summary"]
    if row and event.kind != Kind.TASK:
        if row.terms.count(" ") >= _ENOUGH_TERMS or summary in row.summary:
            return
        summary = plain_line(f"{row.summary} / {summary}", 300)
    if row is None or event.at - row.last > MEMORY:
        row = tables[TASKS][event.task] = TaskRecord(event.at, event.task, "", "")
    row.summary, row.terms = summary, " ".join(terms_of(summary))
    row.session = event.session or event.task


def conclude(event: PreparedEvent, session: sessions.SessionRow, tables: Tables, *, opened: bool) -> None:
    """Take in an outcome. `opened` says that it began an episode, and so was no retry of a hard task."""
    if not (row := tables[TASKS][event.task]):
        return
    row.last, row.status = max(event.at, row.last), event.status
    row.strategy = event.written.get("strategy", row.strategy)
    row.task_type = event.written.get("task_type", row.task_type)
    row.agent = event.written.get("agent", row.agent)
    row.errors = _with_errors_met(row.errors, event.task, session.errors)[-_MOST_ERRORS:]
    if opened:
        passed = event.status != Status.ERROR
        row.first_attempts.append({"strategy": row.strategy or "", "passed": passed, "agent": row.agent or ""})
        del row.first_attempts[:-_MOST_FIRST_ATTEMPTS]


def record_of(tables: Tables, task: str) -> TaskRecord | None:
    return tables[TASKS][task]


def summary_of(tables: Tables, task: str) -> str | None:
    row = tables[TASKS][task]
    return row.summary if row else None


def newest_tasks(tables: Tables, limit: int, since: float) -> list[TaskRecord]:
    """Return the tasks that were active at `since` or later, newest first."""
    return [row for _, row in tables[TASKS].newest(limit, since=since)]


def errors_of(tables: Tables, task: TaskRecord) -> list[str]:
    """Return the lesson ids of the task's errors, with those that have come since its last outcome."""
    session = sessions.summary_of(tables, task.session)
    return _with_errors_met(task.errors, task.id, session.errors if session else ())


def _with_errors_met(known: list[str], task: str, errors: Iterable[sessions.MetError]) -> list[str]:
    """Return the known lesson ids, and then the others that the task or a subagent of it met."""
    met = (error.lesson_id for error in errors if error.task == task or error.task.startswith(f"{task}/"))
    return list(dict.fromkeys([*known, *met]))
