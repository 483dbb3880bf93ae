"""Blames a path that is missing, a folder, too big, ignored by git or not executable, or the shell's folder."""

import re

from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.blame.places import remote_of
from ekglog.advice.lessons.matching import operands_of, path_argument
from ekglog.advice.lessons.subjects import HINT, Blame, blame
from ekglog.parse.calls import programs
from ekglog.parse.calls.paths import is_inside, is_temporary, project_path

MISSING = (
    r"(?i)no such file|(?:file|path|directory|folder)(?: \S+)? (?:does not|doesn't) exist|ENOENT(?!.*spawn)"
    r"|(?:file|path|directory) not found|^file \S+ not found|cannot find (?:path|the (?:file|path))"
    r"|did not match any file"
    r"|path not in the working tree|can't (?:open|cd to)|cannot find module|file does not exist"
)
_PROBLEMS = (
    (
        "too_big",
        r"(?i)exceeds (?:the )?max|(?:file|content) (?:is )?too (?:large|big|long)|size exceeds",
        ("exceeds", "too "),
    ),
    ("folder", r"(?i)EISDIR|is a directory", ("eisdir", "is a directory")),
    (
        "missing",
        MISSING,
        ("such file", "exist", "enoent", "not found", "cannot find", "did not match", "working tree", "can't "),
    ),
)
_MOST_OPERANDS = 3


def blame_path_argument(failure: Failure) -> list[Blame]:
    """Blame the path that a file tool was given."""
    path = path_argument(failure.call, failure.args, failure.event.base_folder)
    if not path or path == "." or is_temporary(path):
        return []
    for problem, pattern, needles in _PROBLEMS:
        # An edit's error goes on to quote the text that it looked for.
        for found in failure.lines_with(pattern, needles):
            if found.string in failure.lines[:2] and (problem != "too_big" or failure.call.kind == "read"):
                is_relative = problem == "missing" and path in failure.args.values()
                moved = _blame_move(failure, path, found.string) if is_relative else None
                return [moved or _blame_path(failure, problem, path, found.string)]
    return []


def blame_operand(failure: Failure) -> list[Blame]:
    """Blame the paths in a command that its error names."""
    if ignored := _ignored_paths(failure):
        return ignored
    rules = (*_PROBLEMS[1:], ("not_executable", r"(?i)^(?:\S*sh|\(eval\)):.*permission denied", ("permission denied",)))
    blamed: dict[str, Blame] = {}
    for problem, pattern, needles in rules:
        for found in failure.lines_with(pattern, needles):
            if each := _named_operand(failure, problem, found.string):
                blamed.setdefault(each.id, each)
    return list(blamed.values())[:_MOST_OPERANDS]


def _named_operand(failure: Failure, problem: str, line: str) -> Blame | None:
    checkout = failure.event.base_folder
    words = re.split(r"[\s'\"`‘’]+|:(?=\s|$)", line)
    # The line opens with the name of whoever complains.
    spelt = {project_path(word, checkout): word for word in words[words[0] in programs.KNOWN :] if word}
    elsewhere = {programs.program_name(step.words[0]) for step in failure.call.steps if remote_of(step.words)}
    for operand in operands_of(failure.call, checkout):
        if operand.program in elsewhere:
            continue
        word = spelt.get(operand.typed) or spelt.get(operand.path)
        if not word or operand.path == "." or is_temporary(operand.path) or "$" in operand.path:
            continue
        if failure.is_hidden and not re.match(rf"(?:{re.escape(operand.program)}|fatal|error):", line):
            continue
        if problem == "not_executable" and not operand.is_program:
            continue
        is_relative = is_inside(word.replace("\\", "/")) and operand.typed == operand.path
        if (
            problem == "missing"
            and is_relative
            and (moved := _blame_move(failure, operand.path, line, operand.program))
        ):
            return moved
        if "ambiguous argument" in line and not re.search(r"[^.]\.\w+$|/$", operand.typed):
            # This is more likely the name of a branch.
            continue
        return _blame_path(failure, problem, operand.path, line)
    return None


def _blame_move(failure: Failure, path: str, line: str, program: str = "") -> Blame | None:
    """Blame an earlier `cd`, if a path that is written from the project's top fails after it."""
    folder = failure.event.shell_folder
    if not folder or (program != "cd" and path.split("/")[0] != folder.split("/")[0]):
        return None
    folder = path if program == "cd" else folder
    return blame("moved_shell", f"cd {folder}", failure.shown(line), word=f"{folder}/")


def _ignored_paths(failure: Failure) -> list[Blame]:
    for found in failure.lines_with(r"paths are ignored by", ("are ignored by",)):
        listed = failure.lines[failure.lines.index(found.string) + 1 :][:_MOST_OPERANDS]
        return [_blame_path(failure, "ignored", path, found.string) for path in listed if path in failure.call.command]
    return []


def _blame_path(failure: Failure, problem: str, path: str, line: str) -> Blame:
    error = failure.shown(line.partition(" Note: ")[0])
    error = error if path in error else f"{error.partition('. ')[0].rstrip('.:')}: {path}"
    if (hint := line.partition(HINT)[2]) and HINT not in error:
        error += f". {HINT} {failure.shown(hint)}"
    return blame(problem, path, error)
