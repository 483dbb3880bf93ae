"""Keeps a compact record of each session, for the slow analysis that runs off the tailing path.

The tool calls are kept apart from the totals, in pages, so that one more call never rewrites a long history. Where
events name no session, their task stands for one.
"""

from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple, TypedDict

from ekglog.core.kinds import CallKind, Status
from ekglog.core.prefixes import MOST_NAMED, completed
from ekglog.core.text import safe_name
from ekglog.core.times import DAY, SLOW_MS
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables, Timed
from ekglog.state.trackers.call_pages import CALLS_PER_PAGE, CallPage, RecordedCall, calls_in, new_page

# A session that has been silent for longer is forgotten.
MEMORY = 400 * DAY
_BREAK_SEC = 600
_MOST_ERRORS = 40
_MOST_TOLD = 200
_FOOTPRINT_CALLS = 200
_COUNT_KEY = "all"


class MetError(NamedTuple):
    """An error that came in a session, and the task that met it."""

    lesson_id: str
    task: str


class SessionSummary(NamedTuple):
    """A session without its calls. The fields are those of `SessionRow`."""

    name: str
    number: int
    first: float
    last: float
    calls: int
    failed: int
    agent: str | None
    outcome: str | None
    errors: list[MetError]


class Footprint(NamedTuple):
    """Where a session ran, which is empty if no event said so, and the files that it last read or edited."""

    checkout: str
    files: set[str]


class TemplateCredit(NamedTuple):
    """Whether a template's session counted as a success before (None if it did not count), and whether it does now."""

    template_id: str
    passed_before: bool | None
    passed: bool


class _StoredError(TypedDict):
    # The id of the error's lesson, and the task that met it.
    lesson_id: str
    task: str


class Telling(TypedDict):
    """A lesson in a session's brief."""

    # The time at which the session or one of its subagents first heard it.
    at: float
    # The session has made the mistake since.
    repeated: bool


class SessionRow(Timed):
    """The totals of a session. The key is its name."""

    # Sessions are numbered from 1 as they first appear.
    number: int
    # The time and the agent of its first event.
    first: float
    agent: str | None
    # The first checkout that its events named, or empty.
    checkout: str
    # How many tool calls it made, and how many of them failed.
    calls: int
    failed: int
    # The key of the page that has its latest call, or empty.
    page: str
    # The time of its latest call, or 0 if a prompt has come since.
    busy_until: float
    # Its client has reported its end, and nothing newer has come.
    ended: bool
    # The status and the time of its latest `task` event.
    outcome: str | None
    outcome_at: float
    # Its latest distinct errors, oldest first.
    errors: list[_StoredError]
    # The ids of the lessons that it was told on account of a similar task.
    shown: list[str]
    # The lessons that its briefs have had, by their ids.
    told: dict[str, Telling]
    # For each template that seeded it, whether it has been counted as a success; None before it has an outcome.
    templates: dict[str, bool | None]


class _SessionCount(Timed):
    # How many sessions there have been.
    count: int


SESSIONS: TableName[SessionRow] = TableName("sessions", 2 * MEMORY, shortlists=lambda row: bool(row["told"]))
SESSION_COUNT: TableName[_SessionCount] = TableName("session_count")
CALL_PAGES: TableName[CallPage] = TableName("steps", MEMORY)


def session_of(event: PreparedEvent, tables: Tables) -> SessionRow:
    """Return the row of the event's session, which is started or brought up to date."""
    name, at = event.session or event.task, event.at
    row = tables[SESSIONS][name]
    if row is None or at - row["last"] > MEMORY:
        number = sessions_so_far(tables) + 1
        tables[SESSION_COUNT][_COUNT_KEY] = {"last": at, "count": number}
        row = {
            "last": at,
            "number": number,
            "first": at,
            "agent": event.agent or None,
            "checkout": "",
            "calls": 0,
            "failed": 0,
            "page": "",
            "busy_until": 0,
            "ended": False,
            "outcome": None,
            "outcome_at": 0,
            "errors": [],
            "shown": [],
            "told": {},
            "templates": {},
        }
        tables[SESSIONS][name] = row
    elif at > row["last"]:
        row["last"] = at
        row["ended"] = False
    if event.checkout and not row["checkout"]:
        row["checkout"] = event.checkout
    return row


