"""Watches what a task does after a failed call, to learn what fixed it.

`instead`: with nothing changed meanwhile, a close variant of the call did not hit the error.
`first`: the same call passed, after a step that could have changed something.

`repairs[task]` holds the task's few latest failures, each with the steps taken since.
"""

from __future__ import annotations

from typing import Any

from ekglog.base.times import HOUR
from ekglog.calls.call import Call, up_to_culprit
from ekglog.calls.outcome import proves_itself
from ekglog.calls.remedies import changes_made, is_bookkeeping, is_reckless, may_change_things, spell, wording
from ekglog.calls.variants import Attempt, attempt_of, bearing, read_attempt
from ekglog.events import Event
from ekglog.lessons.tracker import ENVIRONMENTAL, family_of, is_ordinary, judge_fix, passed_unaided
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

PATIENCE = 2 * HOUR
_MOST_PENDING = 3
_CALLS_FOR_FIRST = 15
_CALLS_FOR_INSTEAD = 6
_MOST_STEPS = 3
_PAPERWORK = ("git add", "git commit", "git push", "git tag", "gh ")
# These pass by themselves, whatever was done meanwhile.
_PASSING = ("rate_limit", "overloaded", "timeout", "server_error")
_LOCAL_SERVICE = ("refused", "localhost", "127.0.0.1", "socket", "daemon")
_SETTINGS_FILES = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".txt", ".mod", "rc", "file")
SAME_FILE = "the same file"

REPAIRS: TableName[Any] = TableName("repairs", 86400)


def watch(event: Event, lesson: str, tables: Tables) -> None:
    call, signature = event["culprit"], event["signature"]
    row = tables["repairs"][event["task"]]
    others = [failure for failure in row["pending"] if failure["lesson"] != lesson] if row else []
    failure = {
        "lesson": lesson,
        "at": event["at"],
        "batch": event.get("batch"),
        "error": signature.text,
        "category": signature.category,
        "ordinary": is_ordinary(event),
        "operation": call.operations[-1],
        "attempt": attempt_of(call, signature.category),
        "wording": list(wording(call, with_filters=signature.category == "usage")),
        "calls": 0,
        "steps": {},
        "edits": [],
    }
    tables["repairs"][event["task"]] = {"last": event["at"], "pending": [*others, failure][-_MOST_PENDING:]}


def follow(event: Event, session: int, tables: Tables) -> None:
    """Weigh a tool call against the failures that its task is still working on."""
    row = tables["repairs"][event["task"]]
    if row is None:
        return
    for failure in row["pending"]:
        if not _is_still_open(failure, event, session, tables):
            row["pending"] = [other for other in row["pending"] if other is not failure]
            if not row["pending"]:
                tables["repairs"][event["task"]] = None


def _is_still_open(failure: Row, event: Event, session: int, tables: Tables) -> bool:
    if "batch" in event and event["batch"] == failure["batch"]:
        # The agent had not seen the error when it made this call.
        return True
    failure["calls"] += 1
    if failure["calls"] > _CALLS_FOR_FIRST or abs(event["at"] - failure["at"]) > PATIENCE:
        return False
    call: Call = event["call"]
    relation = bearing(failure["attempt"], call)
    if relation == "same":
        if lesson := tables["lessons"][failure["lesson"]]:
            _judge_retry(failure, event, session, lesson)
        return False
    if relation == "variant" and _is_untouched(failure) and not _only_repairs(failure, call):
        if lesson := tables["lessons"][failure["lesson"]]:
            _judge_variant(failure, event, session, lesson)
        return False
    if event["status"] != "error" and (may_change_things(call) or failure["operation"].startswith("write ")):
        _note_steps(failure, call)
    return True


def _failed(failure: Row) -> Attempt:
    return read_attempt(failure["attempt"])


def _is_untouched(failure: Row) -> bool:
    return bool(not failure["steps"] and not failure["edits"] and failure["calls"] <= _CALLS_FOR_INSTEAD)


def _only_repairs(failure: Row, call: Call) -> bool:
    """`ruff check --fix` looks like a variant of `ruff check`, but is a step towards it."""
    return bool(failure["ordinary"] and call.steps and changes_made(call))


def _note_steps(failure: Row, call: Call) -> None:
    steps = failure["steps"]
    if len(steps) > _MOST_STEPS:
        return
    if call.steps:
        for key, text in changes_made(call):
            if not key.startswith(_PAPERWORK) or _failed(failure).words[0] in ("git", "gh"):
                steps.setdefault(_for_any_file(key, failure["error"]), [call.tool, text])
    elif call.kind == "read" and failure["operation"] == f"write {call.target}":
        steps.setdefault("read", [call.tool, SAME_FILE])
    elif call.kind == "other" and call.tool != _failed(failure).tool and not _only_talks(call.tool):
        steps.setdefault(call.tool, [call.tool, call.tool])
    for operation in call.operations:
        edit = [call.tool, operation[6:]]
        if operation.startswith("write ") and edit not in failure["edits"] and len(failure["edits"]) < 2:
            failure["edits"].append(edit)


