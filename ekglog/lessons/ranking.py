"""The lessons worth telling, and the fix for an error."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ekglog.base.text import one_line, quoted
from ekglog.base.times import format_time
from ekglog.calls.tools import tool_kind
from ekglog.calls.variants import Attempt
from ekglog.lessons.fixes import SAME_FILE
from ekglog.lessons.tracker import FADING, LESSONS, FixRow, LessonRow, working_fixes
from ekglog.store.database import Store
from ekglog.store.table import Tables
from ekglog.trackers.feedback import verdict_on
from ekglog.trackers.sessions import sessions_so_far

if TYPE_CHECKING:
    from ekglog.lessons.answers import Fix, Lesson

TOP_LESSONS = 5
_MOST_LISTED = 200
# Below this chance of coming again in the next session, a lesson has faded.
_FADED = 0.015


def list_lessons(store: Store, *, hidden_too: bool = False) -> list[Lesson]:
    """List those marked helpful, which do not fade; then the most likely to be repeated."""
    sessions = sessions_so_far(store.tables)
    # The weight of an error that came in every session, and of one more so that few sessions prove little.
    every_time = (1 - FADING ** (sessions + 1)) / (1 - FADING)
    lessons = []
    for key, row in store[LESSONS].newest(_MOST_LISTED, shortlisted=True):
        chance = row["weight"] * FADING ** (sessions - row["latest"]) / every_time
        verdict = verdict_on(key, store.tables)
        if hidden_too or verdict == "helpful" or (chance >= _FADED and verdict != "unhelpful"):
            lessons.append(_lesson(key, row, chance, verdict))
    return sorted(lessons, key=_order)


def _order(lesson: Lesson) -> tuple[object, ...]:
    return lesson.feedback != "helpful", -lesson.chance, lesson.fix is None, -lesson.count, lesson.id


def _lesson(key: str, row: LessonRow, chance: float, verdict: str) -> Lesson:
    from ekglog.lessons.answers import Lesson

    fix = next(map(_as_fix, working_fixes(row)), None)
    call = _usual_call(row)
    failed = f"{quoted(call, 80)} failed" if call else "Tasks failed"
    message = f"{failed} in {row['sessions']} sessions with {quoted(row['error'].removesuffix('.'), 130)}."
    return Lesson(
        id=key,
        error=row["error"],
        count=row["count"],
        sessions=row["sessions"],
        fix=fix,
        call=call and one_line(call),
        feedback=verdict,
        chance=round(chance, 3),
        last_seen=format_time(row["last"]),
        message=f"{message} {describe_fix(fix, call_is_named=True)}" if fix else message,
    )


def _usual_call(row: LessonRow) -> str | None:
    """Return the command that failed in most of the sessions, as exactly as they agree on it; else the tool."""
    usual: list[str] = [text for text, sessions in row["calls"].items() if sessions > row["sessions"] / 2]
    longest = max(usual, key=len, default="")
    return longest if usual and all(text.split()[-1] in longest for text in usual if text) else row["tool"]


def fixes_for(tables: Tables, lesson_id: str) -> list[Fix]:
    """Return the fixes that hold, best first."""
    row = tables[LESSONS][lesson_id]
    return [_as_fix(fix) for fix in working_fixes(row)] if row else []


def fixes_used_in(tables: Tables, lesson_id: str, session_number: int) -> list[str]:
    """Return the commonest text of each fix that holds and worked in the session, unless it is `SAME_FILE`."""
    row = tables[LESSONS][lesson_id]
    used = [fix["texts"] for fix in working_fixes(row) if session_number in fix["seen_in"]] if row else []
    return [max(texts, key=texts.__getitem__) for texts in used if SAME_FILE not in texts]


def known_fix(store: Store, lesson_ids: Iterable[str], error: str, attempts: Iterable[Attempt] = ()) -> Fix | None:
    """Return the best fix that applies to this error and to the calls that met it."""
    for key in lesson_ids:
        row = store[LESSONS][key]
        if not row or not row["is_lesson"] or verdict_on(key, store.tables) == "unhelpful":
            continue
        for fix in working_fixes(row):
            if _applies(fix, error, attempts):
                return _as_fix(fix)
    return None


def _applies(fix: FixRow, error: str, attempts: Iterable[Attempt]) -> bool:
    if len(fix["errors"]) == 1 and error not in fix["errors"]:
        return False
    commands = (attempt["words"] for attempt in attempts)
    fitting = [words[0] in fix["programs"] and set(words).issuperset(fix["replaces"]) for words in commands]
    return fix["kind"] == "first" or not fitting or any(fitting)


def _as_fix(fix: FixRow) -> Fix:
    from ekglog.lessons.answers import Fix

    texts = fix["texts"]
    text = max(reversed(texts), key=texts.__getitem__)
    if texts[text] < 2:
        text = _in_common(text, texts)
    replaced = _in_common(fix["failed_calls"][-1], fix["failed_calls"]) if fix["failed_calls"] else None
    return Fix(kind=fix["kind"], tool=fix["tool"], text=text, sessions=fix["sessions"], instead_of=replaced)


def _in_common(text: str, others: Iterable[str]) -> str:
    """`python3 a.py` and `python3 b.py` are `python3 …`."""
    shared = set.intersection(*(set(other.split()) for other in others))
    words: list[str] = []
    for word in text.split():
        if word in shared or words[-1:] != ["…"]:
            words.append(word if word in shared else "…")
    return " ".join(words) if shared else text


def describe_fix(fix: Fix, *, call_is_named: bool = False) -> str:
    if fix.text == SAME_FILE:
        what = f"{quoted(fix.tool, 40)} of {SAME_FILE}"
    elif tool_kind(fix.tool) in ("shell", "other"):
        what = quoted(fix.text, 120)
    else:
        what = f"{quoted(fix.tool, 40)} of {quoted(fix.text, 100)}"
    if fix.kind == "instead":
        of = f" of {quoted(fix.instead_of, 80)}" if fix.instead_of and not call_is_named else ""
        return f"{what} worked instead{of}, in {fix.sessions} sessions."
    return f"It passed after {what}, in {fix.sessions} sessions."
