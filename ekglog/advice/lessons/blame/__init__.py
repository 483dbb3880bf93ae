"""Finds what a call got wrong.

The rules key on the call, not on the message: a word is blamed only if the error names it and the call holds it.
"""

import re
from collections.abc import Callable, Iterable

from ekglog.advice.lessons.arguments import without_personal
from ekglog.advice.lessons.blame.commands import (
    blame_inner_program,
    blame_name,
    blame_program,
    blame_revision,
    blame_word,
)
from ekglog.advice.lessons.blame.environment import blame_environment, blame_import, blame_shell
from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.blame.guards import blame_guard
from ekglog.advice.lessons.blame.own_tools import blame_own_tool
from ekglog.advice.lessons.blame.paths import blame_operand, blame_path_argument
from ekglog.advice.lessons.blame.remote import blame_remote
from ekglog.advice.lessons.blame.tools import blame_argument, blame_etiquette, blame_url
from ekglog.advice.lessons.matching import command_name
from ekglog.advice.lessons.subjects import Blame, blame
from ekglog.core.text import one_line
from ekglog.parse.calls import programs
from ekglog.parse.calls.formatters import checks_format
from ekglog.parse.calls.outcome import NO_TEXT, is_polling, verbs_of
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import ENVIRONMENTAL, PreparedEvent
from ekglog.parse.signatures import family_of
from ekglog.parse.signatures.regexes import holds
from ekglog.state.trackers.outages import is_outage_like

_COMMAND_RULES = (
    blame_guard,
    blame_shell,
    blame_remote,
    blame_program,
    blame_environment,
    blame_word,
    blame_revision,
    blame_operand,
    blame_import,
    blame_name,
    blame_inner_program,
)
_HIDDEN_RULES = (blame_word, blame_operand)
_ANY_TOOL_RULES = (blame_guard, blame_etiquette, blame_path_argument, blame_url)
_TOOL_RULES = (*_ANY_TOOL_RULES, blame_argument)
# A provider's outage teaches nothing; a request that it always refuses does.
_MODEL_MISTAKES = ("context_overflow", "bad_request", "model_not_found")
# These pass by themselves, or belong to the work in hand.
_PASSING = ("rate_limit", "overloaded", "timeout", "server_error", "network", "conflict", "exception")
_BY_A_PERSON = (
    "user doesn't want",
    "user rejected",
    "user denied",
    "by user",
    "by the user",
    "sibling tool call",
    "has been denied",
    "requires approval",
)
_DECLINED = (
    r"(?i)\buser (?:has )?(?:did not|didn't|does not) (?:allow|approve|confirm|want)"
    r"|\buser (?:has )?(?:declined|cancell?ed|refused|aborted|rejected|denied)\b|^\[Operation Cancell?ed\]"
)
# The command found its work already done, or none to do.
_NOTHING_TO_DO = (
    r"(?im)^(?:nothing to commit|no local changes to save|no stash entries found|already up.to.date"
    r"|everything up-to-date|a pull request for branch .* already exists)"
)


def blame_event(event: PreparedEvent) -> list[Blame]:
    """Return what a failed event, or a passing command that complained, got wrong. The main subject comes first."""
    signature = event.signature
    if event.kind == "llm" and signature.category not in _MODEL_MISTAKES:
        return []
    failure = Failure(event)
    if failure.is_hidden:
        return _first_blamed(failure, _HIDDEN_RULES)
    if signature.text.endswith(NO_TEXT) and event.call.kind == "other":
        # A tool's failures with no text may have nothing in common, so one's fix says nothing of the next.
        return []
    if signature.category != "edit_mismatch" and holds(signature.text.lower(), _BY_A_PERSON):
        return []
    if event.kind == "tool" and _is_declined(failure):
        return []
    if event.kind != "tool":
        error = failure.headline()
        problem = "task_error" if signature.category in (*ENVIRONMENTAL, *_MODEL_MISTAKES) else "task_outcome"
        return [blame(problem, error, error, key=signature.id, needs_fix=event.is_red_check or NO_TEXT in error)]
    if event.call.kind == "other":
        found = _first_blamed(failure, _ANY_TOOL_RULES) or blame_own_tool(failure)
        return [_blame_call(failure)] if found is None else found
    rules = _COMMAND_RULES if event.call.kind == "shell" or event.call.steps else _TOOL_RULES
    if blamed := _first_blamed(failure, rules):
        return blamed
    is_idle = event.call.steps and re.search(_NOTHING_TO_DO, "\n".join(failure.lines[-2:]))
    return [] if is_idle else [_blame_call(failure)]


def _first_blamed(failure: Failure, rules: Iterable[Callable[[Failure], list[Blame]]]) -> list[Blame]:
    for rule in rules:
        if blamed := rule(failure):
            return blamed
    return []


def _is_declined(failure: Failure) -> bool:
    first = "".join(failure.lines[:1])
    may_be = "user" in first.casefold() or "cancel" in first.casefold()
    return may_be and not failure.is_red_check and bool(re.search(_DECLINED, first))


def _blame_call(failure: Failure) -> Blame:
    """Blame the call as a whole, for an error that names no part of it."""
    event, error = failure.event, failure.headline()
    signature, culprit = event.signature, event.culprit
    # A command that reports on something else, such as CI, fails when that does.
    is_report = signature.category == "unknown" and is_polling(verbs_of(culprit))
    # A path that could not be blamed, such as a temporary one, is no fault of the tool that looked for it.
    is_lookup = signature.category == "not_found" and culprit.kind in ("read", "search", "edit", "inspect")
    is_vague = is_lookup or NO_TEXT in signature.text or signature.category in _PASSING or is_report
    # An outage gets a cooldown, which ends. A lesson would outlast it.
    is_vague = is_vague or ((not culprit.steps or bool(event.service)) and is_outage_like(event))
    if not culprit.steps:
        key = f"{culprit.tool} {signature.id}"
        return blame(
            "failing_tool",
            culprit.tool,
            without_personal(error, failure.args) if culprit.kind == "other" else error,
            owner=culprit.tool,
            key=key,
            needs_fix=is_vague or culprit.kind in ("shell", "code"),
        )
    words = programs.launched(main_steps(list(culprit.steps))[-1].words)
    name = failure.remote.place if failure.remote else command_name(words)
    if failure.is_red_check and checks_format(words):
        # Whatever differs, one fix serves.
        return blame("red_check", one_line(" ".join(words), 80), error, owner=name, key=name, needs_fix=True)
    if failure.is_red_check:
        key = f"{name} {family_of(signature.text)[0]}"
        return blame("red_check", name, error, owner=name, key=key, needs_fix=True)
    # One cause, such as a stale lock file, fails all of a program's subcommands alike.
    key = f"{name if signature.category == 'timeout' or failure.remote else words[0]} {signature.id}"
    return blame("failing_command", name, error, owner=name, key=key, needs_fix=is_vague)
