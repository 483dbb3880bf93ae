"""Tells whether a step runs its command in a container or on another host."""

import re
from typing import NamedTuple

from ekglog.advice.lessons.matching import command_name
from ekglog.parse.calls import programs
from ekglog.parse.calls.shell import Words

_ENGINES = ("docker", "podman", "nerdctl", "docker-compose", "podman-compose", "kubectl", "oc")
_ENGINE_SWITCH = (
    r"-[diTtqP]+|--(?:rm|detach|interactive|tty|stdin|no-[\w-]+|privileged|init|build|service-ports|read-only|quiet"
    r"|remove-orphans|use-aliases)"
)
_SSH_SWITCH = r"-[46AaCfGgKkMNnqsTtVvXxYy]+|-\w.+"


class Remote(NamedTuple):
    # The words that lead to the place, without options, such as `docker compose exec api`.
    place: str
    # The index of the first word of the command that runs there.
    start: int


def remote_of(words: Words) -> Remote | None:
    own = programs.launched(words)
    skipped = len(words) - len(own)
    if own[0] == "ssh":
        name, at, switch = "ssh", 1, _SSH_SWITCH
    elif own[0] in _ENGINES and (verb := next((word for word in own if word in ("exec", "run")), "")):
        at, switch = own.index(verb) + 1, _ENGINE_SWITCH
        lead = command_name(own[:at]).split()
        if not set(lead[1:]) <= {"compose", "container", verb}:
            return None
        name = " ".join(dict.fromkeys((*lead, verb)))
    else:
        return None
    at = _after_options(own, at, switch)
    if at >= len(own):
        return None
    return Remote(f"{name} {own[at][:60]}", skipped + _after_options(own, at + 1, switch))


def _after_options(words: Words, at: int, switch: str) -> int:
    """Return the index of the next word that is neither an option nor its value. A `switch` takes no value."""
    while at < len(words) and words[at].startswith("-"):
        if words[at] == "--":
            return at + 1
        at += 1 if "=" in words[at] or re.fullmatch(switch, words[at]) else 2
    return at
