"""Weighs the calls that pass: they end a lesson, bear its fix out, or count towards its fading."""

from bisect import bisect_left
from collections import Counter

from ekglog.advice.lessons.machines import is_foreign
from ekglog.advice.lessons.problems import DEFINITE, WORD_PROBLEMS, Problem
from ekglog.advice.lessons.repeats import Reading, has_failing_form, read_call, uses_fix
from ekglog.advice.lessons.rows import BY_KEYWORD, PASSES, LessonRow, PassedCall, PassesRow, filed_under
from ekglog.parse.calls.call import describe
from ekglog.parse.calls.outcome import proves_itself
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Tables

NOTHING_FOUND = ("no files", "no match", "found 0")
# This stands among the clean sessions for a call that has made the missing path, which settles the matter.
_MADE = ""
_REMEMBERED = 8
_MOST_CLEAN = 60
_OF_STARTING = (*WORD_PROBLEMS, Problem.NO_PROGRAM)


def has_ended(row: LessonRow) -> bool:
    """Tell whether the failing form has passed for longer than it ever has between two failures."""
    return _MADE in row.clean or len(row.clean) >= _passes_needed(row)


def _passes_needed(row: LessonRow) -> int:
    # A call that was seen to pass unchanged while the cause stood proves little by passing again.
    is_occasional = not row.fixes and row.unaided + row.edited > 0
    needed = 3 if row.is_stepwise else 1 if row.cause.problem in DEFINITE else 6 if is_occasional else 2
    return min(max(needed, 2 * row.longest_lull + 1), _MOST_CLEAN)


def sort_passes(row: LessonRow) -> None:
    """Place the passes among the failures by their times, so that the order of their arrival does not matter."""
    passes = sorted((row.clean_before | row.clean).items(), key=lambda each: each[1])
    row.clean = {session: at for session, at in passes if at > row.last}
    row.clean_before = dict([(session, at) for session, at in passes if at <= row.last][-_MOST_CLEAN:])
    failures = [each.at for each in row.occurrences]
    lulls = Counter(bisect_left(failures, at) for at in row.clean_before.values() if at > failures[0])
    row.longest_lull = 0
    for length in lulls.values():
        # A lull counts only up to the point at which it ended the lesson.
        row.longest_lull = max(row.longest_lull, min(length, _passes_needed(row)))


def excuse(row: LessonRow, session: str) -> None:
    if session not in row.excused:
        row.excused = [*row.excused, session][-_REMEMBERED:]
        if session in row.chance_in:
            row.chances = max(row.chances - 1, 0)


def note_pass(event: PreparedEvent, tables: Tables) -> None:
    """Take in a call that has passed, or that has at least run far enough to find faults in the code."""
    call, session, is_clean = event.call, event.session or event.task, _is_clean(event)
    reading = read_call(call, event.written.get("args", {}), event.base_folder)
    # A check that runs and finds faults has at least been found and understood.
    has_run = len(call.steps) == 1 and event.status == "error"
    for row in filed_under(tables, BY_KEYWORD, *reading.keywords).values():
        if is_foreign(event, row.cause):
            continue
        if (is_clean or (has_run and row.cause.problem in _OF_STARTING)) and len(row.clean) < _MOST_CLEAN:
            _weigh(row, session, event.at, reading, event.shell_folder)
        if event.at >= row.last and session not in row.chance_in and _is_independent(row, session):
            row.chances, row.chance_in = row.chances + 1, [*row.chance_in, session][-_REMEMBERED:]
    if is_clean and len(call.command) < 300:
        _keep(reading, session, event.at, tables)


def _is_clean(event: PreparedEvent) -> bool:
    call = event.call
    if event.status != "success" or (call.kind == "search" and event.log[:20].lower().startswith(NOTHING_FOUND)):
        return False
    is_hidden = any(step.joiner not in ("", "&&") for step in call.steps)
    return proves_itself(call, event.exit_code) and not (is_hidden and ("/dev/null" in call.command or not event.log))


def _weigh(row: LessonRow, session: str, at: float, reading: Reading, shell_folder: str = "") -> None:
    is_missing = row.cause.problem == Problem.MISSING
    if is_missing and row.cause.name in reading.made:
        row.clean[_MADE] = at
    is_fixed = row.fixes and session not in row.excused and uses_fix(row, reading)
    if is_fixed and (len(reading.forms) > 1 or not has_failing_form(row, reading)):
        excuse(row, session)
    # A path is quickly looked up, but comparing a command is dear, and so waits until it could matter.
    is_new = session not in row.clean and (not shell_folder or row.cause.problem in DEFINITE)
    is_repeat = is_new and (is_missing or _is_independent(row, session)) and has_failing_form(row, reading)
    if is_repeat and (not row.is_stepwise or _is_independent(row, session)):
        row.clean[session] = at
    if at < row.last:
        sort_passes(row)


def _is_independent(row: LessonRow, session: str) -> bool:
    # After its own failure a session has either mended the cause for itself or been lucky.
    return session not in row.excused and session not in [each.session for each in row.occurrences]


def _keep(reading: Reading, session: str, at: float, tables: Tables) -> None:
    """Keep a session's first pass of each command and path, for failures from before it that arrive later."""
    call, paths = reading.call, reading.paths[:1] if reading.call.kind != "search" else []
    passed = PassedCall(at, call.tool, {"command": call.command} if call.steps else {"path": "".join(paths)})
    for key in (*(form.name for form in reading.forms), *paths):
        calls = kept.calls if (kept := tables[PASSES][key]) else {}
        if session not in calls:
            latest = sorted((calls | {session: passed}).items(), key=lambda each: each[1].at)
            tables[PASSES][key] = PassesRow(latest[-1][1].at, dict(latest[-_REMEMBERED:]))


def replay_later_passes(row: LessonRow, failed_at: float, checkout: str, tables: Tables) -> None:
    """Weigh the passes that came after a failure in time, but before it in the log."""
    for kept in filter(None, (tables[PASSES][key] for key in (row.cause.name, *row.commands))):
        for session, passed in kept.calls.items():
            if passed.at > failed_at:
                call = describe(passed.tool, passed.args, checkout)
                _weigh(row, session, passed.at, read_call(call, passed.args, checkout))
