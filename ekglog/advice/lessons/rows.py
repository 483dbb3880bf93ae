"""Declares the learner's tables. Only `lessons/` reads their rows."""

from enum import StrEnum, auto
from typing import Any, TypedDict

from ekglog.advice.lessons.problems import Subject
from ekglog.core.times import DAY
from ekglog.state.store.table import TableName, Timed

# A mistake that has not become a lesson is forgotten after this. A lesson fades only as sessions pass.
MEMORY = 240 * DAY


class Change(StrEnum):
    """The ways in which a call that passed can differ from the one that failed."""

    REPLACE = auto()
    ADD = auto()
    DROP = auto()
    QUOTE = auto()
    PREFIX = auto()
    VARIABLE = auto()
    FOLDER = auto()
    # Another path was used, or another command with the same purpose.
    PATH = auto()
    COMMAND = auto()
    # A step was run first, and then the same call passed.
    FIRST = auto()


class Edit(TypedDict):
    """One difference between a failed call and one that passed. Equal edits are the same fix, whatever the error."""

    # A value of `Change`.
    change: str
    # The program or the tool that it is made to, or empty if it serves any.
    program: str
    # The words that go, and those that come. For a tool these are `key: value`, or just the key.
    old: str
    new: str


class Trial(TypedDict):
    at: float
    session: str
    worked: bool


class FixRow(TypedDict):
    edit: Edit
    tool: str
    # The latest ways in which it was written, with `…` for what belongs to one call only.
    texts: list[str]
    # The latest sessions in which it worked, each with its share of the credit.
    credit: dict[str, float]
    trials: list[Trial]
    # The error itself has named it, so one success is proof enough.
    suggested: bool
    # It is of a kind known to be harmless. If not, agents hear of it only once a person has approved it.
    harmless: bool
    approved: bool


class Occurrence(TypedDict):
    """The first time that a session made the mistake."""

    at: float
    session: str
    # The client, and the call as it was written.
    agent: str
    call: str
    # The documents that the session had read shortly before.
    read_before: list[str]


class LessonRow(Timed):
    """One cause of failures. `last` is the time of the latest."""

    subject: Subject
    # The latest line of error, the name that it suggested, the tool that met it, and the clients that did.
    error: str
    hint: str
    tool: str
    agents: list[str]
    # The ids of its latest signatures, and those that it had in earlier releases.
    signatures: list[str]
    former_ids: list[str]
    # The failing commands' names, and how they were run, as `setting_of` tells it.
    commands: list[str]
    settings: list[str]
    # The options that all of them had, and the fewest words that one had.
    options: list[str]
    fewest_words: int
    # The failed calls, the sessions that had one, and the latest of those sessions, oldest first.
    count: int
    sessions: int
    occurrences: list[Occurrence]
    # The calls from each failure to its fix, and the seconds that they and the failures took.
    recovery_calls: int
    seconds: float
    needs_fix: bool
    # The key is from `fix_key`.
    fixes: dict[str, FixRow]
    # The trials of what has not worked yet, by the same key. Another host's success may still arrive.
    misses: dict[str, list[Trial]]
    # How often the same call passed again with no step in between, and how often after files had been edited.
    unaided: int
    edited: int
    # The sessions since the last failure in which the failing form passed, with the times, and the most
    # that there have been between two failures.
    clean: dict[str, float]
    longest_lull: int
    # The latest such sessions from before the last failure.
    clean_before: dict[str, float]
    # The sessions since the last failure that could have made the mistake, and the latest of them.
    chances: int
    chance_in: list[str]
    # The latest sessions that were told of it or used its fix. They neither end it nor make it fade.
    excused: list[str]
    # The sessions that were told of it, and how many of them made the mistake afterwards.
    told: int
    repeated: int
    # Before it was first told: the sessions that had made the mistake, and all that had begun.
    sessions_before: int
    all_sessions_before: int
    # It has come in two sessions, alone or with the causes that share its fix.
    is_listed: bool


class IndexRow(Timed):
    # The ids of causes, oldest first.
    lessons: list[str]


class PassedCall(TypedDict):
    at: float
    session: str
    tool: str
    args: dict[str, Any]


class PassesRow(Timed):
    # One call for each of the latest sessions.
    calls: list[PassedCall]


class OpenFailure(TypedDict):
    """A failure that its task may still be working on."""

    # The cause's id and subject, and the ends and the category of the error.
    lesson: str
    subject: Subject
    error: str
    category: str
    is_about_code: bool
    # The time and the batch of the call.
    at: float
    batch: int | None
    tool: str
    # The command line and the place of the step at fault, or else the tool's target and its `short_arguments`.
    command: str
    step: int
    target: str
    arguments: dict[str, str]
    # The path that was asked for, which may lie below the missing folder that has the blame.
    path: str
    # What came since: the number of calls, the commands and tools that may have changed something, and any edit.
    calls: int
    steps: list[str]
    edited: bool


class TaskRow(Timed):
    # The task's latest failures, oldest first, and the folder of the project that its last `cd` went to.
    pending: list[OpenFailure]
    folder: str


LESSONS = TableName[LessonRow]("lessons", MEMORY, shortlists=lambda row: row["is_listed"], keeps_shortlist=True)
# The key is a keyword of the calls that bear on the causes.
BY_KEYWORD = TableName[IndexRow]("lessons_by_keyword", 10 * MEMORY)
# The key is what the causes share: a fix, a family or a former id.
RELATED = TableName[IndexRow]("related_lessons", 10 * MEMORY)
# The key is a command's name or a path. These are for failures that arrive late, from an import or another host.
PASSES = TableName[PassesRow]("latest_passes", MEMORY)
OPEN_WORK = TableName[TaskRow]("open_work", DAY)
TABLES = (LESSONS, BY_KEYWORD, RELATED, PASSES, OPEN_WORK)
