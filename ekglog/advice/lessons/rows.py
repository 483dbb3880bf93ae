"""The learner's tables. Only `lessons/` reads their rows."""

from typing import NotRequired, TypedDict

from ekglog.advice.lessons.subjects import Subject
from ekglog.core.times import DAY
from ekglog.parse.calls.variants import Attempt
from ekglog.state.store.table import Table, TableName, Timed

# A mistake that has not become a lesson is forgotten after this. A lesson fades only as sessions pass.
MEMORY = 240 * DAY


class Occurrence(TypedDict):
    """The first time that a session made the mistake."""

    at: float
    session: str
    # The client, and the call as it was written.
    agent: str
    call: str
    # The lesson's `excused` at that time.
    excused: int
    # The documents that the session had read shortly before.
    read_before: list[str]


class Trial(TypedDict):
    at: float
    session: str
    worked: bool


class FixRow(TypedDict):
    # `first` for a step before the same call, or `instead` for another call.
    kind: str
    tool: str
    # The words that take the subject's place, or the word that is left out. Both are empty for a wholly other call.
    replacement: str
    dropped: str
    # How often it was written in each way, and the latest calls that it stood in for.
    texts: dict[str, int]
    failed_calls: list[str]
    # The keyword of the later calls that may use it, and the words that show it in use.
    keyword: str
    marks: list[str]
    # The sessions in which it worked: how many, and the latest of them.
    sessions: int
    worked_in: list[str]
    trials: list[Trial]
    # The sum of its shares of the credit.
    credit: float
    # The error itself has named it, so one success is proof enough.
    suggested: bool
    # It is of a kind known to be harmless. If not, agents hear of it only once a person has approved it.
    harmless: bool
    approved: bool


class LessonRow(Timed):
    """One subject that has been blamed. `last` is the time of its latest failure."""

    subject: Subject
    # The latest line of error that blamed it, the tool that met it, and the clients that did.
    error: str
    tool: str
    agents: list[str]
    # The ids of its latest signatures, and of their families, which were the ids of release 0.1's lessons.
    signatures: list[str]
    families: list[str]
    # The failed calls and the sessions that had one, in all and since the call last succeeded.
    count: int
    sessions: int
    streak: int
    # The latest sessions, oldest first.
    occurrences: list[Occurrence]
    # The calls from each failure to its fix, and the seconds that they and the failures took.
    recovery_calls: int
    seconds: float
    needs_fix: bool
    fixes: dict[str, FixRow]
    # How often the failed call passed again with no step in between.
    unaided: int
    # The time at which a success showed it to be over, unless it has failed since.
    ended_at: float | None
    # The later sessions in which the call has passed without the fix.
    clean_sessions: list[str]
    # The latest sessions that used one of its fixes.
    fixed_in: list[str]
    # The sessions that were told of it or used its fix, and so do not age it: how many, and the latest.
    excused: int
    excused_in: list[str]
    # The sessions that were told of it, and how many of them made the mistake afterwards.
    told: int
    repeated: int
    # When it was first told, and how many sessions had made the mistake and had begun by then.
    first_told_at: float | None
    sessions_before: int
    all_sessions_before: int
    # It has been a lesson at some time.
    was_lesson: bool
    # Where events are relayed: how much evidence it had when it was last weighed against the stored passes.
    weighed: NotRequired[list[int]]


class KeywordRow(Timed):
    # The ids of the lessons under this keyword, oldest first.
    lessons: list[str]


class Action(TypedDict):
    """A step that may turn out to be a fix."""

    tool: str
    # The command as it was written, or else the tool's name.
    text: str
    is_command: bool


class OpenFailure(TypedDict):
    """A failure that its task may still be working on."""

    # The lesson's id and subject, and the ends of the error's text.
    lesson: str
    subject: Subject
    error: str
    # The time and the batch of the call.
    at: float
    batch: int | None
    attempt: Attempt
    # A command's words as they were typed, or a tool's arguments: short ones as JSON, a query at fault as
    # its names, and others as an empty text.
    written: list[str]
    arguments: dict[str, str]
    # The path that was asked for, which may lie below the missing folder that has the blame.
    path: str
    # The call only read or searched.
    only_looks: bool
    # The step at fault only filtered the output of another.
    is_filter: bool
    # The steps of the failed command, which cannot be what mends it.
    own_steps: list[str]
    # What came since: the number of calls, the steps by their keys, and whether any file was edited.
    calls: int
    steps: dict[str, Action]
    edited: bool


class RepairsRow(Timed):
    # The task's latest failures, oldest first.
    pending: list[OpenFailure]


class FolderRow(Timed):
    # The folder of the project that the task's last `cd` went to.
    folder: str


# The key is the task.
REPAIRS = TableName[RepairsRow]("repairs", DAY)
SHELL_FOLDERS = TableName[FolderRow]("shell_folders", DAY)
# The key is the lesson's id.
LESSONS = TableName[LessonRow]("lessons", MEMORY, shortlists=lambda row: row["was_lesson"], keeps_shortlist=True)
# The key is a keyword of calls, and for `BY_ERROR` the id of a family of errors.
BY_KEYWORD = TableName[KeywordRow]("lessons_by_keyword", 10 * MEMORY)
BY_ERROR = TableName[KeywordRow]("lessons_by_error", 10 * MEMORY)
TABLES = (LESSONS, BY_KEYWORD, BY_ERROR, REPAIRS, SHELL_FOLDERS)
_MOST_FILED = 32


def file_under(index: Table[KeywordRow], keyword: str, lesson: str, at: float) -> None:
    """File a lesson under a keyword. Where there are too many, the one that has gone longest without failing goes."""
    row = index[keyword]
    if row and row["lessons"][-1] == lesson:
        row["last"] = max(at, row["last"])
        return
    others = [known for known in row["lessons"] if known != lesson] if row else []
    index[keyword] = {"last": max(at, row["last"]) if row else at, "lessons": [*others, lesson][-_MOST_FILED:]}
