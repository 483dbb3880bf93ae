"""Blames the surroundings of a call: the shell's dialect, the project's hooks, a sandbox, a virtual environment."""

import re

from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.matching import command_name, unquoted_parentheses
from ekglog.advice.lessons.subjects import Blame, blame
from ekglog.parse.calls import programs
from ekglog.parse.calls.shell import main_steps

_NO_PROJECT = (
    r"(?i)cannot find main module|does not contain main module|go\.mod file not found|no makefile found"
    r"|could not find .?Cargo\.toml|(?:ENOENT|could not read|couldn't find a).*package\.json|NO_(?:PKG"
    r"|IMPORTER)_MANIFEST"
    r"|no POM in this directory|could not locate Gemfile|could not find a (?:pyproject\.toml|Mix\.Project)"
    r"|no .?pyproject\.toml.? found"
    r"|does not contain a Gradle build|no configuration file provided|MSB1003|no pubspec\.yaml"
    r"|could not find Package\.swift"
)
_BAD_SYNTAX = (
    r'(?i)syntax error near unexpected token|syntax error: (?:"\("|word) unexpected|no matches found: (\S+)'
    r"|unknown file attribute|parse error near"
)
# Each has a problem, a pattern, and lower-case needles of which the error must hold one.
_SURROUNDINGS = (
    (
        "signing",
        r"(?i)gpg failed to sign|signing failed|1Password: |agent refused operation|failed to fill whole buffer",
        ("sign", "1password", "agent refused", "whole buffer"),
    ),
    ("hook_rewrote", r"files were modified by this hook", ("were modified",)),
    (
        "git_hook",
        r"(?i)commit-msg (?:hook|script)|\[(?:subject|type|header|body|scope)-[a-z-]+\]|hook declined|protected branch",
        ("commit-msg", "✖", "declined", "protected"),
    ),
    (
        "sandbox",
        r"(?i)(?:by|in|from) (?:the )?sandbox|sandbox.{0,40}(?:den|block|restrict)|(?:unable to|failed to|cannot"
        r"|could not|open|mkdir|listen|EPERM).*(?:operation not permitted|read-only file system)",
        ("sandbox", "not permitted", "read-only file"),
    ),
    (
        "no_project",
        _NO_PROJECT,
        (
            "module",
            "go.mod",
            "makefile",
            "toml",
            "package.",
            "manifest",
            "pom",
            "gemfile",
            "mix.",
            "gradle",
            "configuration",
            "msb",
            "pubspec",
        ),
    ),
)


def blame_shell(failure: Failure) -> list[Blame]:
    """Blame syntax that this shell, or this system's sed, does not have."""
    command = failure.call.command or failure.call.target
    for found in failure.lines_with(_BAD_SYNTAX, ("syntax error", "no matches", "file attribute", "parse error")):
        for path in unquoted_parentheses(failure.call):
            if found[1] in (None, path):
                error, path = failure.shown(found.string), failure.shown(path)
                return [blame("unquoted_parentheses", path, error, word=path, key="(")]
    for found in failure.lines_with(r"no matches found: (\S+)", ("no matches found",)):
        word = found[1]
        # Unlike these, an operand with a star is meant as a pattern, and has merely found nothing.
        sort = "option" if word.startswith("-") else next((mark for mark in "[?" if mark in word), "")
        if (sort or "-name" in command) and (word := failure.shown(word)) in command:
            return [blame("unquoted_glob", word[-60:], failure.shown(found.string), word=word, key=sort or "find")]
    for found in failure.lines_with(r"read-only variable: (\w+)|(\w+): readonly variable", ("only variable",)):
        if f"{(name := found[1] or found[2])}=" in command:
            return [blame("reserved_variable", name, failure.shown(found.string), word=f"{name}=")]
    for found in failure.lines_with(r"token '(&&|\|\|)' is not a valid statement separator", ("statement separator",)):
        return [blame("no_joiner", found[1], failure.shown(found.string), word=found[1])]
    if not failure.remote and re.search(r"\bsed (?:-\w+ )*-i ", command) and not re.search(r"-i (?:''|\"\")", command):
        for found in failure.lines_with(r"^sed: (?:1: \"|-I or -i may not)", ("sed: ",)):
            return [blame("bsd_sed", "sed -i", failure.shown(found.string), owner="sed", word="-i")]
    return []


def blame_environment(failure: Failure) -> list[Blame]:
    """Blame a signing key, a git hook, a sandbox or the working folder."""
    if failure.has_red_tests:
        return []
    git = [
        name
        for step in failure.call.steps
        if (name := command_name(step.words)) in ("git commit", "git push", "git tag")
    ]
    for problem, pattern, needles in _SURROUNDINGS:
        for found in failure.lines_with(pattern, needles):
            error = failure.shown(found.string)
            if failure.remote and not re.search(r"no configuration file provided|sandbox|docker\.sock|^ssh: ", error):
                continue
            if problem in ("sandbox", "no_project"):
                name = _command(failure).partition(" ")[0] if problem == "no_project" else _command(failure)
                return [blame(problem, name, error, owner=name)]
            if git:
                name = git[-1] if re.search("declined|protected", error) else git[0]
                return [blame(problem, name, error, owner=name, needs_fix=problem == "hook_rewrote")]
    return []


def blame_import(failure: Failure) -> list[Blame]:
    """Blame a module that is not installed, and the virtual environment in case activating it is what helps."""
    pattern = (
        r"No module named '?([\w-]+)|Cannot find (?:module|package) '([\w@][^']*)'$|cannot load such file -- (\S+)"
    )
    for found in failure.lines_with(pattern, ("no module named", "cannot find", "cannot load such")):
        if not failure.call.steps or failure.remote or failure.event.signature.category == "build_error":
            break
        module, error = found[found.lastindex or 0], failure.shown(found.string)
        step = main_steps(list(failure.event.culprit.steps))[-1]
        program = step.words[0].rpartition("/")[2]
        blamed = [
            blame(
                "no_module",
                module,
                error,
                owner=program,
                word=module,
                value=failure.event.culprit.operations[-1],
                key=module,
            )
        ]
        if found[1]:
            blamed.append(blame("inactive_venv", program, error, owner=program, key="python", needs_fix=True))
        return blamed
    return []


def _command(failure: Failure) -> str:
    steps = main_steps(list(failure.event.culprit.steps))
    return command_name(programs.launched(steps[-1].words)) if steps else failure.call.tool
