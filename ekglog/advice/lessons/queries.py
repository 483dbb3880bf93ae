"""Answers other layers' questions about lessons."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ekglog.advice.lessons.answers import Fix, Lesson
from ekglog.advice.lessons.brief import is_worth_telling
from ekglog.advice.lessons.endings import has_ended
from ekglog.advice.lessons.forms import operands_of
from ekglog.advice.lessons.grouping import group_with_fix
from ekglog.advice.lessons.problems import DEFINITE, PATH_PROBLEMS, WORD_PROBLEMS, Problem
from ekglog.advice.lessons.ranking import Ranked, State, entries_of, rank, rank_lessons
from ekglog.advice.lessons.repeats import Reading, has_failing_form, read_call
from ekglog.advice.lessons.rows import LESSONS, RELATED, FixRow, LessonRow, filed_under
from ekglog.advice.lessons.written import WrittenLesson
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.text import plain_line
from ekglog.core.times import format_time
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.paths import with_parents
from ekglog.parse.signatures import Signature, family_of
from ekglog.state.store.table import Tables

_OLD_TEXT_KEYS = ("old_string", "oldString", "oldText", "old_str", "edits")
_MAKES_PATHS = ("mkdir", "touch", "cp", "mv", "ln", "git", "tee")


class ErrorRecord(NamedTuple):
    """What is known of a cause, whether or not it is a lesson."""

    id: str
    error: str
    sessions: int
    # It is ordinary work, such as a red test, or a client's etiquette.
    is_routine: bool


def error_record(tables: Tables, lesson_id: str) -> ErrorRecord | None:
    if (row := tables[LESSONS][lesson_id]) is None:
        return None
    is_routine = row.needs_fix or row.cause.problem == Problem.ETIQUETTE
    return ErrorRecord(lesson_id, row.cause.error, row.sessions, is_routine)


def lessons_of_family(tables: Tables, family_id: str) -> list[str]:
    """Return the ids of the causes whose errors were of this family."""
    filed = tables[RELATED][family_id]
    return filed.lessons if filed else []


def lessons_for_text(tables: Tables, signature: Signature, text: str) -> list[str]:
    """Return the ids of the causes that an error's text alone points to, with no call to say what it was about."""

    def fits(row: LessonRow) -> bool:
        if row.cause.problem in PATH_PROBLEMS:
            return row.cause.name in text
        return signature.id in row.signatures or text.strip() in row.signatures

    filed = filed_under(tables, RELATED, family_of(signature.text)[0], plain_line(text, 64))
    return [key for key, row in filed.items() if fits(row)]


def lesson_with_fix(tables: Tables, cause_ids: Iterable[str], checkout: str) -> Ranked | None:
    """Return the first of the causes' lessons that has a fix to give. A mistake that has just come is worth one."""
    for group in filter(None, (group_with_fix(key, tables) for key in cause_ids)):
        lesson = rank(group, tables, checkout, entries_of(checkout))
        if lesson and lesson.fix and lesson.state not in (State.HIDDEN, State.ENDED):
            return lesson
    return None


def is_self_explanatory(lesson: Ranked) -> bool:
    """Tell whether the latest error itself names the fix."""
    if lesson.words or not lesson.fix:
        return False
    return bool(lesson.row.hint) if lesson.problem == Problem.MISSING else lesson.fix.suggested


def fixes_used_in(tables: Tables, lesson_id: str, session: str, checkout: str) -> list[str]:
    """Return the steps and commands that may be offered for the cause and that worked in the session."""
    lesson = lesson_with_fix(tables, [lesson_id], checkout)
    return [fix.text for fix in lesson.offered if session in fix.credit] if lesson else []


def foreseen_mistake(
    tables: Tables, call: Call, args: Mapping[str, Any], checkout: str, agent: str | None, root: str
) -> Ranked | None:
    """Return the lesson that a call is about to go against. A warning must be right, so a doubtful one is not given."""
    reading = read_call(call, args, checkout)
    for lesson in rank_lessons(tables, checkout, agent=agent, root=root, every=True):
        rows = [row for row in lesson.members.values() if not has_ended(row) and _is_foreseeable(row, lesson, call)]
        if lesson.is_written and lesson.entry and lesson.entry.problem in (*PATH_PROBLEMS, *WORD_PROBLEMS):
            rows = [LessonRow(0, lesson.entry.cause)]
        for row in rows if is_worth_telling(lesson, State.DOCUMENTED) else ():
            if has_failing_form(row, reading) and not _copes_without(row, reading):
                return lesson
    return None


def _is_foreseeable(row: LessonRow, lesson: Ranked, call: Call) -> bool:
    if lesson.fix:
        # A step may well have been taken already.
        return not lesson.fix.is_first and (bool(call.steps) or row.cause.problem in DEFINITE)
    if row.cause.problem in (*DEFINITE, Problem.UNQUOTED, Problem.CLIENT_HOOK):
        return True
    # The subject is a whole command or tool, of which only some uses fail.
    written = call.target if call.steps else f"{call.tool} {call.target}".strip()
    return not row.longest_lull and sum(each.call == written for each in row.occurrences) >= 2


def _copes_without(row: LessonRow, reading: Reading) -> bool:
    """Tell whether the call makes a missing path, or only asks whether it is there."""
    path, call = row.cause.name, reading.call
    if row.cause.problem != Problem.MISSING:
        return False
    if not call.steps:
        return call.kind == "edit" and not any(map(reading.args.get, _OLD_TEXT_KEYS))
    made = [each.path for each in operands_of(call, reading.checkout) if each.program in _MAKES_PATHS]
    made += [step.writes for step in call.steps if step.writes]
    patterns = (step.words for step in call.steps if step.words[0] in ("grep", "rg"))
    is_sought = any(next((word for word in words[1:] if word[:1] != "-"), "") == path for words in patterns)
    is_probe = any(step.joiner == "||" or step.words[0] in ("test", "[", "[[") for step in call.steps)
    return is_sought or is_probe or "2>/dev/null" in call.command or any(path in with_parents(each) for each in made)


def as_lesson(lesson: Ranked) -> Lesson:
    row, entry = lesson.row, lesson.entry or WrittenLesson("", "")
    calls = [each.call for each in row.occurrences if each.call]
    usual = max(reversed(calls), key=calls.count, default="")
    name = row.cause.name if lesson.is_written else outgoing(row.cause.name)
    shared = name if lesson.problem.kind in ("program", "option", "step", "guard") else row.tool
    return Lesson(
        id=lesson.id,
        subject=name,
        kind=lesson.problem.kind,
        error=outgoing(row.cause.error),
        count=row.count,
        sessions=row.sessions,
        fix=as_fix(lesson.fix) if lesson.fix else None,
        call=outgoing(usual) if 2 * calls.count(usual) > len(calls) else shared or None,
        chance=round(lesson.chance, 3),
        last_seen="" if lesson.is_written else format_time(row.last),
        message=lesson.message(),
        feedback=lesson.verdict,
        state=lesson.state.value,
        when=entry.when or None,
        on_error=entry.on_error or None,
        reworded=bool(lesson.words) and not lesson.is_written,
        deny=entry.deny,
    )


def as_fix(fix: FixRow) -> Fix:
    kind, old = "first" if fix.is_first else "instead", outgoing(fix.edit.old)
    return Fix(kind=kind, tool=fix.tool, text=fix.text, sessions=len(fix.credit), instead_of=old or None)
