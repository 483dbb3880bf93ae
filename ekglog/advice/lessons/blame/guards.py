"""Blames the part of a call that one of the project's own hooks has refused."""

import posixpath
import re

from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.matching import command_name, path_argument, programs_of
from ekglog.advice.lessons.subjects import NO_REASON, Blame, blame
from ekglog.parse.calls import programs
from ekglog.parse.calls.outcome import hook_refusal
from ekglog.parse.calls.shell import Words, main_steps

# What a hook recommends is not what it refused.
_ADVICE = r"(?i)(?<!not )(?<!n't )(?<!never )\b(?:use|try|run|prefer) .*?(?=[,;]|\. |\b(?:instead|not|rather|over)\b|$)"


def blame_guard(failure: Failure) -> list[Blame]:
    if (said := hook_refusal(failure.text)) is None:
        return []
    reason = failure.shown(said.partition("\n")[0]) or NO_REASON
    owner, word = _refused_part(failure, "" if reason == NO_REASON else re.sub(_ADVICE, "", reason))
    word = failure.shown(word)
    name = f"{owner} {word}".strip()
    return [blame("client_hook", name, reason, owner=owner, word=word, key=f"{name} {failure.event.signature.id}")]


def _refused_part(failure: Failure, reason: str) -> tuple[str, str]:
    """Return the command or the tool that was refused, and its argument if the refusal is about one."""
    call, named = failure.call, set(re.findall(r"[\w./-]*\w", reason))
    if not call.steps:
        path = path_argument(call, failure.args, failure.event.base_folder)
        return call.tool, path if _is_named(path, named) else ""
    steps = [programs.launched(step.words) for step in reversed(main_steps(list(call.steps)))]
    program = next((each for each in reversed(programs_of(call)) if each in named - programs.SET_UP), "")
    for words in steps:
        owner = command_name(words)
        if program not in ("", words[0]):
            continue
        echoed = call.command in reason and len(words) > 3
        if not echoed and (word := next((each for each in _arguments(words) if _is_named(each, named)), "")):
            return owner, word
        if program and " ".join(owner.split()[:2]) in reason:
            return owner, ""
    if program:
        return program, ""
    words = programs.launched(main_steps(list(failure.event.culprit.steps))[-1].words)
    files = [each for each in _arguments(words) if re.fullmatch(r"[\w~/.-]*[./][\w.-]+", each)]
    # A hook that has no word against the reader itself objects to what was read.
    is_about_file = words[0] in programs.READERS and not re.search(
        r"(?i)\btool\b", failure.text[:400].partition("]")[2]
    )
    return command_name(words), files[-1] if files and is_about_file else ""


def _arguments(words: Words) -> list[str]:
    own = command_name(words).split()
    return [word for word in words[1:20] if word not in own]


def _is_named(word: str, named: set[str]) -> bool:
    if word.startswith("-"):
        return word in named or (word.startswith("--") and word[2:] in map(str.lower, named))
    return len(word) > 2 and (word in named or posixpath.basename(word) in named)
