"""Tells the mistakes and the fixes that hold on one machine only. Other hosts' events neither teach nor end them."""

import re
from functools import lru_cache

from ekglog.advice.lessons.problems import PATH_PROBLEMS, WORD_PROBLEMS, Problem, Subject
from ekglog.core.events import RELAYED_USER
from ekglog.parse import machines
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.signatures import sign

# These come of what is installed, and of which shell runs the command.
_OWN_PROBLEMS = (Problem.NO_PROGRAM, Problem.NO_INNER_PROGRAM, Problem.NO_MODULE, Problem.UNQUOTED)
_OWN_SURROUNDINGS = (Problem.NO_TOOL, Problem.SANDBOX, Problem.UNAVAILABLE)
# The shell, a system tool or the signing key of one machine.
_OWN_ERROR = r"^(?:\S*sh|\(eval\)|sed):|&&|(?i:\bsign(?:ing)?\b)"
_INSTALLED = r"(?:^|/)(?:\.?venv[\w.-]*|\.?env/(?:bin|Scripts)|\.tox|node_modules)(?:/|$)"


def is_one_machines(subject: Subject, error: str) -> bool:
    """Tell whether the mistake, with this line of its error, may be no mistake on another machine."""
    problem, name, owner = subject["problem"], subject["name"], subject["owner"]
    if problem in (*_OWN_PROBLEMS, *_OWN_SURROUNDINGS) or RELAYED_USER in name:
        return True
    if problem in PATH_PROBLEMS:
        return not is_inside(name) or (problem == Problem.MISSING and bool(re.search(_INSTALLED, name)))
    if problem in WORD_PROBLEMS:
        return machines.is_one_machines("usage", error, owner.split())
    return (
        Problem(problem).kind in ("step", "environment", "path")
        and problem != Problem.MOVED_SHELL
        and _is_own_error(error)
    )


@lru_cache(maxsize=1024)
def _is_own_error(error: str) -> bool:
    return bool(re.search(_OWN_ERROR, error)) or machines.is_one_machines(sign(error).category, error)
