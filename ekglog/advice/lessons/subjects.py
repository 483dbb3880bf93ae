"""What a lesson is about: a subject that an agent can avoid or change, and the problem with it."""

from typing import NamedTuple, TypedDict

from ekglog.parse.signatures import signature_id


class Subject(TypedDict):
    # A key of `PROBLEMS`.
    problem: str
    # The thing at fault, as an agent would type it.
    name: str
    # The command, such as `gh pr diff`, or the tool that the problem belongs to. It is empty for a path.
    owner: str
    # The word of the command, or the argument of the tool, that is at fault.
    word: str
    # For an argument, the value that was refused, as JSON. For a column, its table. For an option
    # that is joined to its value, both.
    value: str


class Blame(NamedTuple):
    """One thing that a call got wrong."""

    # The lesson's id. It is made of the problem and the subject, and so outlasts any change of wording.
    id: str
    subject: Subject
    # The line of the error that says so.
    error: str
    # It is worth telling only once a fix is known.
    needs_fix: bool = False


class Problem(NamedTuple):
    # The `kind` that a lesson shows.
    kind: str
    # The opening of a lesson's message. Each field is filled in as a code span.
    statement: str
    # It depends on the client's own tools or rules, so other clients need not hear of it.
    per_client: bool = False
    # It comes and goes, so a success in the session that met it does not end the lesson.
    recurs: bool = False


PROBLEMS = {
    "missing": Problem("path", "{name} does not exist"),
    "folder": Problem("path", "{name} is a folder, not a file"),
    "too_big": Problem("path", "{name} is too big to read whole", per_client=True),
    "ignored": Problem("path", "{name} is ignored by git, so `git add` refuses it"),
    "not_executable": Problem("path", "{name} is not executable"),
    "bad_url": Problem("path", "{name} cannot be fetched: {error}", per_client=True),
    "no_program": Problem("program", "{name} is not on the PATH"),
    "no_inner_program": Problem("program", "{name} is not on the PATH, and {owner} calls it"),
    "no_remote_program": Problem("program", "{name} is not on the PATH inside {owner}"),
    "remote_missing": Problem("path", "{name} does not exist inside {owner}"),
    "no_subcommand": Problem("program", "{name} does not exist"),
    "bad_option": Problem("option", "{name} is not a valid option"),
    "bad_value": Problem("option", "{name} fails with {error}"),
    "unknown_word": Problem("argument", "{name} makes {owner} fail with {error}"),
    "bsd_sed": Problem("option", "{name} needs a backup suffix here (BSD sed)"),
    "unknown_name": Problem("argument", "{name} is not known to {owner} here", per_client=True),
    "unknown_part": Problem("argument", "{name} in {word} of {owner} fails with {error}", per_client=True),
    "no_tool": Problem("argument", "{name} is not an available tool", per_client=True),
    "extra_argument": Problem("argument", "{name} is not an argument of {owner}", per_client=True),
    "bad_argument": Problem("argument", "{name} of {owner} was refused: {error}", per_client=True),
    "moved_shell": Problem(
        "environment",
        "{name} leaves the shell in {word} for later calls, where relative paths fail; use absolute ones",
        per_client=True,
        recurs=True,
    ),
    "no_project": Problem("environment", "{name} was run in a folder with no project for it", recurs=True),
    "no_module": Problem("environment", "{name} cannot be imported by {owner}"),
    "inactive_venv": Problem("environment", "{name} runs outside the project's virtual environment", recurs=True),
    "unquoted_glob": Problem("environment", "{name} needs quotes: zsh takes it for a file pattern", recurs=True),
    "unquoted_parentheses": Problem(
        "environment", "{name} needs quotes: the shell takes its parentheses for syntax", recurs=True
    ),
    "reserved_variable": Problem("environment", "{name} is a read-only variable in this shell"),
    "no_joiner": Problem("environment", "{name} does not join commands in this PowerShell", per_client=True),
    "signing": Problem("environment", "{name} could not sign, as the signing key was locked or missing", recurs=True),
    "sandbox": Problem("environment", "{name} is stopped by the sandbox: {error}", per_client=True, recurs=True),
    "hook_rewrote": Problem("environment", "{name} fails when a commit hook rewrites files", recurs=True),
    "task_error": Problem("environment", "{name} has failed tasks"),
    "task_outcome": Problem("step", "{name} has failed tasks"),
    "client_hook": Problem("guard", "{name} is refused by the project's hook: {error}", per_client=True, recurs=True),
    "git_hook": Problem("guard", "{name} is refused by a git hook: {error}", recurs=True),
    "lint_rule": Problem("lint", "{name} is a lint rule that new code keeps tripping"),
    "etiquette": Problem("etiquette", "{name} fails with {error}", per_client=True),
    "written": Problem("written", "{name}"),
    "red_check": Problem("step", "{name} has failed with {error}"),
    "failing_command": Problem("step", "{name} fails with {error}"),
    "failing_tool": Problem("step", "{name} fails with {error}", per_client=True),
}
# An error that goes on like this names the right file itself.
HINT = "Did you mean"
NO_REASON = "blocked by a hook"
# With these, a command is wrong whenever it holds the word.
WORD_PROBLEMS = ("no_subcommand", "bad_option", "bad_value")
PATH_PROBLEMS = ("missing", "folder", "too_big", "ignored", "not_executable")


def blame(
    problem: str,
    name: str,
    error: str,
    *,
    owner: str = "",
    word: str = "",
    value: str = "",
    key: str = "",
    needs_fix: bool = False,
) -> Blame:
    """Blame a subject. `key` stands for the owner and the name in the id, where those vary or say too little."""
    subject = Subject(problem=problem, name=name, owner=owner, word=word, value=value)
    return Blame(lesson_id(problem, key or f"{owner} {name}"), subject, error, needs_fix)


def lesson_id(problem: str, key: str) -> str:
    return signature_id(f"{problem} {key.strip()}")
