"""Tells whether a call has a mistake's failing form, or uses its fix. `check`, `audit` and endings all ask this."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ekglog.advice.lessons import forms
from ekglog.advice.lessons.forms import Form, forms_of, is_named_in, operands_of, paths_needed, pieces, unquoted_marks
from ekglog.advice.lessons.problems import PATH_PROBLEMS, WORD_PROBLEMS, Cause, Problem
from ekglog.advice.lessons.rows import Change, Edit, LessonRow
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.paths import project_path, with_parents

_PART_KEYS = ("limit", "offset", "pages", "start_line", "end_line", "view_range", "lines")
_PACKAGE = r"(?:\byarn workspace |(?<!\S)(?:-w|-C|-F|--workspace|--prefix|--filter|--dir|--cwd)[= ])(\S+)"
# No call shows these, or the state that they come of.
_UNSEEN = (Problem.ETIQUETTE, Problem.LINT_RULE, Problem.TASK_ERROR, Problem.TASK_OUTCOME, Problem.MOVED_SHELL)


class Reading(NamedTuple):
    """A call, with what has to be worked out once in order to hold it against many lessons."""

    call: Call
    args: Mapping[str, Any]
    checkout: str
    forms: tuple[Form, ...]
    # The paths that must exist if it passes, those with the folders above them, and the same for what it makes.
    paths: list[str]
    reached: set[str]
    made: set[str]
    # Its tool or its programs, its paths, and the folders above them.
    keywords: tuple[str, ...]


def read_call(call: Call, args: Mapping[str, Any], checkout: str) -> Reading:
    if call.steps:
        return _read_command(call, checkout)
    paths = paths_needed(call, args, checkout)
    reached = _with_folders(paths)
    keywords = (call.tool, *reached, ".") if paths else (call.tool, *unquoted_marks(call.target).values())
    return Reading(call, args, checkout, (), paths, reached, _with_folders(call.written), keywords)


@lru_cache(maxsize=4096)
def _read_command(call: Call, checkout: str) -> Reading:
    commands, operands, paths = forms_of(call, checkout), operands_of(call, checkout), paths_needed(call, {}, checkout)
    made = _with_folders([*call.written, *(each.path for each in operands if each.program in ("mkdir", "touch"))])
    started = (programs.program_name(word) for form in commands for word in forms.programs_in(form))
    named = [*paths[:8], *call.written, *(each.path for each in operands if each.program in ("git", "mkdir", "touch"))]
    keywords = {*started, *unquoted_marks(call.command).values(), *_with_folders(named[:12]), *["."] * bool(named)}
    return Reading(call, {}, checkout, commands, paths, _with_folders(paths), made, tuple(keywords))


def _with_folders(paths: Iterable[str]) -> set[str]:
    return {each for path in paths for each in with_parents(path)}


def keywords_for(row: LessonRow) -> set[str]:
    """Return the keywords of the calls that may repeat the mistake or use its fix, or had the chance to."""
    cause = row.cause
    if cause.problem in PATH_PROBLEMS:
        return {cause.name, posixpath.dirname(cause.name) or "."} if row.is_listed else {cause.name}
    if cause.problem == Problem.UNQUOTED:
        return {cause.word}
    steps = (fix.edit.new for fix in row.fixes.values() if fix.edit.change == Change.FIRST)
    names = (cause.name,) if cause.problem == Problem.NO_PROGRAM else row.commands or (cause.owner,)
    return {programs.program_name(name.partition(" ")[0]) for name in (*names, *steps) if name}


@lru_cache(maxsize=4096)
def setting_of(form: Form, problem: str) -> str:
    """Return how a command is run, as far as that can bear on the problem: behind what, with what, and where."""
    front = form.step.words[: len(form.step.words) - len(programs.launched(form.step.words))]
    folder = form.step.words[len(front)].rpartition("/")[0]
    if problem in (Problem.BAD_OPTION, Problem.BAD_VALUE, Problem.UNKNOWN_WORD):
        return ""
    variables = [each.partition("=")[0] for each in form.variables if problem != Problem.NO_PROGRAM or "PATH=" in each]
    places = () if problem == Problem.NO_PROGRAM else (form.folder, *re.findall(_PACKAGE, " ".join(form.step.words)))
    return " ".join(word for word in (*form.setup, *variables, *front, folder, *places) if word not in ("", "."))


def has_failing_form(row: LessonRow, reading: Reading) -> bool:
    cause, problem, call = row.cause, row.cause.problem, reading.call
    if problem in _UNSEEN:
        return False
    if problem in PATH_PROBLEMS:
        return _uses_path(cause, reading)
    if problem == Problem.UNQUOTED or (not call.steps and call.kind == "shell"):
        return _has_mark(cause.word, call)
    if not call.steps:
        return call.tool == cause.owner and _has_argument(cause, reading)
    edits = [fix.edit for fix in row.fixes.values()]
    # Where the edit is to the line as a whole, any command may have the flaw.
    if any(_has_mark(each.old, call) for each in edits if each.change == Change.QUOTE):
        return True
    if any(each.old == step.joiner != "" for each in edits for step in call.steps):
        return True
    return any(_fails_so(row, form) for form in reading.forms)


def _fails_so(row: LessonRow, form: Form) -> bool:
    cause, problem, words = row.cause, row.cause.problem, form.step.words
    if problem == Problem.NO_PROGRAM and words[0] == cause.name:
        return not form.setup and not any(each.startswith("PATH=") for each in form.variables)
    if setting_of(form, problem) not in (row.settings or [""]):
        return False
    if problem == Problem.NO_PROGRAM:
        return cause.name in forms.programs_in(form)
    if problem in WORD_PROBLEMS or (cause.word and problem in (Problem.UNKNOWN_WORD, Problem.CLIENT_HOOK)):
        is_owner = {*cause.owner.split()} <= {form.program, programs.program_name(words[0]), *words}
        return is_owner and _holds_word(cause, words)
    if problem == Problem.CLIENT_HOOK:
        return cause.owner in (form.program, form.name)
    if form.name not in row.commands:
        return False
    # Where the fix lies in how the command is started, its arguments do not matter.
    is_of_start = any(fix.edit.change in (Change.PREFIX, Change.VARIABLE) for fix in row.fixes.values())
    is_alike = is_of_start or (len(words) >= row.fewest_words and pieces(words).issuperset(row.options))
    if not is_alike:
        return False
    if problem == Problem.NO_MODULE and form.name in programs.INTERPRETERS:
        return is_named_in(" ".join(form.typed), cause.word)
    edits = (fix.edit for fix in row.fixes.values() if fix.edit.change != Change.FIRST)
    return not any(_is_made(each, form) for each in edits)


def uses_fix(row: LessonRow, reading: Reading) -> bool:
    edits = [fix.edit for fix in row.fixes.values()]
    if paths := [each.new for each in edits if each.change == Change.PATH]:
        return not reading.reached.isdisjoint(paths)
    return any(_is_made(each, form) for each in edits for form in reading.forms)


def _is_made(edit: Edit, form: Form) -> bool:
    change, new, typed = edit.change, edit.new, " ".join((*form.setup, *form.variables, *form.typed))
    if edit.program not in ("", form.program, form.typed[0]):
        return False
    if change == Change.DROP:
        return edit.old not in pieces(form.typed)
    if change == Change.FIRST:
        return {*new.split()} <= {form.program, *form.step.words} and (form.kind != "check" or "--check" not in typed)
    if change == Change.QUOTE:
        return not unquoted_marks(typed)
    if change == Change.FOLDER:
        return form.folder == new
    return is_named_in(typed.replace('""', "''"), new.partition("=")[0].removeprefix("source "))


def _holds_word(cause: Cause, words: tuple[str, ...]) -> bool:
    word, text = cause.word, " ".join(words[1:])
    if cause.problem == Problem.UNKNOWN_WORD or " " in word:
        return all(is_named_in(text, each) for each in (word, cause.value) if each)
    is_in_cluster = re.fullmatch("-[A-Za-z]", word) and re.search(
        rf"(?<!\S)-[A-Za-z]{{0,3}}{word[1]}[A-Za-z]{{0,3}}(?!\S)", text
    )
    return word in pieces(tuple(text.split())) or bool(is_in_cluster)


def _has_mark(mark: str, call: Call) -> bool:
    return mark in unquoted_marks(call.command or call.target).values()


def _has_argument(cause: Cause, reading: Reading) -> bool:
    problem, word, call, args = cause.problem, cause.word, reading.call, reading.args
    if problem == Problem.BAD_URL:
        return bool(re.search(rf"(?:^|//){re.escape(word)}(?:$|[?#]{'' if '/' in word else '|/'})", call.target))
    if problem == Problem.UNKNOWN_WORD:
        return _holds_word(cause, ("", *(value for value in args.values() if isinstance(value, str))))
    if problem in (Problem.UNKNOWN_NAME, Problem.BAD_ARGUMENT):
        return forms.short_arguments(args).get(word, "null") == cause.value != ""
    if problem == Problem.CLIENT_HOOK and word:
        return reading.paths == [word]
    return problem != Problem.EXTRA_ARGUMENT or word in args


def _uses_path(cause: Cause, reading: Reading) -> bool:
    problem, path, call = cause.problem, cause.name, reading.call
    if problem == Problem.MISSING:
        return path in reading.reached
    if problem == Problem.IGNORED:
        adds = (form.typed for form in reading.forms if form.name == "git add")
        added = (word for words in adds if {"-f", "--force"}.isdisjoint(words) for word in words)
        return any(path in with_parents(project_path(word, reading.checkout)) for word in added)
    if problem == Problem.NOT_EXECUTABLE:
        return any(each.is_program and each.path == path for each in operands_of(call, reading.checkout))
    is_whole = call.steps[0].words[0] == "cat" if call.steps else reading.args.keys().isdisjoint(_PART_KEYS)
    return call.kind == "read" and path in reading.paths and is_whole
