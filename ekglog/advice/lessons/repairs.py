"""Watches what a task does after a failed call, to learn what fixed it.

`instead`: with nothing changed meanwhile, a corrected call did not hit the error.
`first`: the same call passed, after a step that could have changed something.
"""

from collections.abc import Mapping
from typing import Any

from ekglog.advice.lessons.arguments import names_in
from ekglog.advice.lessons.corrections import find_corrections, is_activation
from ekglog.advice.lessons.fixes import TriedFix, count_trial
from ekglog.advice.lessons.matching import is_about, is_about_step, operands_of, small_arguments, spell, written_form
from ekglog.advice.lessons.rows import BY_KEYWORD, LESSONS, REPAIRS, Action, OpenFailure, file_under
from ekglog.advice.lessons.safety import is_harmless_step, is_inert
from ekglog.advice.lessons.subjects import Blame, Subject
from ekglog.advice.lessons.tracker import is_lesson
from ekglog.core.redact import may_hold_secret, redact
from ekglog.core.text import clip, one_line
from ekglog.core.times import HOUR
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.formatters import formats
from ekglog.parse.calls.outcome import proves_itself
from ekglog.parse.calls.remedies import changing_steps, edits_files, is_bookkeeping, may_change_things
from ekglog.parse.calls.shell import Step, main_steps, split_steps
from ekglog.parse.calls.variants import attempt_of, is_same_operation
from ekglog.parse.machines import names_own_place
from ekglog.parse.prepared import ENVIRONMENTAL, PreparedEvent
from ekglog.state.store.table import Tables
from ekglog.state.trackers.outages import is_outage_like

SAME_FILE = "the same file"
_PATIENCE = 2 * HOUR
_MOST_PENDING = 4
_CALLS_FOR_FIRST = 15
_CALLS_FOR_INSTEAD = 6
_MOST_STEPS = 3
_MOST_SECONDS = 300
_ERROR_CHARS = 1200
# These pass by themselves, whatever was done meanwhile.
_UNFIXABLE = ("rate_limit", "overloaded", "timeout", "server_error")
_LOCAL_SERVICE = ("refused", "localhost", "127.0.0.1", "socket", "daemon")
# This is the key of a step that may have changed anything, and that cannot be put into words.
_UNKNOWN = ""
_PAPERWORK = ("add", "commit", "push", "tag")


def watch(event: PreparedEvent, found: Blame, path: str, tables: Tables) -> None:
    """Start to follow a failure. `path` is the one that was asked for, where a folder above it has the blame."""
    subject = found.subject
    call = (
        event.culprit
        if event.status == "error" and not subject["word"] and subject["problem"] != "no_program"
        else event.call
    )
    step = _failed_step(subject, call, path, event.base_folder)
    category = event.signature.category
    is_outage = call.kind == "other" and category in ("unknown", "exception") and is_outage_like(event)
    attempt = attempt_of(call, "server_error" if is_outage else category)
    written = written_form(call, step, event.base_folder) if step else []
    if step:
        attempt = {
            **attempt,
            "operation": f"run {' '.join(step.words)}"[:300],
            "words": [word[:300] for word in step.words[:40]],
        }
    if subject["problem"] in ("no_joiner", "reserved_variable"):
        written = [word[:200] for each in call.steps for word in (*each.raw, each.joiner) if word][:60]
    failure = OpenFailure(
        lesson=found.id,
        subject=subject,
        error=clip(event.log, _ERROR_CHARS),
        at=event.at,
        batch=event.batch,
        attempt=attempt,
        written=written,
        arguments={} if step else _arguments(subject, event.written.get("args", {})),
        path=path,
        only_looks=call.kind in ("read", "search", "inspect"),
        is_filter=bool(step and step.is_filter),
        own_steps=[spell(list(each.words)) for each in changing_steps(event.call)],
        calls=0,
        steps={},
        edited=False,
    )
    row = tables[REPAIRS][event.task]
    others = [known for known in row["pending"] if known["lesson"] != found.id] if row else []
    tables[REPAIRS][event.task] = {"last": event.at, "pending": [*others, failure][-_MOST_PENDING:]}


def _arguments(subject: Subject, args: Mapping[str, Any]) -> dict[str, str]:
    if subject["problem"] == "unknown_part":
        return {subject["word"]: redact(" ".join(names_in(args.get(subject["word"]))))}
    return {one_line(key, 80): "" for key in list(args)[:40] if args[key] is not None} | small_arguments(args)


