"""Declares the tables of checks. Only `checks/` reads their rows."""

from msgspec import Struct

from ekglog.core.times import DAY
from ekglog.state.store.table import Record, TableName


class Usage(Record, kw_only=True):
    """How one way of writing a check has fared."""

    runs: int = 0
    passed: int = 0
    last_status: str = ""
    # The times that its latest runs took.
    seconds: list[float] = []
    # It names some files or tests, and so is not the whole check.
    is_partial: bool
    # The sessions that have run it, and the latest of them.
    sessions: int = 0
    session: str = ""
    # Each is the name of a like command that could not start, just before this one passed.
    false_starts: list[str] = []


class CheckRow(Record):
    folder: str
    # The runs of all its forms, and those that passed.
    runs: int = 0
    passed: int = 0
    # The key is the command.
    usages: dict[str, Usage] = {}


class Sighting(Struct, omit_defaults=True):
    """The times at which one session first and last saw a failure."""

    session: str
    checkout: str
    first: float
    at: float
    # The session had not yet edited anything, so the failure was not its own doing.
    is_inherited: bool
    # It is no assertion, and the session's edits had touched neither the test nor the file under test.
    is_unrelated: bool
    # It went on to edit the test or the file under test, and did not run it again.
    may_be_mended: bool = False


class NamedFailure(Record, kw_only=True):
    file: str
    error: str
    runner: str
    # The check that showed it last: its command, that command's name, and its folder.
    command: str = ""
    check: str = ""
    folder: str = ""
    # The latest sessions that have seen it since it last passed in their checkouts, and the number of earlier ones.
    sightings: list[Sighting] = []
    older_sessions: int = 0
    since: float
    # When it last passed in any checkout, and how many sessions had begun when it last failed.
    passed_at: float = 0.0
    sessions_so_far: int = 0


class Flips(Struct, omit_defaults=True):
    """How often a test passed and failed in runs of one command that had nothing between them."""

    passed: int = 0
    failed: int = 0


class FailuresRow(Record):
    # The keys are the failures' names, and the latest come last.
    failing: dict[str, NamedFailure] = {}
    flaky: dict[str, Flips] = {}


class CheckoutRow(Record):
    # The times of the latest edit, of the latest step that may have changed anything, and of the latest move
    # to another branch.
    edited: float = 0.0
    changed: float = 0.0
    switched: float = 0.0


class OldFailure(Struct, omit_defaults=True):
    name: str
    since: float
    # The earlier sessions that had it.
    sessions: int


class LatestRun(Struct, omit_defaults=True):
    at: float
    # The line without what filters its output, and those filters.
    work: str
    filters: str
    name: str
    seconds: float
    could_start: bool
    failed: list[str]
    # Whatever is not among the failed has passed, and this run has been counted for these flaky tests.
    is_whole: bool
    counted: list[str] = []
    # The failed that earlier sessions had too, and those that none had.
    old: list[OldFailure] = []
    new: list[str] = []
    is_wasted: bool = False


class WorkRow(Record):
    """A task's latest check. A session's own row also has the other fields, for all its subagents."""

    latest: LatestRun | None = None
    # The time of its first edit, and the stems of the files that it has edited lately.
    first_edit: float | None = None
    edited: list[str] = []
    last_prompt: float = 0.0
    # The failures that it has been told of, the number of such remarks, and whether it has heard of a wasted rerun.
    told: list[str] = []
    remarks: int = 0
    knows_of_reruns: bool = False


class RerunsRow(Record):
    """The wasted reruns of one check on one day."""

    name: str
    runs: int = 0
    seconds: float = 0.0


MEMORY = 120 * DAY
# The key is the folder and the command's name.
CHECKS = TableName("checks", MEMORY, row=CheckRow)
# It has one row, under `ALL`.
FAILURES = TableName("named_failures", MEMORY, row=FailuresRow)
ALL = "all"
CHECKOUTS = TableName("checkouts", MEMORY, row=CheckoutRow)
WORK = TableName("check_work", 7 * DAY, row=WorkRow)
RERUNS = TableName("wasted_reruns", MEMORY, row=RerunsRow)
TABLES = (CHECKS, FAILURES, CHECKOUTS, WORK, RERUNS)
