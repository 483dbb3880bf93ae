"""Watches what a task does after a failed call, and learns the edit that got past it.

A later call is either the failed one corrected, or the same call again after steps that may have helped.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ekglog.advice.lessons.causes.failure import Failure
from ekglog.advice.lessons.contrast.corrections import corrections, query_in
from ekglog.advice.lessons.contrast.steps import is_harmless_step, is_inert
from ekglog.advice.lessons.fixes import Tried
from ekglog.advice.lessons.forms import forms_of, operands_of, pieces, programs_in, short_arguments
from ekglog.advice.lessons.problems import DEFINITE, REFUSALS, TRANSIENT, Cause, Problem
from ekglog.advice.lessons.rows import Change, Edit, OpenFailure
from ekglog.core.text import clip, plain_line
from ekglog.core.times import HOUR
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import describe
from ekglog.parse.calls.formatters import formats
from ekglog.parse.calls.outcome import proves_itself
from ekglog.parse.calls.remedies import changing_steps, edits_files, is_bookkeeping, may_change_things
from ekglog.parse.calls.shell import Step, split_steps
from ekglog.parse.prepared import PreparedEvent

_PATIENCE = 2 * HOUR
_CALLS_FOR_FIRST = 15
_CALLS_FOR_CORRECTION = 6
_MOST_STEPS = 3
# This stands for a step that may have changed anything, and that cannot be put into words.
_UNKNOWN = ""


class Outcome(NamedTuple):
    """How a task got on with a failure. With nothing `tried`, the same call was simply made again."""

    failure: OpenFailure
    tried: list[Tried]
    worked: bool


def opened(failure: Failure, cause: Cause, path: str) -> OpenFailure:
    """Start to follow a failure. `path` is the one that was asked for, where a folder above it has the blame."""
    event, call = failure.event, failure.call
    users = {each.program for each in operands_of(call, failure.checkout) if each.path == path}
    word = cause.word or cause.name
    holders = (
        form
        for form in failure.forms
        if word in (*programs_in(form), *pieces(form.step.words), form.name) or form.program in users
    )
    form = next(holders, failure.culprit)
    return OpenFailure(
        cause=cause,
        error=clip(failure.text, 1200),
        category=event.signature.category,
        is_about_code=failure.is_about_code and cause.problem == Problem.RED_CHECK,
        at=event.at,
        batch=event.batch,
        tool=call.tool,
        command=call.command or (call.target if call.kind == "shell" else ""),
        step=failure.forms.index(form) if form else 0,
        target=query_in(failure.args) if cause.problem == Problem.UNKNOWN_WORD else call.target,
        arguments={} if call.steps else short_arguments(failure.args),
        path=path,
    )


def follow(pending: list[OpenFailure], event: PreparedEvent, found: Cause | None) -> Iterator[Outcome]:
    """Weigh a call and its own cause, if any, against the open failures. Those that it settles leave the list."""
    # In the same batch, the agent had not seen the error when it made this call.
    for failure in [each for each in pending if event.batch is None or event.batch != each.batch]:
        failure.calls += 1
        if failure.calls > _CALLS_FOR_FIRST or abs(event.at - failure.at) > _PATIENCE:
            pending.remove(failure)
        elif (tried := _what_was_tried(failure, event)) is not None:
            worked = _has_worked(failure, event, found)
            if worked or failure.cause.problem != Problem.MISSING:
                pending.remove(failure)
            if worked is not None:
                yield Outcome(failure, tried, worked)


def _what_was_tried(failure: OpenFailure, event: PreparedEvent) -> list[Tried] | None:
    """Return how the call differs from the failed one, or None if it is about something else."""
    call, checkout = event.call, event.base_folder
    failed = describe(failure.tool, {"command": failure.command} if failure.command else None, "")
    step = failed.steps[min(failure.step, len(failed.steps) - 1)] if failed.steps else None
    failure.step = failed.steps.index(step) if step else 0
    again = next((each for each in call.steps if step and each.words == step.words), None)
    changing = [each for each in changing_steps(call) if all(each.words != own.words for own in failed.steps)]
    before_again = (each for each in changing if again in call.steps[call.steps.index(each) :])
    leading = [each for each in before_again if each.words[0] not in programs.SET_UP]
    is_untouched = not failure.steps and (not failure.edited or failure.cause.problem in DEFINITE)
    is_repair = failure.is_about_code and not again and bool(changing)
    may_correct = is_untouched and not leading and not is_repair and failure.calls <= _CALLS_FOR_CORRECTION
    if may_correct and (tried := corrections(failure, failed, event)):
        return tried
    if again and step:
        was, now = forms_of(failed, checkout)[failure.step], forms_of(call, checkout)[call.steps.index(again)]
        failure.edited |= bool(leading) and edits_files(call)
        _note_steps(failure, leading)
        # Run from elsewhere or with other variables, its passing says nothing of the steps.
        is_alike = (was.variables, was.setup) == (now.variables, now.setup) and now.folder in (was.folder, "")
        return _steps_tried(failure) if is_alike else [] if failure.edited else None
    is_same_tool = not step and not call.steps and call.tool == failure.tool and call.target == failure.target
    if is_same_tool and short_arguments(event.written.get("args", {})) == failure.arguments:
        return _steps_tried(failure)
    _note_call(failure, event, changing)
    return None


def _note_call(failure: OpenFailure, event: PreparedEvent, changing: list[Step]) -> None:
    call = event.call
    if event.status == "error":
        failure.edited |= len(call.steps) > 1 and edits_files(call)
        return
    # What a subagent did to help is not known here, so its name would be no advice.
    is_subagent = call.tool.lower() in ("task", "skill") or "agent" in call.tool.lower()
    failure.edited |= edits_files(call) or is_subagent
    _note_steps(failure, [step for step in changing if step.words[0] != "cd"])
    if not call.steps and call.kind in ("shell", "code"):
        failure.steps.append(_UNKNOWN)
    elif call.kind == "other" and call.tool != failure.tool and not is_subagent:
        may_help = may_change_things(call) or call.tool.rpartition("__")[2] in failure.error
        failure.steps += [call.tool] * may_help


def _note_steps(failure: OpenFailure, steps: list[Step]) -> None:
    for step in steps:
        is_paperwork = step.words[0] == "gh" or step.words[:2] in (("git", "commit"), ("git", "push"), ("git", "tag"))
        is_staging = step.words[:2] == ("git", "add") and "git commit" not in failure.command
        is_listing = step.words[-1].lstrip("-") in ("tasks", "list", "help", "T")
        text = plain_line(" ".join(step.raw))
        if not (is_paperwork or is_staging or is_listing) and text not in failure.steps:
            failure.steps = [*failure.steps, text][-_MOST_STEPS - 1 :]


def _steps_tried(failure: OpenFailure) -> list[Tried]:
    steps, error, problem = list(dict.fromkeys(failure.steps)), failure.error, failure.cause.problem
    named = [step for step in steps if " " in step and step in error]
    is_outside_code = problem in DEFINITE or problem == Problem.UNAVAILABLE
    # Where the code was edited too, the edit is the likelier cause, unless the error was not about the code.
    is_edit = failure.edited and not is_outside_code
    is_local = problem == Problem.UNAVAILABLE or "refused" in error
    is_passing = (failure.category in TRANSIENT and not is_local) or "CONFLICT" in error
    if (not named and (len(steps) > _MOST_STEPS or is_edit or is_passing)) or problem == Problem.ETIQUETTE:
        return []
    steps = named or steps
    # A step that is not plainly harmless may be what really helped.
    doubtful = {step for step in steps if not is_harmless_step(step, "") and not is_inert(step)}
    tried = []
    for position, step in enumerate(steps):
        own = [programs.launched(each.words) for each in split_steps(step)][:1]
        if own and not (failure.category == "test_failure" and not named and formats(own[0])):
            key = " ".join(own[0][:2] if own[0][0] == "git" else (word for word in own[0] if word[:1] != "-"))
            # An agent retries once it has done what it thinks will help, so the last step is the likeliest.
            share = (1 + position / 10) / len(steps)
            # A step may have got round whatever refused the call, but a git hook checks all that is staged.
            is_allowed = problem not in REFUSALS or (problem, key) == (Problem.GIT_HOOK, "git add")
            harmless = is_allowed and _is_harmless(step, failure) and doubtful <= {step}
            tried.append(Tried(Edit(Change.FIRST, "", "", key), step, harmless, bool(named), share))
    return tried


def _is_harmless(step: str, failure: OpenFailure) -> bool:
    is_lookup = " " not in step and not failure.command and is_bookkeeping(step)
    return is_lookup or is_harmless_step(step)


def _has_worked(failure: OpenFailure, event: PreparedEvent, found: Cause | None) -> bool | None:
    """Tell whether the call got past the error, or None if that cannot be told."""
    if found and found.id == failure.cause.id:
        return False
    if event.status == "error":
        # A command that now runs and finds faults in the code has got past an error that kept it from starting.
        has_run = found and found.problem == Problem.RED_CHECK and event.signature.category == "test_failure"
        return True if has_run and failure.cause.problem != Problem.RED_CHECK else None
    is_unseen = not event.log and any(step.is_filter for step in event.call.steps) and event.call.kind == "check"
    has_passed = event.status == "success" and proves_itself(event.call, event.exit_code)
    return True if has_passed and not found and not is_unseen else None
