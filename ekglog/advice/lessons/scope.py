"""Tells when a command that looks like a lesson's mistake runs under other conditions than those that taught it."""

import re

from ekglog.advice.lessons.rows import LessonRow

_PACKAGE = r"(?:\bcd +|\byarn workspace +|(?<!\S)(?:-w|-C|-F|--workspace|--prefix|--filter|--dir|--cwd)[= ])([^\s;&`]+)"
_OTHER_PATH = r"(?i)\bactivate\b|\bPATH=|\b(?:nvm|fnm|sdk) use\b|\b(?:windows|powershell)\b"


def is_out_of_scope(row: LessonRow, text: str) -> bool:
    """Tell whether `text`, a command or a line about one, names another package or another search path."""
    problem = row["subject"]["problem"]
    failed = [each["call"] for each in row["occurrences"]] or [""]
    if problem == "no_subcommand":
        return _package(text) not in map(_package, failed)
    if problem in ("no_program", "no_inner_program", "no_module"):
        return bool(re.search(_OTHER_PATH, text)) and not any(re.search(_OTHER_PATH, call) for call in failed)
    return False


def _package(text: str) -> str:
    """Return the package or the folder below the project's top that a command is sent to, or an empty text."""
    names = (name.strip("'\"").removeprefix("./").rstrip("/") for name in re.findall(_PACKAGE, text))
    return next((name for name in names if name != "."), "")
