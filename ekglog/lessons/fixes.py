"""Watches what a task does after a failed call, to learn what fixed it.

`instead`: with nothing changed meanwhile, a close variant of the call did not hit the error.
`first`: the same call passed, after a step that could have changed something.
"""

from typing import TypedDict

from ekglog.base.times import DAY, HOUR
from ekglog.calls.call import Call, up_to_culprit
from ekglog.calls.outcome import proves_itself
from ekglog.calls.remedies import changes_made, is_bookkeeping, is_reckless, may_change_things, spell, wording
from ekglog.calls.variants import Attempt, Relation, attempt_of, relation_to_failure
from ekglog.lessons.tracker import LESSONS, LessonRow, TriedFix, judge_fix, passed_unaided
from ekglog.signatures import family_of
from ekglog.store.table import TableName, Tables, Timed
from ekglog.trackers.prepared import ENVIRONMENTAL, PreparedEvent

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


class _Action(TypedDict):
    # The tool, and the command, file or name that it was given.
    tool: str
    text: str


class _Failure(TypedDict):
    # The id, text and category of the error's family or signature.
    lesson: str
    error: str
    category: str
    is_red_check: bool
    # The time and the batch of the call.
    at: float
    batch: int | None
    attempt: Attempt
    # The call as it was written.
    wording: list[str]
    # The file that an edit failed to change.
    file: str | None
    # What came since: the number of calls, the steps that may be a fix by their keys, and the edits.
    calls: int
    steps: dict[str, _Action]
    edits: list[_Action]


class _Repairs(Timed):
    # The task's latest failures, oldest first.
    pending: list[_Failure]


# The key is the task.
REPAIRS = TableName[_Repairs]("repairs", DAY)


def watch(event: PreparedEvent, lesson: str, tables: Tables) -> None:
    call, signature = event.culprit, event.signature
    row = tables[REPAIRS][event.task]
    others = [failure for failure in row["pending"] if failure["lesson"] != lesson] if row else []
    failure: _Failure = {
        "lesson": lesson,
        "at": event.at,
        "batch": event.batch,
        "error": signature.text,
        "category": signature.category,
        "is_red_check": event.is_red_check,
        "file": call.written[-1] if call.written and not call.steps else None,
        "attempt": attempt_of(call, signature.category),
        "wording": list(wording(call, with_filters=signature.category == "usage")),
        "calls": 0,
        "steps": {},
        "edits": [],
    }
    tables[REPAIRS][event.task] = {"last": event.at, "pending": [*others, failure][-_MOST_PENDING:]}


def follow(event: PreparedEvent, session: int, tables: Tables) -> None:
    """Weigh a tool call against the failures that its task is still working on."""
    row = tables[REPAIRS][event.task]
    if row is None:
        return
    for failure in row["pending"]:
        if not _is_still_open(failure, event, session, tables):
            row["pending"] = [other for other in row["pending"] if other is not failure]
            if not row["pending"]:
                tables[REPAIRS][event.task] = None


def _is_still_open(failure: _Failure, event: PreparedEvent, session: int, tables: Tables) -> bool:
    if event.batch is not None and event.batch == failure["batch"]:
        # The agent had not seen the error when it made this call.
        return True
    failure["calls"] += 1
    if failure["calls"] > _CALLS_FOR_FIRST or abs(event.at - failure["at"]) > PATIENCE:
        return False
    call = event.call
    relation = relation_to_failure(failure["attempt"], call)
    if relation is Relation.SAME:
        if lesson := tables[LESSONS][failure["lesson"]]:
            _judge_retry(failure, event, session, lesson)
        return False
    if relation is Relation.VARIANT and _is_untouched(failure) and not _only_repairs(failure, call):
        if lesson := tables[LESSONS][failure["lesson"]]:
            _judge_variant(failure, event, session, lesson)
        return False
    if event.status != "error" and (may_change_things(call) or failure["file"] is not None):
        _note_steps(failure, call)
    return True


def _is_untouched(failure: _Failure) -> bool:
    return bool(not failure["steps"] and not failure["edits"] and failure["calls"] <= _CALLS_FOR_INSTEAD)


def _only_repairs(failure: _Failure, call: Call) -> bool:
    """`ruff check --fix` looks like a variant of `ruff check`, but is a step towards it."""
    return bool(failure["is_red_check"] and call.steps and changes_made(call))


def _note_steps(failure: _Failure, call: Call) -> None:
    steps = failure["steps"]
    if len(steps) > _MOST_STEPS:
        return
    if call.steps:
        for key, text in changes_made(call):
            if not key.startswith(_PAPERWORK) or failure["attempt"]["words"][0] in ("git", "gh"):
                steps.setdefault(_for_any_file(key, failure["error"]), _Action(tool=call.tool, text=text))
    elif call.kind == "read" and failure["file"] == call.target:
        steps.setdefault("read", _Action(tool=call.tool, text=SAME_FILE))
    elif call.kind == "other" and call.tool != failure["attempt"]["tool"] and not _only_talks(call.tool):
        steps.setdefault(call.tool, _Action(tool=call.tool, text=call.tool))
    for file in call.written:
        edit = _Action(tool=call.tool, text=file)
        if edit not in failure["edits"] and len(failure["edits"]) < 2:
            failure["edits"].append(edit)


