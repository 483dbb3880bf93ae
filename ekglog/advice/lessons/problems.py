"""Declares what a failure is about: a subject that an agent can avoid or change, and the problem with it."""

from enum import StrEnum
from typing import Self

from msgspec import Struct

from ekglog.parse.signatures import signature_id


class Problem(StrEnum):
    """Each problem has a stored name, the `kind` that a lesson shows, and the opening of a lesson's message."""

    kind: str
    statement: str

    def __new__(cls, value: str, kind: str = "", statement: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.kind, member.statement = value, kind, statement
        return member

    MISSING = "missing", "path", "{name} does not exist"
    FOLDER = "folder", "path", "{name} is a folder, not a file"
    TOO_BIG = "too_big", "path", "{name} is too big to read whole"
    IGNORED = "ignored", "path", "{name} is ignored by git, so `git add` refuses it"
    NOT_EXECUTABLE = "not_executable", "path", "{name} is not executable"
    BAD_URL = "bad_url", "path", "{name} cannot be fetched: {error}"
    NO_PROGRAM = "no_program", "program", "{name} is not on the PATH"
    NO_INNER_PROGRAM = "no_inner_program", "program", "{name} is not on the PATH, and {owner} calls it"
    NO_SUBCOMMAND = "no_subcommand", "program", "{name} does not exist"
    BAD_OPTION = "bad_option", "option", "{name} is not a valid option"
    BAD_VALUE = "bad_value", "option", "{name} fails with {error}"
    UNKNOWN_WORD = "unknown_word", "argument", "{name} makes {owner} fail with {error}"
    UNKNOWN_NAME = "unknown_name", "argument", "{name} is not known to {owner} here"
    NO_TOOL = "no_tool", "argument", "{name} is not an available tool"
    EXTRA_ARGUMENT = "extra_argument", "argument", "{name} is not an argument of {owner}"
    BAD_ARGUMENT = "bad_argument", "argument", "{name} of {owner} was refused: {error}"
    NO_MODULE = "no_module", "environment", "{name} cannot be imported by {owner}"
    UNQUOTED = "unquoted_glob", "environment", "{name} needs quotes, or the shell takes it for a pattern"
    UNAVAILABLE = "unavailable", "environment", "{name} fails with {error}"
    SANDBOX = "sandbox", "environment", "{name} is stopped by the sandbox: {error}"
    TASK_ERROR = "task_error", "environment", "{name} has failed tasks"
    MOVED_SHELL = (
        "moved_shell",
        "environment",
        "{name} leaves the shell in {word} for later calls, where relative paths fail; use absolute ones",
    )
    CLIENT_HOOK = "client_hook", "guard", "{name} is refused by the project's hook: {error}"
    GIT_HOOK = "git_hook", "guard", "{name} is refused by a git hook: {error}"
    LINT_RULE = "lint_rule", "lint", "{name} is a lint rule that new code keeps tripping"
    ETIQUETTE = "etiquette", "etiquette", "{name} fails with {error}"
    WRITTEN = "written", "written", "{name}"
    TASK_OUTCOME = "task_outcome", "step", "{name} has failed tasks"
    RED_CHECK = "red_check", "step", "{name} has failed with {error}"
    FAILING_COMMAND = "failing_command", "step", "{name} fails with {error}"
    FAILING_TOOL = "failing_tool", "step", "{name} fails with {error}"


PATH_PROBLEMS = (Problem.MISSING, Problem.FOLDER, Problem.TOO_BIG, Problem.IGNORED, Problem.NOT_EXECUTABLE)
# With these, a command is wrong whenever it holds the word.
WORD_PROBLEMS = (Problem.NO_SUBCOMMAND, Problem.BAD_OPTION, Problem.BAD_VALUE)
# The error names the very part of the call that is at fault.
DEFINITE = {each for each in Problem if each.kind in ("path", "program", "option", "argument")} | {Problem.NO_MODULE}
REFUSALS = (Problem.CLIENT_HOOK, Problem.GIT_HOOK, Problem.SANDBOX)
# Errors of these categories pass by themselves, whatever is done meanwhile.
TRANSIENT = ("rate_limit", "overloaded", "timeout", "server_error", "network")
# The hook gives no reason.
NO_REASON = "blocked by a hook"


class Cause(Struct, frozen=True, omit_defaults=True):
    """One thing that a call got wrong."""

    problem: Problem
    # The subject: the thing at fault, as an agent would type it.
    name: str
    # The line of the error that says so.
    error: str = ""
    # The command, such as `gh pr diff`, or the tool that the problem belongs to. It is empty for a path.
    owner: str = ""
    # The word of the command, or the argument of the tool, that is at fault.
    word: str = ""
    # For an argument, the value that was refused, as JSON.
    value: str = ""
    # This stands for the owner and the name in the id, where those vary or say too little.
    key: str = ""
    # It is ordinary work, such as a red test, and is worth telling only once a fix is known.
    needs_fix: bool = False

    @property
    def id(self) -> str:
        """Return an id that is made of the problem and the subject, and so outlasts any change of wording."""
        return lesson_id(self.problem, self.key or f"{self.owner} {self.name}")


def lesson_id(problem: str, key: str) -> str:
    return signature_id(f"{problem} {key.strip()}")
