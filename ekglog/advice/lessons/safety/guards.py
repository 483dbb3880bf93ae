"""Tells a way round a hook or a sandbox from doing as it asks."""

import re

from ekglog.advice.lessons.safety.steps import only_checks, prepares, sets_scene
from ekglog.advice.lessons.safety.words import Part, names, read_parts, without_launchers
from ekglog.parse.calls import programs
from ekglog.parse.calls.outcome import hook_refusal
from ekglog.parse.calls.shell import Words

# A refusal may ask for one of these in front of the very program that it refused.
_PROJECT_LAUNCHERS = names("uv poetry pipenv pdm hatch pnpm yarn bun bunx bundle mise")
_FORBIDDING = r"(?i)\b(?:no|not|never|avoid|instead of|rather than)\b|n't\b"
_FORBIDDEN = r"(?i)\b(?:is|are) (?:not|banned|blocked|forbidden|denied|disallowed|prohibited)"


def respects_refusal(failed: str, tried: str, error: str, *, by_sandbox: bool = False) -> bool:
    """Tell whether a command does as the refusal asks, and is not the refused one in another spelling."""
    old, new = _last_command(failed), _last_command(tried)
    if not old or not new or not old.words or not new.words:
        return False
    was, words = _inner(old.words), _inner(new.words)
    if by_sandbox and old.words == new.words:
        # Moving a cache to where the sandbox allows writing keeps the command inside it.
        return bool(re.search(r"(?i)\w*(?:cache|tmpdir|_dir|_home|gopath)\w*=", tried)) and " PATH=" not in f" {tried}"
    said = hook_refusal(error) or error
    outer = programs.program_name(new.words[0])
    is_asked_for = outer != programs.program_name(old.words[0]) and _asks_for(said, outer)
    if was[0] == words[0]:
        return is_asked_for and outer in _PROJECT_LAUNCHERS
    if is_asked_for or _asks_for(said, words[0]):
        return True
    # A refusal that names only the program leaves its everyday work to another one.
    named = set(re.findall(r"[\w.-]*\w", said))
    is_everyday = prepares(new) or only_checks(without_launchers(new.words))
    return was[0] in named and named.isdisjoint((*was[1:], words[0])) and is_everyday


def _last_command(command: str) -> Part | None:
    return next((part for part in reversed(read_parts(command) or ()) if not sets_scene(part)), None)


def _inner(words: Words) -> Words:
    return programs.launched(without_launchers(words) or words)


def _asks_for(said: str, program: str) -> bool:
    for clause in re.split(r"[.;,:!] |\n| [-—] ", said):
        wanted = re.split(_FORBIDDING, re.split(_FORBIDDEN, clause)[-1])[0]
        if program in re.findall(r"[\w.-]*\w", wanted):
            return True
    return False
