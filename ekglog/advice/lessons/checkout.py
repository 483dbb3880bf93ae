"""Holds a lesson against the files that are there now. A checkout that is absent or empty says nothing."""

import os
import re

from ekglog.advice.lessons.subjects import PATH_PROBLEMS, Subject
from ekglog.core.files import read_text
from ekglog.parse.calls.paths import is_inside

# No client refuses to read a file of this size. An empty one may only be a placeholder.
_SMALL_BYTES = 20_000
_SCRIPT_FILES = {
    "npm": "package.json",
    "pnpm": "package.json",
    "yarn": "package.json",
    "bun": "package.json",
    "make": "Makefile",
}


def contradicts_subject(subject: Subject, checkout: str) -> bool:
    """Tell whether the checkout shows the lesson to be untrue."""
    problem, name = subject["problem"], subject["name"]
    try:
        if problem == "no_subcommand":
            return _defines_script(subject, checkout)
        if problem not in PATH_PROBLEMS or not is_inside(name):
            return False
        path = os.path.join(checkout, name)
        if problem == "missing":
            return os.path.exists(path)
        if not os.path.exists(path):
            return problem in ("folder", "too_big") and _has_other_files(os.path.dirname(name), checkout)
        if problem == "too_big":
            return 0 < os.path.getsize(path) < _SMALL_BYTES
        return os.path.isfile(path) if problem == "folder" else problem == "not_executable" and os.access(path, os.X_OK)
    except (OSError, ValueError):
        return False


def contradicts_fix(subject: Subject, text: str, checkout: str) -> bool:
    """Tell whether the path that was found in place of a missing one has gone too."""
    if subject["problem"] != "missing" or " " in text or not is_inside(text):
        return False
    return not os.path.exists(os.path.join(checkout, text)) and _has_other_files(os.path.dirname(text), checkout)


def _has_other_files(folder: str, checkout: str) -> bool:
    """Tell whether a folder below the top is there. The top itself may be any folder that a history was imported in."""
    return bool(folder) and os.path.isdir(os.path.join(checkout, folder))


def _defines_script(subject: Subject, checkout: str) -> bool:
    file = _SCRIPT_FILES.get(subject["owner"].partition(" ")[0])
    if not file or not os.path.isfile(path := os.path.join(checkout, file)):
        return False
    text, name = read_text(path), re.escape(subject["word"])
    if file == "Makefile":
        return bool(re.search(rf"(?m)^{name}\s*:(?!=)", text))
    scripts = re.search(r'(?s)"scripts"\s*:\s*\{(.*?)\n\s*\}|"scripts"\s*:\s*\{(.*)', text)
    return bool(scripts and re.search(rf'"{name}"\s*:', scripts[0]))
