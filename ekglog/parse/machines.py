"""Tells the errors that are one machine's own, and so say nothing of how the same call would fare on another."""

import re
from collections.abc import Sequence

from ekglog.core.events import RELAYED_CHECKOUT, RELAYED_USER
from ekglog.core.kinds import Category
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import RED_CHECKS, PreparedEvent

# Each host has its own keys, credit, connection and disk.
_OWN_CATEGORIES = (Category.AUTH, Category.QUOTA, Category.NETWORK, Category.RESOURCE)
_ABOUT_A_PLACE = (Category.NOT_FOUND, Category.PERMISSION, Category.CONFLICT)
_LOOPBACK = r"(?i)\blocalhost\b|\b127\.0\.0\.1\b|\b0\.0\.0\.0:|\[::1\]"
_LOCAL_PROVIDER = r"(?i)ollama(?!.?cloud)|lm.?studio|llama.?(?:cpp|file)|(?<![a-z])(?:local(?:ai)?|mlx)(?![a-z])"
# The options of these differ between GNU, BSD and BusyBox.
_UTILITY_TEXT = """
awk base64 basename cat chmod chown cp cut date dd df diff du echo env find free grep egrep head hostname install ln ls
md5sum mkdir mktemp mv nc netstat paste ping ps readlink realpath rm sed seq sleep sort split stat tail tar tee time
timeout top touch tr uname uniq wc which xargs
"""
_UTILITIES = frozenset(_UTILITY_TEXT.split())
# A subcommand that these lack is often a plug-in that is not installed.
_WITH_PLUG_INS = ("cargo", "docker", "dotnet", "gh", "git", "helm", "kubectl")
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
_NO_SUBCOMMAND = (
    r"""(?i)is not an? \w+ command|no such (?:sub)?command|unknown command(?!.* for "\w+ )|specified command"""
)


def is_one_machines(category: str, error: str, command: Sequence[str] = ()) -> bool:
    """Tell whether an error may be none on another machine. `command` is the words of the step that failed."""
    if category in _OWN_CATEGORIES or re.search(_NOT_INSTALLED, error):
        return True
    if category in RED_CHECKS:
        return False
    program = command[0] if command else ""
    return (
        names_loopback(error)
        or (category in _ABOUT_A_PLACE and names_own_place(re.sub(_REPORTER, "", error)))
        or (category == Category.USAGE and program in _UTILITIES)
        or (program in _WITH_PLUG_INS and bool(re.search(_NO_SUBCOMMAND, error)))
    )


def is_senders_trouble(event: PreparedEvent) -> bool:
    """Ask `is_one_machines` about a relayed event's error."""
    steps = main_steps(event.culprit.steps)
    return is_one_machines(event.signature.category, event.signature.text, steps[-1].words if steps else ())


def names_loopback(text: str) -> bool:
    return bool(re.search(_LOOPBACK, text))


def names_own_place(text: str) -> bool:
    """Tell whether the text holds a path outside the checkout, or something that was masked before it travelled."""
    return RELAYED_USER in text or RELAYED_CHECKOUT in text or bool(re.search(_OUTSIDE, text))


def is_local_provider(name: str) -> bool:
    """Tell whether the name is that of a model server that each host runs for itself."""
    return bool(re.search(_LOCAL_PROVIDER, name)) or names_loopback(name)