def _only_talks(tool: str) -> bool:
    """What a subagent did to help is not known here, so its name would be no advice."""
    return is_bookkeeping(tool) or tool.lower() == "task" or "agent" in tool.lower()


def _for_any_file(step: str, error: str) -> str:
    """`chmod +x a.sh` after an error about `a.sh` is the same remedy as `chmod +x b.sh` after one about `b.sh`."""
    general = family_of(error)[1]
    names = {word: word.removeprefix("./") for word in step.split()}
    return " ".join("<file>" if name in error and name not in general else word for word, name in names.items())


def _worked(failure: _Failure, event: PreparedEvent) -> bool | None:
    """Tell whether the call got past the error, or None if it cannot be told."""
    if event.status == "error":
        return False if family_of(event.signature.text)[0] == failure["lesson"] else None
    if event.status != "success":
        return None
    call = event.call
    unseen = not event.log and any(step.is_filter for step in call.steps) and failure["category"] != "usage"
    return None if unseen or not proves_itself(call, event.exit_code) else True


def _judge_retry(failure: _Failure, event: PreparedEvent, session: int, lesson: LessonRow) -> None:
    call, worked = event.call, _worked(failure, event)
    if len(call.operations) > 1 and call.steps and call.operations[0] != failure["attempt"]["operation"]:
        # The step may be in the same command: `npm ci && npm test`.
        _note_steps(failure, call)
        failure["steps"] = {key: step for key, step in failure["steps"].items() if not _is_the_retry(step, failure)}
    steps, edits, writes = failure["steps"], failure["edits"], failure["file"] is not None
    if writes:
        steps, edits = {key: step for key, step in steps.items() if key == "read"}, []
    if not steps and not edits:
        if call.steps and not writes and _wording(failure, call) != failure["wording"]:
            _judge_variant(failure, event, session, lesson)
        elif worked and not writes:
            passed_unaided(lesson)
        return
    environmental = failure["category"] in ENVIRONMENTAL and not failure["is_red_check"]
    if not steps and len(edits) == 1 and environmental and _could_be_cause(edits[0]["text"], failure["error"]):
        steps = {f"write {edits[0]['text']}": edits[0]}
    # Where the code was edited too, the edit is the likelier cause, unless the error was not about the code.
    if worked is None or len(steps) > _MOST_STEPS or (edits and not environmental) or _passes_by_itself(failure):
        return
    for position, (key, step) in enumerate(steps.items()):
        if not is_reckless(step["text"]):
            # An agent retries once it has done what it thinks will help, so the last step is the likeliest.
            share = (1 + position / 10) / len(steps)
            fix = TriedFix(f"first {key}", "first", step["tool"], step["text"], *_scope(failure), share=share)
            judge_fix(lesson, fix, session, worked=worked)


def _scope(failure: _Failure) -> tuple[str, str | None]:
    """Return the program and the error that a fix was seen to work on, so that it is not offered for others."""
    about_a_file = failure["category"] in ENVIRONMENTAL and family_of(failure["error"])[1] != failure["error"]
    return failure["attempt"]["words"][0], failure["error"] if about_a_file else None


def _could_be_cause(file: str, error: str) -> bool:
    name = file.rpartition("/")[2]
    return name in error or name.startswith(".env") or name.endswith(_SETTINGS_FILES)


def _passes_by_itself(failure: _Failure) -> bool:
    remote = failure["category"] == "network" and not any(word in failure["error"].lower() for word in _LOCAL_SERVICE)
    return remote or failure["category"] in _PASSING


def _is_the_retry(step: _Action, failure: _Failure) -> bool:
    return step["text"].endswith(spell(failure["attempt"]["words"]))


def _wording(failure: _Failure, call: Call) -> list[str]:
    return list(wording(up_to_culprit(call), with_filters=failure["category"] == "usage"))


def _judge_variant(failure: _Failure, event: PreparedEvent, session: int, lesson: LessonRow) -> None:
    call, worked = event.call, _worked(failure, event)
    if worked is None and event.status == "error" and not failure["is_red_check"]:
        # A command that now runs and finds red tests has got past the error. One that cannot run either has not.
        worked = True if event.is_red_check else False if event.signature.category in ENVIRONMENTAL else None
    old, new = failure["wording"], _wording(failure, call)
    removed, added = [word for word in old if word not in new], [word for word in new if word not in old]
    if worked is None or not (removed or added) or is_reckless(spell(new)):
        return
    if old[0] == "cd" == new[0] and old[1] != new[1] and failure["category"] not in ENVIRONMENTAL:
        # Another folder's tests are other tests.
        return
    replaces = tuple(word for word in removed if word in failure["attempt"]["words"])
    key = f"instead {spell(removed)} > {spell(added)}"
    fix = TriedFix(key, "instead", call.tool, spell(new), *_scope(failure), failed_call=spell(old), replaces=replaces)
    judge_fix(lesson, fix, session, worked=worked)
