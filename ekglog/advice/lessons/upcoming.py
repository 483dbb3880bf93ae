"""Finds the learned mistake that a call is about to repeat. A warning must be right, so a doubtful one is not given."""

from collections.abc import Mapping
from typing import Any

from ekglog.advice.lessons.brief import is_worth_telling
from ekglog.advice.lessons.fixes import is_in_use
from ekglog.advice.lessons.matching import is_about, keywords_of, operands_of, paths_needed
from ekglog.advice.lessons.ranking import Ranked, applies_to, entries_of, rank, shared_subject, written_lessons
from ekglog.advice.lessons.rows import BY_KEYWORD, LESSONS
from ekglog.advice.lessons.scope import is_out_of_scope
from ekglog.advice.lessons.subjects import PATH_PROBLEMS, PROBLEMS, WORD_PROBLEMS
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.paths import with_parents
from ekglog.parse.calls.shell import Words
from ekglog.state.store.table import Tables

# These subjects name a whole command or tool, of which only some uses fail.
_BROAD = ("red_check", "failing_command", "failing_tool", "client_hook", "no_project", "sandbox", "git_hook")
# Whether these come again depends on a state that no call shows.
_UNFORESEEABLE = ("moved_shell", "signing", "hook_rewrote")
_OLD_TEXT_KEYS = ("old_string", "oldString", "oldText", "old_str", "edits")
_MAKES_PATHS = ("mkdir", "touch", "cp", "mv", "ln", "git", "tee")


def foreseen_mistake(
    tables: Tables, call: Call, args: Mapping[str, Any], checkout: str, agent: str | None, root: str
) -> Ranked | None:
    """Return the lesson that the call goes against, preferring one with a fix. `root` has the written ones."""
    filed = (tables[BY_KEYWORD][keyword] for keyword in keywords_of(call, args, checkout))
    found = []
    for key in dict.fromkeys(key for row in filed if row for key in row["lessons"]):
        row = tables[LESSONS][key]
        if row and row["was_lesson"] and applies_to(row, agent) and is_about(row["subject"], call, args, checkout):
            lesson = rank(key, row, tables, checkout, [], entries_of(root))
            if is_worth_telling(lesson) and _would_fail(lesson, call, args, checkout):
                found.append(lesson)
    found += (each for each in written_lessons(root, checkout, agent) if _goes_against(each, call, args, checkout))
    return max(found, key=lambda lesson: (lesson.fix is not None, lesson.row["sessions"]), default=None)


def _goes_against(shared: Ranked, call: Call, args: Mapping[str, Any], checkout: str) -> bool:
    """Tell whether the call repeats a teammate's lesson, for the problems that its entry alone lets one foresee."""
    entry = shared.entry
    if (
        entry is None
        or entry.problem not in PATH_PROBLEMS + WORD_PROBLEMS
        or not entry.subject
        or shared.state != "current"
    ):
        return False
    subject = shared_subject(entry)
    copes = entry.problem == "missing" and _copes_without(entry.subject, call, args, checkout)
    is_elsewhere = entry.problem == "no_subcommand" and is_out_of_scope(shared.row | {"subject": subject}, call.command)
    return is_about(subject, call, args, checkout) and not copes and not is_elsewhere


def _would_fail(lesson: Ranked, call: Call, args: Mapping[str, Any], checkout: str) -> bool:
    problem, fix = lesson.row["subject"]["problem"], lesson.fix
    if problem in _UNFORESEEABLE or (fix and not fix["dropped"] and is_in_use(fix, call, args, checkout)):
        return False
    if is_out_of_scope(lesson.row, call.command):
        return False
    if problem == "missing":
        return not _copes_without(lesson.row["subject"]["name"], call, args, checkout)
    if fix and fix["kind"] == "first":
        # The step may well have been taken already, unless its effect ends with each call.
        return problem in ("inactive_venv", "no_module")
    if problem in _BROAD:
        return _has_failed_as_written(lesson, call) and (fix is not None or problem != "red_check")
    return PROBLEMS[problem].kind != "lint"


def _copes_without(path: str, call: Call, args: Mapping[str, Any], checkout: str) -> bool:
    """Tell whether the call makes the missing path, or only asks whether it is there."""
    if not call.steps:
        return call.kind == "edit" and not any(map(args.get, _OLD_TEXT_KEYS))
    made = [each.path for each in operands_of(call, checkout) if each.program in _MAKES_PATHS]
    made += [step.writes for step in call.steps if step.writes]
    is_probe = "2>/dev/null" in call.command or any(
        step.joiner == "||" or step.words[0] in ("test", "[", "[[") or _pattern_of(step.words) == path
        for step in call.steps
    )
    needed = paths_needed(call, args, checkout)
    return is_probe or any(path in with_parents(each) or each in needed for each in made)


def _pattern_of(words: Words) -> str:
    """Return the text that a search looks for, which may look like a path."""
    return next((word for word in words[1:] if not word.startswith("-")), "") if words[0] in ("grep", "rg") else ""


def _has_failed_as_written(lesson: Ranked, call: Call) -> bool:
    written = call.target if call.steps else f"{call.tool} {call.target}".strip()
    return sum(each["call"] == written for each in lesson.row["occurrences"]) >= 2
