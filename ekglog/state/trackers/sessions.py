"""Keeps a compact record of each session, for the slow analysis that runs off the tailing path.

The tool calls are kept apart from the totals, in pages, so that one more call never rewrites a long history. Where
events name no session, their task stands for one.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from ekglog.core.kinds import CallKind
from ekglog.core.prefixes import MOST_NAMED, completed
from ekglog.core.text import safe_name
from ekglog.core.times import DAY, SLOW_MS
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers.call_pages import CALLS_PER_PAGE, CallPage, RecordedCall

# A session that has been silent for longer is forgotten.
MEMORY = 400 * DAY
_BREAK_SEC = 600
_MOST_ERRORS = 40
_MOST_TOLD = 200
_FOOTPRINT_CALLS = 200
_COUNT_KEY = "all"
_ON_FILES = (CallKind.READ, CallKind.EDIT)


class MetError(NamedTuple):
    """An error that came in a session, and the task that met it."""

    lesson_id: str
    task: str


class Footprint(NamedTuple):
    """Where a session ran, which is empty if no event said so, and the files that it last read or edited."""

    checkout: str
    files: set[str]


class Telling(TypedDict):
    """A lesson in a session's brief."""

    # The time at which the session or one of its subagents first heard it.
    at: float
    # The session has made the mistake since.
    repeated: bool


class SessionRow(Record):
    """A session without its calls."""

    # This is the row's key too.
    name: str
    # Sessions are numbered from 1 as they first appear.
    number: int
    # The time and the agent of its first event.
    first: float
    agent: str | None = None
    # The first checkout that its events named, or empty.
    checkout: str = ""
    # How many tool calls it made, and how many of them failed.
    calls: int = 0
    failed: int = 0
    # The key of the page that has its latest call, or empty.
    page: str = ""
    # The time of its latest call, or 0 if a prompt has come since.
    busy_until: float = 0
    # Its client has reported its end, and nothing newer has come.
    ended: bool = False
    # The status and the time of its latest `task` event.
    outcome: str | None = None
    outcome_at: float = 0
    # Its latest distinct errors, oldest first.
    errors: list[MetError] = []
    # The ids of the lessons that it was told on account of a similar task.
    shown: list[str] = []
    # The lessons that its briefs have had, by their ids.
    told: dict[str, Telling] = {}
    # For each template that seeded it, whether it has been counted as a success; None before it has an outcome.
    templates: dict[str, bool | None] = {}


class _SessionCount(Record):
    # How many sessions there have been.
    count: int


SESSIONS = TableName("sessions", 2 * MEMORY, row=SessionRow, shortlists=lambda row: bool(row.told))
SESSION_COUNT = TableName("session_count", row=_SessionCount)
CALL_PAGES = TableName("steps", MEMORY, row=CallPage)


def session_of(event: PreparedEvent, tables: Tables) -> SessionRow:
    """Return the row of the event's session, which is started or brought up to date."""
    name, at = event.session or event.task, event.at
    row = tables[SESSIONS][name]
    if row is None or at - row.last > MEMORY:
        number = sessions_so_far(tables) + 1
        tables[SESSION_COUNT][_COUNT_KEY] = _SessionCount(at, number)
        row = tables[SESSIONS][name] = SessionRow(at, name, number, first=at, agent=event.agent or None)
    elif at > row.last:
        row.last = at
        row.ended = False
    if event.checkout and not row.checkout:
        row.checkout = event.checkout
    return row


