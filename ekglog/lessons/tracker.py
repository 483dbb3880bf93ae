"""Counts the errors that recur across sessions, and the evidence for and against each fix.

A row is one family of errors: those that differ only in the file they name. It is a lesson once it has come in two
sessions, and is either no red check or has a fix that holds.
"""

from functools import lru_cache
from typing import NamedTuple, TypedDict

from ekglog.base.times import DAY
from ekglog.calls.call import Call, describe_step
from ekglog.calls.outcome import NO_TEXT
from ekglog.calls.remedies import spell, wording
from ekglog.calls.shell import main_steps
from ekglog.signatures import family_of
from ekglog.store.table import TableName, Tables, Timed
from ekglog.trackers.prepared import PreparedEvent

# An error that has not become a lesson is forgotten after this. A lesson fades only as sessions pass.
MEMORY = 120 * DAY
# A session's weight halves with every twelve that follow it.
FADING = 0.5 ** (1 / 12)
# A provider's outage teaches nothing; a request that it always refuses does.
_MODEL_MISTAKES = ("context_overflow", "bad_request", "model_not_found")
_REFUSALS = (
    "user doesn't want",
    "user rejected",
    "user denied",
    "by user",
    "by the user",
    "sibling tool call",
    "has been denied",
    "requires approval",
)
_REMEMBERED_SESSIONS = 24
_REMEMBERED_TRIALS = 8
_MOST_FIXES = 8


class _Trial(TypedDict):
    # The session's number, and whether the fix got past the error there.
    session: int
    worked: bool


class FixRow(TypedDict):
    # These are as in the latest `TriedFix` that worked.
    kind: str
    tool: str
    replaces: list[str]
    # The sessions in which it worked: how many, and the numbers of the latest.
    sessions: int
    seen_in: list[int]
    trials: list[_Trial]
    # How often it was written in each way.
    texts: dict[str, int]
    # The sum of its shares of the credit.
    credit: float
    # The programs, errors and calls that it was seen to work on.
    programs: list[str]
    errors: list[str]
    failed_calls: list[str]


class LessonRow(Timed):
    # The signature's text, or the family's once the errors have differed.
    error: str
    count: int
    # The sessions that met it: how many, the numbers of the latest, and the highest number.
    sessions: int
    seen_in: list[int]
    latest: int
    # The sessions that met it, faded up to `latest`.
    weight: float
    # The tool that failed, and in how many sessions each command did.
    tool: str | None
    calls: dict[str, int]
    # It is worth telling only with a fix.
    needs_fix: bool
    fixes: dict[str, FixRow]
    # The keys of the fixes that hold, best first.
    working: list[str]
    # How often the call passed with no step in between.
    unaided: int
    is_lesson: bool


# The key is the family's id. A lesson does not lapse by the calendar.
LESSONS = TableName[LessonRow]("lessons", 2 * MEMORY, shortlists=lambda row: row["is_lesson"], keeps_shortlist=True)


class TriedFix(NamedTuple):
    """Something that an agent did after an error."""

    # This is the same for two ways of writing one fix.
    key: str
    # `first` for a step before the same call, or `instead` for another call.
    kind: str
    tool: str
    text: str
    # The program that failed, and the error if the fix is for one file only.
    program: str
    error: str | None
    # Its share of the credit, where several steps were taken.
    share: float = 1.0
    # The call that it stands in for, and the words of that call that it drops.
    failed_call: str | None = None
    replaces: tuple[str, ...] = ()


class ErrorRecord(NamedTuple):
    """What is known of a family of errors. The fields are those of `LessonRow`."""

    id: str
    error: str
    occurrences: int
    sessions: int
    is_lesson: bool
    needs_fix: bool


def error_record(tables: Tables, family_id: str) -> ErrorRecord | None:
    row = tables[LESSONS][family_id]
    if not row:
        return None
    return ErrorRecord(family_id, row["error"], row["count"], row["sessions"], row["is_lesson"], row["needs_fix"])


def can_teach(event: PreparedEvent) -> bool:
    signature = event.signature
    if event.kind == "llm":
        return signature.category in _MODEL_MISTAKES
    return signature.category == "edit_mismatch" or not _is_refusal(signature.text)


@lru_cache(maxsize=4096)
def _is_refusal(text: str) -> bool:
    return any(phrase in text.lower() for phrase in _REFUSALS)