def _failed_step(subject: Subject, call: Call, path: str, checkout: str) -> Step | None:
    users = {each.program for each in operands_of(call, checkout) if each.path == path}
    for step in call.steps:
        if subject["problem"] in ("no_program", "unquoted_glob"):
            is_at_fault = (subject["word"] or subject["name"]) in step.raw
        else:
            is_at_fault = programs.program_name(step.words[0]) in users or is_about_step(subject, step.words)
        if is_at_fault:
            return step
    return main_steps(list(call.steps))[-1] if call.steps else None


def follow(event: PreparedEvent, blamed: list[Blame], tables: Tables) -> None:
    """Weigh a tool call, and what it was blamed for, against the failures that its task is still working on."""
    if row := tables[REPAIRS][event.task]:
        row["pending"] = [failure for failure in row["pending"] if _is_still_open(failure, event, blamed, tables)]
        if not row["pending"]:
            tables[REPAIRS][event.task] = None


def _is_still_open(failure: OpenFailure, event: PreparedEvent, blamed: list[Blame], tables: Tables) -> bool:
    if event.batch is not None and event.batch == failure["batch"]:
        # The agent had not seen the error when it made this call.
        return True
    failure["calls"] += 1
    if failure["calls"] > _CALLS_FOR_FIRST or abs(event.at - failure["at"]) > _PATIENCE:
        return False
    call, is_retry = event.call, _is_retry(failure, event)
    is_untouched = not failure["steps"] and not failure["edited"] and failure["calls"] <= _CALLS_FOR_INSTEAD
    preparing = _steps_before_retry(failure, call) if is_retry else []
    if (
        is_untouched
        and not preparing
        and not _only_repairs(failure, call)
        and (tried := find_corrections(failure, event))
    ):
        worked = _worked(failure, event, blamed)
        _count(failure, event, tried, worked, tables)
        return not worked and failure["subject"]["problem"] == "missing"
    if is_retry:
        failure["edited"] |= bool(preparing) and edits_files(call)
        _note_steps(failure, call, preparing)
        _judge_retry(failure, event, _worked(failure, event, blamed), tables)
        return False
    if event.status != "error":
        _note_call(failure, call)
    elif len(call.steps) > 1:
        failure["edited"] |= edits_files(call)
    return True


def _is_retry(failure: OpenFailure, event: PreparedEvent) -> bool:
    subject, call = failure["subject"], event.call
    if subject["problem"] in ("hook_rewrote", "signing", "git_hook"):
        return is_about(subject, call, {}, event.base_folder)
    return is_same_operation(failure["attempt"], call)


def _worked(failure: OpenFailure, event: PreparedEvent, blamed: list[Blame]) -> bool | None:
    """Tell whether the call got past the error, or None if that cannot be told."""
    if any(each.id == failure["lesson"] for each in blamed):
        return False
    problem, call = failure["subject"]["problem"], event.call
    if event.status == "error":
        # A command that now runs and finds red tests has got past the error. One that cannot run either has not.
        if problem == "red_check" or not call.steps:
            return None
        return True if event.is_red_check else False if event.signature.category in ENVIRONMENTAL else None
    is_unseen = not event.log and any(step.is_filter for step in call.steps) and problem == "red_check"
    has_complained = any(each.subject["problem"] != "lint_rule" for each in blamed)
    if event.status != "success" or is_unseen or has_complained or not proves_itself(call, event.exit_code):
        return None
    return True


def _only_repairs(failure: OpenFailure, call: Call) -> bool:
    """Tell whether a call such as `ruff check --fix` is a step towards a check, though it looks like a variant."""
    return failure["subject"]["problem"] == "red_check" and bool(changing_steps(call))


def _steps_before_retry(failure: OpenFailure, call: Call) -> list[Step]:
    """Return the new steps that lead up to the retry within one command, as in `npm ci && npm test`."""
    before: list[Step] = []
    for step in call.steps:
        if list(step.words[:2]) == failure["attempt"]["words"][:2]:
            break
        before.append(step)
    new = (step for step in changing_steps(call) if spell(list(step.words)) not in failure["own_steps"])
    return [step for step in new if step in before and step.words[0] not in programs.SET_UP]


