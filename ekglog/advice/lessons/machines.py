"""Tells the mistakes and the fixes that hold on one machine only. Other hosts' events neither teach nor end them."""

import re
from functools import lru_cache

from ekglog.advice.lessons.subjects import PATH_PROBLEMS, WORD_PROBLEMS, Subject
from ekglog.core.events import RELAYED_USER
from ekglog.parse import machines
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.signatures import sign

# These come of what is installed, and of which shell runs the command.
_OWN_PROBLEMS = (
    *("no_program", "no_inner_program", "no_module", "inactive_venv", "no_tool", "signing", "sandbox"),
    *("bsd_sed", "unquoted_glob", "reserved_variable", "no_joiner"),
)
# With these, only the error's text tells what is at fault.
_UNSPECIFIC = ("task_error", "task_outcome", "red_check", "failing_command", "failing_tool", "bad_url")
_INSTALLED = r"(?:^|/)(?:\.?venv[\w.-]*|\.?env/(?:bin|Scripts)|\.tox|node_modules)(?:/|$)"


def is_one_machines(subject: Subject, error: str) -> bool:
    """Tell whether the mistake, with this line of its error, may be no mistake on another machine."""
    problem, name, owner = subject["problem"], subject["name"], subject["owner"]
    if problem in _OWN_PROBLEMS or RELAYED_USER in name:
        return True
    if problem in PATH_PROBLEMS:
        return not is_inside(name) or (problem == "missing" and bool(re.search(_INSTALLED, name)))
    if problem in WORD_PROBLEMS:
        return machines.is_one_machines("usage", error, owner.split())
    return problem in _UNSPECIFIC and _is_own_error(error)


@lru_cache(maxsize=1024)
def _is_own_error(error: str) -> bool:
    return machines.is_one_machines(sign(error).category, error)
