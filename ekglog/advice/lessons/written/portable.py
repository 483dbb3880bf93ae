"""Decides whether a lesson is fit for other people and their machines."""

import os
import re

from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.problems import Problem
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.lessons.rows import Change
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.text import has_address

_UNTRACKED = r"(?<![\w.-])(?:\.?venv|\.env(?:\.local)?(?![\w.])|node_modules|\.git(?=/)|[\w.-]+\.local\.\w+)(?![\w-])"
_LOCAL_SET_UP = r"\b(?:[A-Z_]*PATH=|(?:conda|nvm|pyenv|rbenv|asdf|brew|apt|apt-get|sudo) )"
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
    subject, text = lesson.row["subject"], lesson.statement
    if subject["owner"].startswith("mcp__") or lesson.problem == Problem.UNKNOWN_NAME:
        return "which tools and skills the client has been given"
    if re.search(_ABSOLUTE, text) or (lesson.problem != Problem.IGNORED and re.search(_UNTRACKED, text)):
        return "files that are not committed"
    if any(outgoing(part) != part for part in (subject["name"], subject["owner"], subject["word"])):
        return "a value that may be private"
    # Whatever the error was, a fix that uses the project's own runner, folders or set-up serves every clone.
    is_projects = lesson.fix and lesson.fix["edit"]["change"] in (Change.PREFIX, Change.FOLDER, Change.FIRST)
    is_local = re.search(_LOCAL_SET_UP, text) or (not is_projects and is_one_machines(subject, lesson.row["error"]))
    return "its programs, its shell or its access" if is_local else None
