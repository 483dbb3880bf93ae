"""Decides whether a lesson is fit for other people and their machines."""

import os
import re

from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.problems import Problem
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.lessons.rows import Change, FixRow
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.text import has_address
from ekglog.parse.machines import names_own_place

_UNTRACKED = r"(?<![\w.-])(?:\.?venv|\.env(?:\.local)?(?![\w.])|node_modules|\.git(?=/)|[\w.-]+\.local\.\w+)(?![\w-])"
_LOCAL_SET_UP = r"\b(?:[A-Z_]*PATH=|(?:conda|nvm|pyenv|rbenv|asdf|brew|apt|apt-get|sudo) )"
# These do what the repository's own files tell them to.
_PROJECTS_RUNNER = (
    r"[\w.-]+/|(?:np[mx]|pnpm|yarn|bunx?|deno|uv|poetry|pdm|pipenv|hatch|pixi|bundle|composer|cargo|go|mix|dotnet"
    r"|make|just|task|mise|rake|direnv|nix|docker[ -]compose) "
)
_HOME = r"(?i)(?<![\w.-])(?:~[\w-]*[/\\]|\$\{?HOME\b|%USERPROFILE%|(?:/mnt/\w|/\w)?[/\\]+(?:home|Users)[/\\]|/root\b)"
_ABSOLUTE = r"(?<![\w.:/*…)}-])(?:/(?:tmp|private|var|opt|usr|mnt|srv|Volumes|workspaces?|nix)/|[A-Za-z]:[/\\])"


def private_part(text: str) -> str | None:
    """Return what the words hold that must not be committed, or None if there is nothing."""
    if "[REDACTED" in text:
        return "it held a secret, or a word that may be one"
    home = os.path.expanduser("~").rstrip("/")
    if re.search(_HOME, text) or (home and f"{home}/" in text):
        return "it holds a path in a home folder"
    return "it holds an e-mail address" if "<email>" in text or has_address(text) else None


def local_cause(lesson: Ranked) -> str | None:
    """Return what of one machine a learned lesson depends on, or None if it holds for any clone."""
    cause, text = lesson.cause, lesson.statement
    if cause.owner.startswith("mcp__") or lesson.problem == Problem.UNKNOWN_NAME:
        return "which tools and skills the client has been given"
    fix = lesson.fix.text if lesson.fix else ""
    if re.search(_ABSOLUTE, text) or names_own_place(text) or re.search(r"(?:^|[ =])/\w", fix):
        return "a path outside the repository"
    if lesson.problem != Problem.IGNORED and re.search(_UNTRACKED, text):
        return "files that are not committed"
    if any(outgoing(part) != part for part in (cause.name, cause.owner, cause.word)):
        return "a value that may be private"
    is_local = is_one_machines(cause) and not (lesson.fix and _is_the_projects(lesson.fix))
    return "its programs, its shell or its access" if is_local or re.search(_LOCAL_SET_UP, text) else None


def _is_the_projects(fix: FixRow) -> bool:
    """Tell whether the fix uses the project's own folders, runner or scripts, and so serves every clone."""
    change = fix.edit.change
    is_run = change in (Change.PREFIX, Change.FIRST) and re.match(_PROJECTS_RUNNER, fix.text)
    return change == Change.FOLDER or bool(is_run)