def _only_talks(tool: str) -> bool:
    """What a subagent did to help is not known here, so its name would be no advice."""
    return is_bookkeeping(tool) or tool.lower() == "task" or "agent" in tool.lower()


def _for_any_file(step: str, error: str) -> str:
    """`chmod +x a.sh` after an error about `a.sh` is the same remedy as `chmod +x b.sh` after one about `b.sh`."""
    general = family_of(error)[1]
    names = {word: word.removeprefix("./") for word in step.split()}
    return " ".join("<file>" if name in error and name not in general else word for word, name in names.items())


def _worked(failure: Row, event: Event) -> bool | None:
    """Whether the call got past the error; None if it cannot be told."""
    if event["status"] == "error":
        return False if family_of(event["signature"].text)[0] == failure["lesson"] else None
    call = event["call"]
    unseen = "log" not in event and any(step.is_filter for step in call.steps) and failure["category"] != "usage"
    return None if unseen or not proves_itself(call, event.get("exit_code")) else True


def _judge_retry(failure: Row, event: Event, session: int, lesson: Row) -> None:
    call, worked = event["call"], _worked(failure, event)
    if len(call.operations) > 1 and call.steps and call.operations[0] != failure["operation"]:
        # The step may be in the same command: `npm ci && npm test`.
        _note_steps(failure, call)
        failure["steps"] = {key: step for key, step in failure["steps"].items() if not _is_the_retry(step, failure)}
    steps, edits, writes = failure["steps"], failure["edits"], failure["operation"].startswith("write ")
    if writes:
        steps, edits = {key: step for key, step in steps.items() if key == "read"}, []
    if not steps and not edits:
        if call.steps and not writes and _wording(failure, call) != failure["wording"]:
            _judge_variant(failure, event, session, lesson)
        elif worked and not writes:
            passed_unaided(lesson)
        return
    environmental = failure["category"] in ENVIRONMENTAL and not failure["ordinary"]
    if not steps and len(edits) == 1 and environmental and _could_be_cause(edits[0][1], failure["error"]):
        steps = {f"write {edits[0][1]}": edits[0]}
    # Where the code was edited too, the edit is the likelier cause, unless the error was not about the code.
    if worked is None or len(steps) > _MOST_STEPS or (edits and not environmental) or _passes_by_itself(failure):
        return
    for position, (key, (tool, text)) in enumerate(steps.items()):
        if not is_reckless(text):
            # An agent retries once it has done what it thinks will help, so the last step is the likeliest.
            fix = {"kind": "first", "tool": tool, "text": text, "share": (1 + position / 10) / len(steps)}
            judge_fix(lesson, f"first {key}", fix | _scope(failure), session, worked=worked)


def _scope(failure: Row) -> Row:
    """What the fix was seen to work on, so that it is not offered for another program or another missing file."""
    about_a_file = failure["category"] in ENVIRONMENTAL and family_of(failure["error"])[1] != failure["error"]
    return {"program": _failed(failure).words[0], "error": failure["error"] if about_a_file else None}


def _could_be_cause(file: str, error: str) -> bool:
    name = file.rpartition("/")[2]
    return name in error or name.startswith(".env") or name.endswith(_SETTINGS_FILES)


def _passes_by_itself(failure: Row) -> bool:
    remote = failure["category"] == "network" and not any(word in failure["error"].lower() for word in _LOCAL_SERVICE)
    return remote or failure["category"] in _PASSING


def _is_the_retry(step: list[str], failure: Row) -> bool:
    return bool(step[1].endswith(spell(_failed(failure).words)))


def _wording(failure: Row, call: Call) -> list[str]:
    return list(wording(up_to_culprit(call), with_filters=failure["category"] == "usage"))


def _judge_variant(failure: Row, event: Event, session: int, lesson: Row) -> None:
    call, worked = event["call"], _worked(failure, event)
    if worked is None and event["status"] == "error" and not failure["ordinary"]:
        # A command that now runs and finds red tests has got past the error. One that cannot run either has not.
        worked = True if is_ordinary(event) else False if event["signature"].category in ENVIRONMENTAL else None
    old, new = failure["wording"], _wording(failure, call)
    removed, added = [word for word in old if word not in new], [word for word in new if word not in old]
    if worked is None or not (removed or added) or is_reckless(spell(new)):
        return
    if old[0] == "cd" == new[0] and old[1] != new[1] and failure["category"] not in ENVIRONMENTAL:
        # Another folder's tests are other tests.
        return
    replaces = [word for word in removed if word in _failed(failure).words]
    fix = {"kind": "instead", "tool": call.tool, "text": spell(new), "replaces": replaces, "of": spell(old)}
    judge_fix(lesson, f"instead {spell(removed)} > {spell(added)}", fix | _scope(failure), session, worked=worked)
