"""Tells the mistakes and the fixes that hold on one machine only. Other hosts' events neither teach nor end them."""

import re
from functools import lru_cache

from ekglog.advice.lessons.subjects import PATH_PROBLEMS, WORD_PROBLEMS, Subject
from ekglog.core.events import RELAYED_CHECKOUT, RELAYED_USER
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.machines import OWN_CATEGORIES, names_loopback
from ekglog.parse.signatures import sign

# These come of what is installed, and of which shell runs the command.
_OWN_PROBLEMS = (
    *("no_program", "no_inner_program", "no_module", "inactive_venv", "no_tool", "signing", "sandbox"),
    *("bsd_sed", "unquoted_glob", "reserved_variable", "no_joiner"),
)
# With these, only the error's text tells what is at fault.
_UNSPECIFIC = ("task_error", "task_outcome", "red_check", "failing_command", "failing_tool", "bad_url")
# The options of these differ between GNU, BSD and BusyBox.
_UTILITY_TEXT = """
awk base64 basename cat chmod chown cp cut date dd df diff du echo env find free grep egrep head hostname install ln ls
md5sum mkdir mktemp mv nc netstat paste ping ps readlink realpath rm sed seq sleep sort split stat tail tar tee time
timeout top touch tr uname uniq wc which xargs
"""
_UTILITIES = frozenset(_UTILITY_TEXT.split())
# A subcommand that these lack is often a plug-in that is not installed.
_WITH_PLUG_INS = ("cargo", "docker", "dotnet", "gh", "git", "helm", "kubectl")
_INSTALLED = r"(?:^|/)(?:\.?venv[\w.-]*|\.?env/(?:bin|Scripts)|\.tox|node_modules)(?:/|$)"
_NOT_INSTALLED = (
    r"(?i)command not found|: not found$|is not recognized as|executable (?:file )?not found"
    r"|not (?:found )?[io]n \W?PATH|spawn \S+ ENOENT|no module named|cannot find (?:module|package) '[^./]"
    r"|(?:is|are) not installed|externally.managed.environment|shared librar|bad interpreter"
)
_OUTSIDE = (
    r"(?<![\w./~-])(?:~/|\$HOME/|[A-Za-z]:\\"
    r"|/(?:Applications|Library|Users|Volumes|etc|home|mnt|nix|opt|root|snap|usr|var)/)"
)
# An error may open with the path of the program that reports it.
_REPORTER = r"^\S*/bin/[\w.-]+: "


def is_one_machines(subject: Subject, error: str) -> bool:
    """Tell whether the mistake, with this line of its error, may be no mistake on another machine."""
    problem, name, owner = subject["problem"], subject["name"], subject["owner"]
    if problem in _OWN_PROBLEMS or RELAYED_USER in name:
        return True
    if problem in PATH_PROBLEMS:
        return not is_inside(name) or (problem == "missing" and bool(re.search(_INSTALLED, name)))
    if problem in WORD_PROBLEMS:
        return owner.partition(" ")[0] in _UTILITIES or (problem == "no_subcommand" and owner in _WITH_PLUG_INS)
    return problem in _UNSPECIFIC and _is_own_error(error)


@lru_cache(maxsize=1024)
def _is_own_error(error: str) -> bool:
    category = sign(error).category
    if category in OWN_CATEGORIES or re.search(_NOT_INSTALLED, error):
        return True
    if category in ("not_found", "permission", "conflict"):
        return names_own_place(re.sub(_REPORTER, "", error)) or names_loopback(error)
    return False


def names_own_place(text: str) -> bool:
    """Tell whether the text holds a path outside the checkout, or something that was masked before it travelled."""
    return RELAYED_USER in text or RELAYED_CHECKOUT in text or bool(re.search(_OUTSIDE, text))
