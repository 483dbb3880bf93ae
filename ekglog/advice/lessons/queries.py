"""Answers other layers' questions about lessons."""

from collections.abc import Iterable
from typing import NamedTuple

from ekglog.advice.lessons.answers import Fix, Lesson
from ekglog.advice.lessons.fixes import fix_text, in_common, offered_fixes
from ekglog.advice.lessons.ranking import Ranked, rank
from ekglog.advice.lessons.repairs import SAME_FILE
from ekglog.advice.lessons.rows import BY_ERROR, LESSONS, FixRow
from ekglog.advice.lessons.subjects import HINT, PATH_PROBLEMS, PROBLEMS
from ekglog.advice.lessons.tracker import is_lesson
from ekglog.advice.lessons.wording import lesson_line, own_words
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.times import format_time
from ekglog.parse.signatures import Signature, family_of
from ekglog.state.store.table import Tables


class ErrorRecord(NamedTuple):
    """What is known of a blamed subject, whether or not it is a lesson."""

    id: str
    error: str
    sessions: int
    is_lesson: bool
    # It is ordinary work, such as a red test, or a client's etiquette.
    is_routine: bool


def error_record(tables: Tables, lesson_id: str) -> ErrorRecord | None:
    if (row := tables[LESSONS][lesson_id]) is None:
        return None
    is_routine = row["needs_fix"] or row["subject"]["problem"] == "etiquette"
    return ErrorRecord(lesson_id, row["error"], row["sessions"], is_lesson(row), is_routine)


def lessons_of_family(tables: Tables, family_id: str) -> list[str]:
    """Return the ids of the subjects whose errors were of this family."""
    filed = tables[BY_ERROR][family_id]
    return filed["lessons"] if filed else []


def lessons_for_text(tables: Tables, signature: Signature, text: str) -> list[str]:
    """Return the ids of the lessons that an error's text alone points to, with no call to say what it was about."""
    found = []
    for key in (
        *lessons_of_family(tables, family_of(signature.text)[0]),
        *lessons_of_family(tables, text.strip()[:64]),
    ):
        row = tables[LESSONS][key]
        if row and (
            row["subject"]["name"] in text
            if row["subject"]["problem"] in PATH_PROBLEMS
            else signature.id in row["signatures"] or text.strip() in row["signatures"]
        ):
            found.append(key)
    return found


def lesson_with_fix(tables: Tables, lesson_ids: Iterable[str], checkout: str) -> Ranked | None:
    """Return the first of the lessons that has a fix to give. One that has faded still does."""
    for key in lesson_ids:
        row = tables[LESSONS][key]
        if row and row["fixes"] and row["subject"]["problem"] != "etiquette":
            # The call has just failed, so files that say otherwise are not the ones that it saw.
            lesson = rank(key, row, tables, checkout, [])
            if lesson.fix and lesson.state in ("current", "contradicted"):
                return lesson
    return None


def is_self_explanatory(lesson: Ranked) -> bool:
    """Tell whether the latest error itself names the fix."""
    if own_words(lesson.row):
        return False
    if lesson.fix and lesson.row["subject"]["problem"] == "missing":
        return fix_text(lesson.fix).rpartition("/")[2] in lesson.row["error"].partition(HINT)[2]
    return lesson.fix is not None and lesson.fix["suggested"]


def fixes_used_in(tables: Tables, lesson_id: str, session: str, checkout: str) -> list[str]:
    """Return the steps and commands that may be offered for the lesson and that worked in the session."""
    row = tables[LESSONS][lesson_id]
    fixes = offered_fixes(row, checkout) if row and row["subject"]["problem"] != "missing" else []
    return [text for fix in fixes if session in fix["worked_in"] and (text := fix_text(fix)) != SAME_FILE]


def as_lesson(lesson: Ranked) -> "Lesson":
    row, subject = lesson.row, lesson.row["subject"]
    calls = [outgoing(each["call"]) for each in row["occurrences"] if each["call"]]
    usual = max(reversed(calls), key=calls.count, default=None)
    name = subject["name"] if lesson.is_written else outgoing(subject["name"])
    return Lesson(
        id=lesson.id,
        subject=name,
        kind=PROBLEMS[subject["problem"]].kind,
        error=outgoing(row["error"]),
        count=row["count"],
        sessions=row["sessions"],
        fix=as_fix(lesson.fix) if lesson.fix else None,
        call=usual
        if usual and 2 * calls.count(usual) > len(calls)
        else _shared_call(name, subject["problem"], row["tool"]),
        chance=round(lesson.chance, 3),
        last_seen="" if lesson.is_written else format_time(row["last"]),
        message=lesson_line(row, lesson.fix),
        feedback=lesson.verdict,
        state=lesson.state,
        when=lesson.entry.when or None if lesson.entry else None,
        reworded=bool(own_words(row)) and not lesson.is_written,
        deny=bool(lesson.entry and lesson.entry.deny),
    )


def _shared_call(name: str, problem: str, tool: str) -> str | None:
    return name if PROBLEMS[problem].kind in ("program", "option", "step", "guard") else tool or None


def as_fix(fix: FixRow) -> "Fix":
    failed = fix["failed_calls"]
    replaced = outgoing(in_common(failed[-1], failed)) if failed else None
    return Fix(
        kind=fix["kind"], tool=fix["tool"], text=outgoing(fix_text(fix)), sessions=fix["sessions"], instead_of=replaced
    )