def add_step(event: PreparedEvent, session: SessionRow, tables: Tables) -> None:
    """Add a tool call to its session."""
    call, failed, took = event.call, event.status == Status.ERROR, event.duration_ms or 0
    if not session["calls"] % CALLS_PER_PAGE:
        session["page"] = _page_key(session["number"], session["calls"] // CALLS_PER_PAGE)
    page = tables[CALL_PAGES][session["page"]]
    if page is None:
        page = tables[CALL_PAGES][session["page"]] = new_page()
    keeps_target = took >= SLOW_MS if call.steps else call.kind == CallKind.READ or call.kind == CallKind.EDIT
    page["name"].append(call.name)
    page["kind"].append(call.kind)
    page["failed"].append(failed)
    page["duration_ms"].append(event.duration_ms)
    page["result_hash"].append(event.result_hash)
    page["target"].append(call.target if keeps_target else "")
    page["task"].append(event.task if event.session and event.task != event.session else "")
    page["after_break"].append(event.at - took / 1000 - session["busy_until"] > _BREAK_SEC)
    page["last"] = session["last"]
    session["busy_until"] = event.at
    session["calls"] += 1
    session["failed"] += failed


def note_error(session: SessionRow, lesson_id: str, task: str) -> None:
    met: _StoredError = {"lesson_id": lesson_id, "task": task}
    if met not in session["errors"]:
        session["errors"].append(met)
        del session["errors"][:-_MOST_ERRORS]


def note_shown(session: SessionRow, lesson_id: str) -> None:
    session["shown"] = [*session["shown"], lesson_id][-_MOST_ERRORS:]


def note_told(session: SessionRow, lesson_id: str, at: float) -> bool:
    """Note that a brief had the lesson, and return whether it is the session's first that did."""
    if lesson_id in session["told"] or len(session["told"]) >= _MOST_TOLD:
        return False
    session["told"][lesson_id] = {"at": at, "repeated": False}
    return True


def note_mistake(tables: Tables, name: str, lesson_id: str, at: float) -> bool:
    """Note that the session made a lesson's mistake, and return whether it is the first time since it was told."""
    row = tables[SESSIONS][name]
    telling = row["told"].get(lesson_id) if row else None
    if telling is None or telling["repeated"] or at < telling["at"]:
        return False
    telling["repeated"] = True
    return True


def tellings(tables: Tables, since: float = -1.0) -> Iterator[dict[str, Telling]]:
    """Yield what each session was told, if it was told anything and was active at `since` or later."""
    return (row["told"] for row in tables[SESSIONS].each(since=since, shortlisted=True))


def full_name(tables: Tables, prefix: str) -> str | None:
    """Return the name of the one session that `prefix` names or starts. Raise if it starts several."""
    start = safe_name(prefix)
    return completed(start, tables[SESSIONS].keys_under(start, MOST_NAMED + 1), "session")


def note_outcome(event: PreparedEvent, session: SessionRow) -> None:
    if event.at >= session["outcome_at"]:
        session["outcome"], session["outcome_at"] = event.status, event.at


def note_template(session: SessionRow, template_id: str) -> None:
    session["templates"].setdefault(template_id, None)


def credit_templates(session: SessionRow) -> list[TemplateCredit]:
    """Credit the session's outcome to the templates that seeded it, and return what changes for each."""
    passed = session["outcome"] != "error"
    changes = [TemplateCredit(key, before, passed) for key, before in session["templates"].items()]
    session["templates"] = dict.fromkeys(session["templates"], passed)
    return changes


def note_prompt(name: str, tables: Tables) -> None:
    if row := tables[SESSIONS][name]:
        row["busy_until"] = 0


def note_end(name: str, tables: Tables) -> None:
    if row := tables[SESSIONS][name]:
        row["ended"] = True


def sessions_so_far(tables: Tables) -> int:
    total = tables[SESSION_COUNT][_COUNT_KEY]
    return total["count"] if total else 0


def errors_met(session: SessionRow) -> list[MetError]:
    """Return the session's latest distinct errors, oldest first."""
    return [MetError(**met) for met in session["errors"]]


def lessons_shown(tables: Tables, name: str) -> list[str]:
    """Return the ids of the lessons that the session was told on account of a similar task."""
    row = tables[SESSIONS][name]
    return list(row["shown"]) if row else []


def has_ended(tables: Tables, name: str, silent_since: float) -> bool:
    """Tell whether the session is unknown, has ended, or was last active before `silent_since`."""
    row = tables[SESSIONS][name]
    return row is None or row["ended"] or row["last"] < silent_since


def last_sign_of(tables: Tables, name: str) -> tuple[bool, float]:
    """Return whether the session has reported its end, and when it was last active."""
    row = tables[SESSIONS][name]
    return (row["ended"], row["last"]) if row else (False, 0)


def latest_times(tables: Tables, limit: int) -> list[float]:
    """Return when each of the latest sessions was last active, oldest first."""
    return tables[SESSIONS].latest_times(limit)[::-1]


def summary_of(tables: Tables, name: str) -> SessionSummary | None:
    row = tables[SESSIONS][name]
    return _summarize(name, row) if row else None


def newest_sessions(tables: Tables, limit: int, since: float) -> Iterator[SessionSummary]:
    """Yield the sessions that were active at `since` or later, newest first."""
    return starmap(_summarize, tables[SESSIONS].newest(limit, since=since))


def calls_of(tables: Tables, session: SessionSummary, wanted: int, since: float) -> list[RecordedCall]:
    """Return, in order, the whole pages that hold the last `wanted` calls, except those older than `since`."""
    calls: list[RecordedCall] = []
    for number in range(max(session.calls - wanted, 0) // CALLS_PER_PAGE, -(-session.calls // CALLS_PER_PAGE)):
        if (page := tables[CALL_PAGES].fetch(_page_key(session.number, number))) and page["last"] >= since:
            calls += calls_in(page)
    return calls


def footprint_of(tables: Tables, name: str) -> Footprint | None:
    if (row := tables[SESSIONS][name]) is None:
        return None
    calls = calls_of(tables, _summarize(name, row), _FOOTPRINT_CALLS, 0)
    used = (call.target for call in calls if call.kind in (CallKind.READ, CallKind.EDIT) and not call.failed)
    return Footprint(row["checkout"], set(filter(None, used)))


def latest_calls(tables: Tables, name: str, limit: int) -> list[RecordedCall]:
    """Return up to `limit` calls from the session's last page, newest first."""
    row = tables[SESSIONS][name]
    page = tables[CALL_PAGES][row["page"]] if row and row["calls"] else None
    return calls_in(page, -limit)[::-1] if page else []


def files_read_lately(tables: Tables, name: str, limit: int) -> list[str]:
    """Return the files that were read in the last `limit` calls of the session's last page, newest first."""
    row = tables[SESSIONS][name]
    page = tables[CALL_PAGES][row["page"]] if row and row["calls"] else None
    if page is None:
        return []
    calls = zip(page["kind"][-limit:], page["failed"][-limit:], page["target"][-limit:], strict=True)
    return [target for kind, failed, target in calls if kind == CallKind.READ and not failed][::-1]


def _summarize(name: str, row: SessionRow) -> SessionSummary:
    return SessionSummary(
        name=name,
        number=row["number"],
        first=row["first"],
        last=row["last"],
        calls=row["calls"],
        failed=row["failed"],
        agent=row["agent"],
        outcome=row["outcome"],
        errors=errors_met(row),
    )


def _page_key(session_number: int, page_number: int) -> str:
    return f"{session_number}.{page_number}"
