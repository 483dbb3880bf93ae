"""Takes each event through the learner: blame, counting, repairs, and what a passing call shows."""

from copy import copy
from itertools import compress

from ekglog.advice.lessons import repairs, tracker
from ekglog.advice.lessons.blame import blame_event
from ekglog.advice.lessons.lint import MOST_RULES, broken_rules, listed_rules
from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.matching import operands_of
from ekglog.advice.lessons.rows import SHELL_FOLDERS
from ekglog.advice.lessons.subjects import Blame, blame
from ekglog.parse.calls.folders import in_its_folder
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.machines import is_senders_trouble
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures.regexes import holds
from ekglog.state.store.table import Tables

# A pipe or a later step can hide the failure of a command that says one of these.
COMPLAINTS = (
    "o such file",
    "nknown ",
    "nrecogni",
    "llegal option",
    "nvalid option",
    "nexpected argument",
    "Missing script",
    "are ignored by",
)


def learn_from(event: PreparedEvent, tables: Tables) -> list[str]:
    """Take in a task's attempt, and return the ids of the lessons that its error belongs to, the main one first."""
    call, failed = event.call, event.status == "error"
    if (call.steps or failed) and (row := tables[SHELL_FOLDERS][event.task]):
        event.shell_folder = row["folder"]
    as_typed, event = event, with_tools_folder(event) if call.steps else event
    asked: list[Blame] = []
    if failed or _may_have_complained(as_typed):
        asked = blame_event(event)
    blamed = [tracker.with_missing_folder(each, tables) for each in asked] if asked else asked
    if event.kind == "tool":
        repairs.follow(event, blamed, tables)
        if event.status == "success" or (failed and event.is_red_check and len(call.steps) == 1):
            tracker.note_pass(event, blamed, tables)
        if "cd " in call.command and (folder := follow_shell(as_typed, blamed)) is not None:
            tables[SHELL_FOLDERS][event.task] = {"last": event.at, "folder": folder} if folder else None
        if event.log and call.kind in ("check", "run"):
            _count_lint_rules(event, tables)
    if not blamed:
        return []
    if event.is_relayed:
        shared = [not _is_senders_own(event, each) for each in asked]
        blamed, asked = list(compress(blamed, shared)), list(compress(asked, shared))
    for found, first in zip(blamed, asked, strict=True):
        tracker.count_mistake(event, found, tables)
        if event.kind == "tool":
            repairs.watch(event, found, first.subject["name"], tables)
    return [each.id for each in blamed] if failed else []


def _is_senders_own(event: PreparedEvent, found: Blame) -> bool:
    return is_one_machines(found.subject, found.error) or (not event.is_red_check and is_senders_trouble(event))


def hidden_mistakes(event: PreparedEvent) -> list[Blame]:
    """Return what a command got wrong although it passed as a whole."""
    if not _may_have_complained(event):
        return []
    return blame_event(with_tools_folder(event))


def with_tools_folder(event: PreparedEvent) -> PreparedEvent:
    """Return a copy whose command starts with a `cd` to the tool's folder argument. Other trackers do not see it."""
    args = event.written.get("args", {})
    if (call := in_its_folder(event.call, args, event.base_folder)) is event.call:
        return event
    moved = copy(event)
    moved.call, moved.culprit, moved.shell_folder = call, in_its_folder(event.culprit, args, event.base_folder), ""
    return moved


def _may_have_complained(event: PreparedEvent) -> bool:
    steps = event.call.steps
    if len(steps) < 2 or event.status != "success" or not holds(event.log, COMPLAINTS):
        return False
    # With `||`, the agent has allowed for the failure.
    joiners = {step.joiner for step in steps}
    return "||" not in joiners and not joiners <= {"", "&&"}


def follow_shell(event: PreparedEvent, blamed: list[Blame]) -> str | None:
    """Return the folder that the command's last `cd` went to, in which some clients start the next command.

    It is empty for the project's top or a folder outside it, and None if the shell has stayed where it was.
    """
    folders = [each.path for each in operands_of(event.call, event.base_folder) if each.program == "cd"]
    lasts = any(step.words[0] == "cd" and not step.subshells for step in event.call.steps)
    if folders and lasts and not any(each.subject["name"] in (folders[-1], f"cd {folders[-1]}") for each in blamed):
        return folders[-1] if is_inside(folders[-1]) and folders[-1] != "." else ""
    return None


def _count_lint_rules(event: PreparedEvent, tables: Tables) -> None:
    rules = (event.is_relayed and listed_rules(event.log)) or broken_rules(event.call, event.log)
    for rule, line in list(rules.items())[:MOST_RULES]:
        tracker.count_mistake(event, blame("lint_rule", rule, line), tables)
