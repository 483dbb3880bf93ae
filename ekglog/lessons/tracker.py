"""Lessons: errors that recur across sessions, and the evidence for and against each fix.

`lessons[id]` is one family of errors, those that differ only in the file they name. It is marked while it is worth
telling: seen in two sessions, and either no ordinary failure of the work in hand or one with a fix that holds.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from ekglog.base.times import DAY
from ekglog.calls.call import Call, describe_step
from ekglog.calls.outcome import NO_TEXT
from ekglog.calls.remedies import spell, wording
from ekglog.calls.shell import main_steps
from ekglog.events import Event
from ekglog.signatures import family_of
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

# An error that has not become a lesson is forgotten after this. A lesson fades only as sessions pass.
MEMORY = 120 * DAY
# A session's weight halves with every twelve that follow it.
FADING = 0.5 ** (1 / 12)
ENVIRONMENTAL = ("not_found", "permission", "usage", "network", "conflict", "resource", "auth")
_RED_CHECKS = ("test_failure", "lint_error", "build_error")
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

LESSONS: TableName[Any] = TableName(
    "lessons", 2 * MEMORY, shortlists=lambda row: bool(row.get("marked")), keeps_shortlist=True
)


def can_teach(event: Event) -> bool:
    signature = event["signature"]
    if event["kind"] == "llm":
        return signature.category in _MODEL_MISTAKES
    return signature.category == "edit_mismatch" or not _is_refusal(signature.text)


@lru_cache(maxsize=4096)
def _is_refusal(text: str) -> bool:
    return any(phrase in text.lower() for phrase in _REFUSALS)


def is_ordinary(event: Event) -> bool:
    """A red test, lint or build is the normal course of work, not a mistake to warn of."""
    category, call = event["signature"].category, event.get("call")
    return category in _RED_CHECKS or (call is not None and call.kind == "check" and category not in ENVIRONMENTAL)


def count_error(event: Event, session: int, tables: Tables) -> str:
    """Returns the lesson's id."""
    at, signature, call = event["at"], event["signature"], event.get("culprit")
    key, text = family_of(signature.text)
    row = tables["lessons"][key]
    if row is None or (at - row["last"] > MEMORY and not row["marked"]):
        row = {"last": at, "error": signature.text, "count": 0, "sessions": 0, "seen_in": [], "weight": 0.0}
        tables["lessons"][key] = row = row | {"latest": session, "fixes": {}, "unaided": 0}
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
        row["needs_fix"] = is_ordinary(event) or NO_TEXT in text
        if call:
            _note_call(row, call, signature.text)
        _judge(row)
    return key


def _note_call(row: Row, call: Call, error: str) -> None:
    """Count what was run, both exactly and by its short name, to name the call that usually fails."""
    row["tool"] = call.tool
    calls = row.setdefault("calls", {})
    if culprit := next((step for step in call.steps if error.startswith(f"{step.words[0]}: ")), None):
        texts = [spell(culprit.env + culprit.words), describe_step(culprit)[1]]
    elif len(steps := main_steps(list(call.steps))) == 1:
        texts = [spell(wording(call)), call.name.partition(":")[2]]
    else:
        texts = [describe_step(step)[1] for step in steps]
    for text in dict.fromkeys(texts):
        calls[text] = calls.pop(text, 0) + 1
    while len(calls) > _MOST_FIXES:
        del calls[min(calls, key=calls.__getitem__)]


def judge_fix(row: Row, key: str, fix: Row, session: int, *, worked: bool) -> None:
    """One trial of a fix: its `kind`, `tool`, `text`, `program` and `error`, and maybe `replaces` and `share`."""
    fixes = row["fixes"]
    if key not in fixes:
        if len(fixes) >= _MOST_FIXES:
            del fixes[min(fixes, key=lambda known: fixes[known]["sessions"])]
        fixes[key] = {
            "sessions": 0,
            "seen_in": [],
            "trials": [],
            "texts": {},
            "credit": 0.0,
            "programs": [],
            "errors": [],
        }
    known = fixes[key]
    # One session's many tries count as one success or one failure in a row.
    if known["trials"][-1:] != [[session, worked]]:
        known["trials"] = [*known["trials"], [session, worked]][-_REMEMBERED_TRIALS:]
    if worked and session not in known["seen_in"]:
        known["sessions"] += 1
        known["seen_in"] = [*known["seen_in"], session][-_REMEMBERED_SESSIONS:]
        known["credit"] += fix.get("share", 1.0)
        known.update(kind=fix["kind"], tool=fix["tool"], replaces=fix.get("replaces", []))
        if "of" in fix:
            known["of"] = [*known.get("of", ()), fix["of"]][-4:]
        for seen, name in ((known["programs"], fix["program"]), (known["errors"], fix["error"])):
            if name and name not in seen and len(seen) < 4:
                seen.append(name)
        texts = known["texts"]
        texts[fix["text"]] = texts.pop(fix["text"], 0) + 1
        if len(texts) > 4:
            del texts[min(texts, key=texts.__getitem__)]
    _judge(row)


def working_fixes(row: Row) -> list[Row]:
    """The fixes that hold, best first."""
    return [row["fixes"][key] for key in row["working"]]


def _holds(fix: Row, row: Row) -> bool:
    if fix["sessions"] < 2 or fix["credit"] < 1:
        return False
    outcomes = [worked for _, worked in fix["trials"]]
    # Where the call passes as often with no step in between, the step is a coincidence.
    coincidence = fix["kind"] == "first" and row["unaided"] >= fix["sessions"]
    return any(outcomes[-2:]) and sum(outcomes) > 0.6 * len(outcomes) and not coincidence


def passed_unaided(row: Row) -> None:
    row["unaided"] += 1
    _judge(row)


def _judge(row: Row) -> None:
    fixes = row["fixes"]
    row["working"] = sorted((key for key in fixes if _holds(fixes[key], row)), key=lambda key: -fixes[key]["credit"])
    row["marked"] = row["sessions"] >= 2 and (not row["needs_fix"] or bool(row["working"]))