def count_error(event: PreparedEvent, session: int, tables: Tables) -> str:
    """Count an error in the session of this number, and return its family's id."""
    at, signature, call = event.at, event.signature, event.culprit
    key, text = family_of(signature.text)
    row = tables[LESSONS][key]
    if row is None or (at - row["last"] > MEMORY and not row["is_lesson"]):
        row = tables[LESSONS][key] = {
            "last": at,
            "error": signature.text,
            "count": 0,
            "sessions": 0,
            "seen_in": [],
            "weight": 0.0,
            "tool": None,
            "calls": {},
            "needs_fix": False,
            "working": [],
            "is_lesson": False,
            "latest": session,
            "fixes": {},
            "unaided": 0,
        }
    row["count"] += 1
    row["last"] = max(at, row["last"])
    if row["error"] != signature.text:
        row["error"] = text
    if session not in row["seen_in"]:
        row["sessions"] += 1
        row["seen_in"] = [*row["seen_in"], session][-_REMEMBERED_SESSIONS:]
        newest = max(session, row["latest"])
        row["weight"] = row["weight"] * FADING ** (newest - row["latest"]) + FADING ** (newest - session)
        row["latest"] = newest
        row["needs_fix"] = event.is_red_check or NO_TEXT in text
        if event.kind == "tool":
            _note_call(row, call, signature.text)
        _judge(row)
    return key


def _note_call(row: LessonRow, call: Call, error: str) -> None:
    """Count what was run, both exactly and by its short name, to name the call that usually fails."""
    row["tool"] = call.tool
    calls = row["calls"]
    if culprit := next((step for step in call.steps if error.startswith(f"{step.words[0]}: ")), None):
        texts = [spell(culprit.env + culprit.words), describe_step(culprit)[1]]
    elif len(steps := main_steps(list(call.steps))) == 1:
        texts = [spell(wording(call)), call.command_name]
    else:
        texts = [describe_step(step)[1] for step in steps]
    for text in dict.fromkeys(texts):
        calls[text] = calls.pop(text, 0) + 1
    while len(calls) > _MOST_FIXES:
        del calls[min(calls, key=calls.__getitem__)]


def judge_fix(row: LessonRow, fix: TriedFix, session: int, *, worked: bool) -> None:
    """Count one trial of a fix."""
    fixes = row["fixes"]
    if fix.key not in fixes:
        if len(fixes) >= _MOST_FIXES:
            del fixes[min(fixes, key=lambda known: fixes[known]["sessions"])]
        fixes[fix.key] = {
            "kind": fix.kind,
            "tool": fix.tool,
            "replaces": [],
            "sessions": 0,
            "seen_in": [],
            "trials": [],
            "texts": {},
            "credit": 0.0,
            "programs": [],
            "errors": [],
            "failed_calls": [],
        }
    known, trial = fixes[fix.key], _Trial(session=session, worked=worked)
    # One session's many tries count as one success or one failure in a row.
    if known["trials"][-1:] != [trial]:
        known["trials"] = [*known["trials"], trial][-_REMEMBERED_TRIALS:]
    if worked and session not in known["seen_in"]:
        known["sessions"] += 1
        known["seen_in"] = [*known["seen_in"], session][-_REMEMBERED_SESSIONS:]
        known["credit"] += fix.share
        known["tool"], known["replaces"] = fix.tool, list(fix.replaces)
        if fix.failed_call is not None:
            known["failed_calls"] = [*known["failed_calls"], fix.failed_call][-4:]
        for seen, name in ((known["programs"], fix.program), (known["errors"], fix.error)):
            if name and name not in seen and len(seen) < 4:
                seen.append(name)
        texts = known["texts"]
        texts[fix.text] = texts.pop(fix.text, 0) + 1
        if len(texts) > 4:
            del texts[min(texts, key=texts.__getitem__)]
    _judge(row)


def working_fixes(row: LessonRow) -> list[FixRow]:
    """Return the fixes that hold, best first."""
    return [row["fixes"][key] for key in row["working"]]


def _holds(fix: FixRow, row: LessonRow) -> bool:
    if fix["sessions"] < 2 or fix["credit"] < 1:
        return False
    outcomes = [trial["worked"] for trial in fix["trials"]]
    # Where the call passes as often with no step in between, the step is a coincidence.
    coincidence = fix["kind"] == "first" and row["unaided"] >= fix["sessions"]
    return any(outcomes[-2:]) and sum(outcomes) > 0.6 * len(outcomes) and not coincidence


def passed_unaided(row: LessonRow) -> None:
    row["unaided"] += 1
    _judge(row)


def _judge(row: LessonRow) -> None:
    fixes = row["fixes"]
    row["working"] = sorted((key for key in fixes if _holds(fixes[key], row)), key=lambda key: -fixes[key]["credit"])
    row["is_lesson"] = row["sessions"] >= 2 and (not row["needs_fix"] or bool(row["working"]))
