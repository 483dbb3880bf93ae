"""Tells the mistakes and the fixes that hold on one machine only. Other hosts' events neither teach nor end them."""

import re
from functools import lru_cache

from ekglog.advice.lessons.problems import PATH_PROBLEMS, WORD_PROBLEMS, Cause, Problem
from ekglog.core.events import RELAYED_USER
from ekglog.parse import machines
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures import sign

# These come of what is installed, and of which shell runs the command.
_OWN_PROBLEMS = (Problem.NO_PROGRAM, Problem.NO_INNER_PROGRAM, Problem.NO_MODULE, Problem.UNQUOTED)
_OWN_SURROUNDINGS = (Problem.NO_TOOL, Problem.SANDBOX, Problem.UNAVAILABLE)
# The shell, a system tool or the signing key of one machine.
_OWN_ERROR = r"^(?:\S*sh|\(eval\)|sed):|&&|(?i:\bsign(?:ing)?\b)"
_INSTALLED = r"(?:^|/)(?:\.?venv[\w.-]*|\.?env/(?:bin|Scripts)|\.tox|node_modules)(?:/|$)"


def is_foreign(event: PreparedEvent, cause: Cause) -> bool:
    """Tell whether the event is another host's, and so has no say in this mistake."""
    return event.is_relayed and is_one_machines(cause)


def is_one_machines(cause: Cause) -> bool:
    """Tell whether the mistake may be no mistake on another machine."""
    problem, name = cause.problem, cause.name
    if problem in (*_OWN_PROBLEMS, *_OWN_SURROUNDINGS) or RELAYED_USER in name:
        return True
    if problem in PATH_PROBLEMS:
        return not is_inside(name) or (problem == Problem.MISSING and bool(re.search(_INSTALLED, name)))
    if problem in WORD_PROBLEMS:
        return machines.is_one_machines("usage", cause.error, cause.owner.split())
    return problem.kind in ("step", "environment", "path") and problem != Problem.MOVED_SHELL and _is_own(cause.error)


@lru_cache(maxsize=1024)
def _is_own(error: str) -> bool:
    return bool(re.search(_OWN_ERROR, error)) or machines.is_one_machines(sign(error).category, error)
