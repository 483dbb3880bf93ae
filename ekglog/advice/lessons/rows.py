"""Declares the learner's tables. Only `lessons/` reads their rows."""

from enum import StrEnum, auto
from typing import Any, NamedTuple

from msgspec import Struct

from ekglog.advice.lessons.problems import Cause
from ekglog.core.times import DAY
from ekglog.state.store.table import Record, TableName, Tables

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


class Edit(NamedTuple):
    """One difference between a failed call and one that passed. Equal edits are the same fix, whatever the error."""

    change: Change
    # The program or the tool that it is made to, or empty if it serves any.
    program: str
    # The words that go, and those that come. For a tool these are `key: value`, or just the key.
    old: str
    new: str


class Trial(NamedTuple):
    at: float
    session: str
    worked: bool


class FixRow(Struct, omit_defaults=True):
    edit: Edit
    tool: str
    # It is of a kind known to be harmless. If not, agents hear of it only once a person has approved it.
    harmless: bool
    approved: bool = False
    # The error itself has named it, so one success is proof enough.
    suggested: bool = False
    # The latest ways in which it was written, with `…` for what belongs to one call only.
    texts: list[str] = []
    # The latest sessions in which it worked, each with its share of the credit.
    credit: dict[str, float] = {}
    trials: list[Trial] = []

    @property
    def is_first(self) -> bool:
        return self.edit.change == Change.FIRST

    @property
    def text(self) -> str:
        """Return what the ways of writing the fix have in common, such as `git --no-pager …`."""
        texts = [text.split() for text in self.texts]
        words: list[str] = []
        for word in (each if all(each in text for text in texts) else "…" for each in texts[-1]):
            if word != "…" or words[-1:] != ["…"]:
                words.append(word)
        return self.edit.new if words == ["…"] else " ".join(words)


class Occurrence(Struct):
    """The first time that a session made the mistake."""

    at: float
    session: str
    # The client, and the call as it was written.
    agent: str
    call: str
    # The documents that the session had read shortly before.
    read_before: list[str]


class LessonRow(Record):
    """One cause of failures, as it was at the latest of them. `last` is the time of that one."""

    cause: Cause
    # Every failure was ordinary work, which is worth telling only once a fix is known.
    needs_fix: bool = True
    # The name that the latest error suggested, the tool that met it, and the clients that did.
    hint: str = ""
    tool: str = ""
    agents: list[str] = []
    # The ids of its latest signatures, and those that it had in earlier releases.
    signatures: list[str] = []
    former_ids: list[str] = []
    # The failing commands' names, and how they were run, as `setting_of` tells it.
    commands: list[str] = []
    settings: list[str] = []
    # The options that all of them had, and the fewest words that one had.
    options: list[str] = []
    fewest_words: int = 0
    # The failed calls, the sessions that had one, and the latest of those sessions, oldest first.
    count: int = 0
    sessions: int = 0
    occurrences: list[Occurrence] = []
    # The calls from each failure to its fix, and the seconds that they and the failures took.
    recovery_calls: int = 0
    seconds: float = 0.0
    # The key is from `fix_key`.
    fixes: dict[str, FixRow] = {}
    # The trials of what has not worked yet, by the same key. Another host's success may still arrive.
    misses: dict[str, list[Trial]] = {}
    # How often the same call passed again with no step in between, and how often after files had been edited.
    unaided: int = 0
    edited: int = 0
    # The sessions since the last failure in which the failing form passed, with the times, and the most
    # that there have been between two failures.
    clean: dict[str, float] = {}
    longest_lull: int = 0
    # The latest such sessions from before the last failure.
    clean_before: dict[str, float] = {}
    # The sessions since the last failure that could have made the mistake, and the latest of them.
    chances: int = 0
    chance_in: list[str] = []
    # The latest sessions that were told of it or used its fix. They neither end it nor make it fade.
    excused: list[str] = []
    # The sessions that were told of it, and how many of them made the mistake afterwards.
    told: int = 0
    repeated: int = 0
    # Before it was first told: the sessions that had made the mistake, and all that had begun.
    sessions_before: int = 0
    all_sessions_before: int = 0
    # It has come in two sessions, alone or with the causes that share its fix.
    is_listed: bool = False

    @property
    def is_stepwise(self) -> bool:
        """Tell whether the same call has passed after a step that was taken first."""
        return any(fix.is_first for fix in self.fixes.values())


class IndexRow(Record):
    # The ids of causes, oldest first.
    lessons: list[str] = []


class PassedCall(Struct):
    at: float
    tool: str
    args: dict[str, Any]


class PassesRow(Record):
    # The first call of each of the latest sessions, oldest first.
    calls: dict[str, PassedCall] = {}


class OpenFailure(Struct, kw_only=True, omit_defaults=True):
    """A failure that its task may still be working on."""

    cause: Cause
    # The ends and the category of the error.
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
    calls: int = 0
    steps: list[str] = []
    edited: bool = False


class TaskRow(Record):
    # The task's latest failures, oldest first, and the folder of the project that its last `cd` went to.
    pending: list[OpenFailure] = []
    folder: str = ""


LESSONS = TableName("lessons", MEMORY, row=LessonRow, shortlists=lambda row: row.is_listed, keeps_shortlist=True)
# The key is a keyword of the calls that bear on the causes.
BY_KEYWORD = TableName("lessons_by_keyword", 10 * MEMORY, row=IndexRow)
# The key is what the causes share: a fix, a family or a former id.
RELATED = TableName("related_lessons", 10 * MEMORY, row=IndexRow)
# The key is a command's name or a path. These are for failures that arrive late, from an import or another host.
PASSES = TableName("latest_passes", MEMORY, row=PassesRow)
OPEN_WORK = TableName("open_work", DAY, row=TaskRow)
TABLES = (LESSONS, BY_KEYWORD, RELATED, PASSES, OPEN_WORK)


def filed_under(tables: Tables, index: TableName[IndexRow], *keys: str) -> dict[str, LessonRow]:
    """Return the causes that an index has under these keys, by their ids."""
    filed = (each for key in keys if (entry := tables[index][key]) for each in entry.lessons)
    return {each: row for each in filed if (row := tables[LESSONS][each])}
