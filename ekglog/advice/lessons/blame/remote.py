"""Blames what is lacking in a container or on another host. The subject names the place, as the checkout is not it."""

import re

from ekglog.advice.lessons.blame.commands import missing_programs
from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.blame.paths import MISSING
from ekglog.advice.lessons.blame.places import remote_of
from ekglog.advice.lessons.matching import programs_of
from ekglog.advice.lessons.subjects import Blame, blame


def blame_remote(failure: Failure) -> list[Blame]:
    """Blame a program or a path that the command gives to another place, and that is not there."""
    for step in reversed(failure.call.steps):
        if not (remote := remote_of(step.words)):
            continue
        inner = " ".join(step.words[remote.start :]).split()
        local = {word for other in failure.call.steps if not remote_of(other.words) for word in other.words}
        for name, line in missing_programs(failure):
            if name in inner:
                # A name that is used on both sides may be lacking on either.
                is_clear = name not in programs_of(failure.call) or "exec" in line
                error = failure.shown(line[line.rfind('exec: "') :] if 'exec: "' in line else line)
                return [blame("no_remote_program", name, error, owner=remote.place, word=name)] if is_clear else []
        for found in failure.lines_with(MISSING):
            named = re.split(r"[\s'\"`‘’]+|:(?=\s|$)", found.string)[1:]
            for path in inner:
                if path in named and path not in local and re.search(r"\w[./]|[./]\w", path):
                    error, path = failure.shown(found.string), failure.shown(path)
                    return [blame("remote_missing", path, error, owner=remote.place, word=path)]
    return []
