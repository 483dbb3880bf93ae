"""Puts a lesson into one short line of fact, subject first. Text from events stands only in code spans."""

import posixpath
import re

from ekglog.advice.lessons.problems import NO_REASON, Problem
from ekglog.advice.lessons.rows import Change, FixRow, LessonRow
from ekglog.advice.lessons.written import WrittenLesson
from ekglog.core.redact.outgoing import without_closing_tags
from ekglog.core.text import quoted, quoted_error
from ekglog.parse.signatures import family

_ERROR_CHARS = 110
_LINT_CHARS = 200
_MOST_OTHERS = 3
_OF_COMMANDS = (Problem.FAILING_COMMAND, Problem.UNAVAILABLE, Problem.RED_CHECK)


def written_line(lesson: WrittenLesson) -> str:
    """Return a written lesson's message, which names its command unless the text does."""
    text = without_closing_tags(lesson.text)
    if not lesson.when or (lesson.when in lesson.text and not lesson.deny):
        return text
    return f"{'Do not run' if lesson.deny else 'About'} {quoted(lesson.when, 120, keep_addresses=True)}: {text}"


def statement(row: LessonRow, fix: FixRow | None, members: list[LessonRow]) -> str:
    """Return what fails and what works. `members` are the causes that the lesson is made of."""
    cause, problem, error = row.cause, row.cause.problem, row.cause.error
    if problem == Problem.RED_CHECK:
        # The file that a check happened to complain of last is no part of the lesson.
        error = re.sub(r"^<file>\S* |:? <file>\S*$", "", family(error))
    is_of_commands = problem in _OF_COMMANDS
    # Where the fix replaces a program or an operator, that is at fault and not the commands that held it.
    is_of_word = is_of_commands and fix and fix.edit.change == Change.REPLACE and not fix.edit.program
    said = problem.statement.format(
        name=quoted(fix.edit.old if fix and is_of_word else cause.name, 120),
        word=quoted(cause.word, 120),
        owner=quoted(cause.owner, 60),
        error=quoted_error(re.sub(r"<\w+>", "…", error), _ERROR_CHARS),
    ).removesuffix(f": `{NO_REASON}`")
    alike = (each for each in members if is_of_commands or each.cause.problem == problem)
    names = (name for each in alike for name in (each.commands if is_of_commands else [each.cause.name]))
    others = [name for name in dict.fromkeys(names) if name not in (cause.name, cause.owner)]
    if others and not is_of_word and problem != Problem.MOVED_SHELL:
        said += f" (likewise {', '.join(quoted(name, 40) for name in others[:_MOST_OTHERS])})"
    other = next((each for each in members if each.cause.problem not in (problem, *_OF_COMMANDS)), None)
    if other and other.sessions > 1 and not is_of_commands:
        said += f", and {statement(other, None, []).removesuffix('.')}"
    if fix and (problem, fix.edit.change) != (Problem.UNQUOTED, Change.QUOTE):
        return f"{said}; {_remedy(row, fix, said)}."
    return f"{said}; the error suggests {quoted(row.hint, 60)}." if row.hint else f"{said}."


def _remedy(row: LessonRow, fix: FixRow, said: str) -> str:
    change, old, text = fix.edit.change, fix.edit.old, fix.text
    if change == Change.FIRST:
        return f"it passed after {quoted(text, 100)}"
    if change == Change.DROP:
        return f"it works without {quoted(old, 60)}"
    if change == Change.PATH:
        is_folder = any(f"{old}/" in each.call for each in row.occurrences) and "." not in posixpath.basename(text)
        if is_folder or old.startswith(f"{text}/"):
            return f"look in {quoted(text, 120)}"
        if "." not in posixpath.basename(text):
            return f"the path is {quoted(text, 120)}"
        is_beside = posixpath.dirname(text) == posixpath.dirname(old)
        return f"the file is {quoted(posixpath.basename(text) if is_beside else text, 120)}"
    if text.endswith(" added"):
        return f"it passed with {quoted(fix.edit.new, 60)} added"
    is_unsaid = change == Change.REPLACE and old not in said
    return f"{quoted(text, 100)} worked instead" + (f" of {quoted(old, 60)}" if is_unsaid else "")


def rule_name(subject: str) -> str:
    # Biome's `lint/correctness/noUnusedImports` is known by its last part.
    return re.sub(r"^lint/\w+/", "", subject)


def fitting_rules(subjects: list[str]) -> list[str]:
    """Return the names of as many of the first lint rules as one line has room for."""
    names = list(map(rule_name, subjects))
    while len(lint_line(names)) > _LINT_CHARS:
        names.pop()
    return names


def lint_line(rules: list[str]) -> str:
    return f"Lint rules that new code keeps tripping: {', '.join(quoted(rule, 60) for rule in rules)}."