def add_step(event: PreparedEvent, session: SessionRow, tables: Tables) -> None:
    """Add a tool call to its session."""
    call, failed, took = event.call, event.status == "error", event.duration_ms or 0
    if not session.calls % CALLS_PER_PAGE:
        session.page = _page_key(session.number, session.calls // CALLS_PER_PAGE)
    page = tables[CALL_PAGES][session.page] = tables[CALL_PAGES][session.page] or CallPage(event.at)
    keeps_target = took >= SLOW_MS if call.steps else call.kind in _ON_FILES
    target, task = call.target if keeps_target else "", "" if event.task == session.name else event.task
    after_break = event.at - took / 1000 - session.busy_until > _BREAK_SEC
    page.calls.append(
        RecordedCall(call.name, call.kind, failed, event.duration_ms, event.result_hash, target, task, after_break)
    )
    page.last = session.last
    session.busy_until = event.at
    session.calls += 1
    session.failed += failed


def note_error(session: SessionRow, lesson_id: str, task: str) -> None:
    if (met := MetError(lesson_id, task)) not in session.errors:
        session.errors.append(met)
        del session.errors[:-_MOST_ERRORS]


def note_shown(session: SessionRow, lesson_id: str) -> None:
    session.shown = [*session.shown, lesson_id][-_MOST_ERRORS:]


def note_told(session: SessionRow, lesson_id: str, at: float) -> bool:
    """Note that a brief had the lesson, and return whether it is the session's first that did."""
    if lesson_id in session.told or len(session.told) >= _MOST_TOLD:
        return False
    session.told[lesson_id] = {"at": at, "repeated": False}
    return True


def note_mistake(tables: Tables, name: str, lesson_id: str, at: float) -> bool:
    """Note that the session made a lesson's mistake, and return whether it is the first time since it was told."""
    row = tables[SESSIONS][name]
    telling = row.told.get(lesson_id) if row else None
    if telling is None or telling["repeated"] or at < telling["at"]:
        return False
    telling["repeated"] = True
    return True


def tellings(tables: Tables, since: float = -1.0) -> Iterator[dict[str, Telling]]:
    """Yield what each session was told, if it was told anything and was active at `since` or later."""
    return (row.told for row in tables[SESSIONS].each(since=since, shortlisted=True))


def full_name(tables: Tables, prefix: str) -> str | None:
    """Return the name of the one session that `prefix` names or starts. Raise if it starts several."""
    start = safe_name(prefix)
    return completed(start, tables[SESSIONS].keys_under(start, MOST_NAMED + 1), "session")


def note_outcome(event: PreparedEvent, session: SessionRow) -> None:
    if event.at >= session.outcome_at:
        session.outcome, session.outcome_at = event.status, event.at


def note_prompt(name: str, tables: Tables) -> None:
    if row := tables[SESSIONS][name]:
        row.busy_until = 0


def note_end(name: str, tables: Tables) -> None:
    if row := tables[SESSIONS][name]:
        row.ended = True


def sessions_so_far(tables: Tables) -> int:
    total = tables[SESSION_COUNT][_COUNT_KEY]
    return total.count if total else 0


def lessons_shown(tables: Tables, name: str) -> list[str]:
    """Return the ids of the lessons that the session was told on account of a similar task."""
    row = tables[SESSIONS][name]
    return list(row.shown) if row else []


def last_sign_of(tables: Tables, name: str) -> tuple[bool, float]:
    """Return whether the session has reported its end, and when it was last active, which is 0 if unknown."""
    row = tables[SESSIONS][name]
    return (row.ended, row.last) if row else (False, 0)


def latest_times(tables: Tables, limit: int) -> list[float]:
    """Return when each of the latest sessions was last active, oldest first."""
    return tables[SESSIONS].latest_times(limit)[::-1]


def summary_of(tables: Tables, name: str) -> SessionRow | None:
    return tables[SESSIONS][name]


def newest_sessions(tables: Tables, limit: int, since: float) -> list[SessionRow]:
    """Return the sessions that were active at `since` or later, newest first."""
    return [row for _, row in tables[SESSIONS].newest(limit, since=since)]


def calls_of(tables: Tables, session: SessionRow, wanted: int, since: float) -> list[RecordedCall]:
    """Return, in order, the whole pages that hold the last `wanted` calls, except those older than `since`."""
    calls: list[RecordedCall] = []
    for number in range(max(session.calls - wanted, 0) // CALLS_PER_PAGE, -(-session.calls // CALLS_PER_PAGE)):
        if (page := tables[CALL_PAGES].fetch(_page_key(session.number, number))) and page.last >= since:
            calls += page.calls
    return calls


def footprint_of(tables: Tables, name: str) -> Footprint | None:
    if (row := tables[SESSIONS][name]) is None:
        return None
    calls = calls_of(tables, row, _FOOTPRINT_CALLS, 0)
    used = (call.target for call in calls if call.kind in _ON_FILES and not call.failed)
    return Footprint(row.checkout, set(filter(None, used)))


def latest_calls(tables: Tables, name: str, limit: int) -> list[RecordedCall]:
    """Return up to `limit` calls from the session's last page, newest first."""
    row = tables[SESSIONS][name]
    page = tables[CALL_PAGES][row.page] if row and row.calls else None
    return page.calls[-limit:][::-1] if page else []


def files_read_lately(tables: Tables, name: str, limit: int) -> list[str]:
    """Return the files that were read in the last `limit` calls of the session's last page, newest first."""
    return [call.target for call in latest_calls(tables, name, limit) if call.kind == CallKind.READ and not call.failed]


def _page_key(session_number: int, page_number: int) -> str:
    return f"{session_number}.{page_number}"