def _note_call(failure: OpenFailure, call: Call) -> None:
    steps = failure["steps"]
    if failure["subject"]["problem"] == "etiquette":
        if call.kind == "read" and call.target == failure["attempt"]["words"][0] and "read" in failure["error"][:200]:
            steps["read"] = Action(tool=call.tool, text=SAME_FILE, is_command=False)
        return
    failure["edited"] |= edits_files(call)
    if call.steps:
        _note_steps(failure, call, list(changing_steps(call)))
    elif call.kind in ("shell", "code"):
        steps[_UNKNOWN] = Action(tool=call.tool, text="", is_command=False)
    elif call.kind == "other" and call.tool != failure["attempt"]["tool"] and len(steps) <= _MOST_STEPS:
        # What a subagent did to help is not known here, so its name would be no advice.
        if call.tool.lower() in ("task", "skill") or "agent" in call.tool.lower():
            failure["edited"] = True
        elif may_change_things(call) or call.tool.rpartition("__")[2] in failure["error"]:
            steps.setdefault(call.tool, Action(tool=call.tool, text=call.tool, is_command=False))


def _note_steps(failure: OpenFailure, call: Call, steps: list[Step]) -> None:
    for step in steps:
        words = programs.launched(step.words)
        key = " ".join(word for word in words if not word.startswith("-"))[:200]
        if words[:2] == ("git", "add") and failure["subject"]["problem"] == "hook_rewrote":
            key = "git add"
        elif words[0] == "gh" or (words[0] == "git" and words[1:2] in [(name,) for name in _PAPERWORK]):
            continue
        if len(failure["steps"]) <= _MOST_STEPS:
            action = Action(tool=call.tool, text=spell(list(step.raw)), is_command=True)
            if failure["steps"].setdefault(key, action) != action and key != "git add" and not _is_harmless(action):
                failure["steps"][_UNKNOWN] = Action(tool=call.tool, text="", is_command=False)


def _is_harmless(step: Action) -> bool:
    if step["is_command"]:
        return is_harmless_step(step["text"])
    return step["text"] == SAME_FILE or is_bookkeeping(step["text"])


def _is_formatter(step: Action) -> bool:
    return step["is_command"] and any(formats(programs.launched(each.words)) for each in split_steps(step["text"]))


def _judge_retry(failure: OpenFailure, event: PreparedEvent, worked: bool | None, tables: Tables) -> None:
    steps, problem, category = failure["steps"], failure["subject"]["problem"], failure["attempt"]["category"]
    if not steps:
        if worked and not failure["edited"] and problem != "etiquette" and (row := tables[LESSONS][failure["lesson"]]):
            row["unaided"] += 1
        return
    named = {key: step for key, step in steps.items() if " " in step["text"] and step["text"] in failure["error"]}
    is_remote = category == "network" and not any(word in failure["error"].lower() for word in _LOCAL_SERVICE)
    is_merge = category == "conflict" and "conflict" in failure["error"].lower()
    # Where the code was edited too, the edit is the likelier cause, unless the error was not about the code.
    is_edit = failure["edited"] and (
        problem in ("red_check", "failing_command", "failing_tool") and category not in ENVIRONMENTAL
    )
    if not named and (len(steps) > _MOST_STEPS or is_edit or is_remote or is_merge or category in _UNFIXABLE):
        return
    is_in_doubt = not named and not all(_is_harmless(step) or is_inert(step["text"]) for step in steps.values())
    tried = []
    for position, (key, step) in enumerate((steps := named or steps).items()):
        tool, text = step["tool"], step["text"]
        if key == _UNKNOWN or (problem == "inactive_venv" and not is_activation([text])):
            continue
        if category == "test_failure" and not named and _is_formatter(step):
            continue
        # An agent retries once it has done what it thinks will help, so the last step is the likeliest.
        share = (1 + position / 10) / len(steps)
        keyword = programs.program_name(key.partition(" ")[0]) if step["is_command"] else tool
        fix = TriedFix(key, "first", tool, text, key.split(), _is_harmless(step), keyword, bool(named))
        tried.append(fix._replace(share=share, is_in_doubt=is_in_doubt))
    _count(failure, event, tried, worked, tables)


def _count(
    failure: OpenFailure, event: PreparedEvent, tried: list[TriedFix], worked: bool | None, tables: Tables
) -> None:
    row = tables[LESSONS][failure["lesson"]]
    if row is None or worked is None:
        return
    if worked:
        row["recovery_calls"] += failure["calls"] - 1
        row["seconds"] += min(abs(event.at - failure["at"]), _MOST_SECONDS)
    for fix in tried:
        if not may_hold_secret(fix.text) and not (event.is_relayed and names_own_place(fix.text)):
            count_trial(
                row,
                fix._replace(failed_call="") if may_hold_secret(fix.failed_call) else fix,
                event,
                worked=worked,
            )
            file_under(tables[BY_KEYWORD], fix.keyword, failure["lesson"], event.at)
    row["was_lesson"] |= is_lesson(row)
