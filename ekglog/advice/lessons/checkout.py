"""Holds a lesson against the files that are there now. A checkout that is absent or empty says nothing."""

import os

from ekglog.advice.lessons.contrast.definitions import script_body
from ekglog.advice.lessons.problems import PATH_PROBLEMS, Cause, Problem
from ekglog.parse.calls.paths import is_inside

# No client refuses to read a file of this size. An empty one may only be a placeholder.
_SMALL_BYTES = 20_000


def contradicts_subject(cause: Cause, checkout: str) -> bool:
    """Tell whether the checkout shows the lesson to be untrue."""
    problem, name = cause.problem, cause.name
    try:
        if problem == Problem.NO_SUBCOMMAND:
            return script_body(cause.owner.partition(" ")[0], cause.word, checkout) is not None
        if problem not in PATH_PROBLEMS or not is_inside(name):
            return False
        path = os.path.join(checkout, name)
        if problem == Problem.MISSING:
            return os.path.exists(path)
        if not os.path.exists(path):
            return problem in (Problem.FOLDER, Problem.TOO_BIG) and _has_other_files(os.path.dirname(name), checkout)
        if problem == Problem.TOO_BIG:
            return 0 < os.path.getsize(path) < _SMALL_BYTES
        if problem == Problem.FOLDER:
            return os.path.isfile(path)
        return problem == Problem.NOT_EXECUTABLE and os.access(path, os.X_OK)
    except (OSError, ValueError):
        return False


def contradicts_fix(cause: Cause, text: str, checkout: str) -> bool:
    """Tell whether the path that was found in place of a missing one has gone too."""
    if cause.problem != Problem.MISSING or not text or " " in text or not is_inside(text):
        return False
    return not os.path.exists(os.path.join(checkout, text)) and _has_other_files(os.path.dirname(text), checkout)


def _has_other_files(folder: str, checkout: str) -> bool:
    """Tell whether a folder below the top is there. The top itself may be any folder that a history was imported in."""
    return bool(folder) and os.path.isdir(os.path.join(checkout, folder))
