"""`PROVIDERS` is keyed by the provider's name."""

from typing import TypedDict

from msgspec import Struct

from ekglog.core.times import DAY, HOUR
from ekglog.state.store.table import Record, TableName

HALF_LIFE = 3 * HOUR


class Cooldown(Struct):
    """A run of failures. It is kept until the next success, though calls are held back only up to `until`."""

    # The times of the first and the latest failure, and of the end of the wait.
    began: float
    at: float
    until: float
    # A success from this time on ends it.
    since: float
    # Each level multiplies the wait.
    backoff_level: float
    # The batch and the category of the latest failure.
    batch: int | None
    category: str
    # The provider itself asked for the wait.
    stated: bool = False
    failures: int = 0


class Coolable(Record):
    """The fields that a provider and a model share."""

    # The time of the latest success on this machine, and on any other.
    ok_at: float = 0
    relayed_ok_at: float = 0
    cooldown: Cooldown | None = None


class Model(Coolable):
    """The counts fade by event time, and are the same in whatever order the events arrive."""

    # The calls that passed and failed, and the failures that only showed an outage to be still on.
    good: float = 0
    bad: float = 0
    excused: float = 0
    # The passing calls that had a duration, and the sum of those durations.
    timed: float = 0
    time_ms: float = 0
    # The usual seconds between calls.
    gap: float = 0
    # The level that a new cooldown starts at. It carries a brown-out across the successes in between.
    backoff_level: float = 0


class Refusal(TypedDict):
    """The provider has refused over credentials or quota, and has not succeeded since."""

    # The time of the refusal, and the time from which a success ends it.
    at: float
    since: float
    # The error's category and signature.
    category: str
    text: str


class Provider(Coolable):
    # Calls that name no model are under "".
    models: dict[str, Model] = {}
    # The latest time of each recent signature, by its id.
    hits: dict[str, float] = {}
    refusal: Refusal | None = None
    # The first agents that called it. Calls that name no agent are under "".
    callers: list[str] = []


# Rejected credentials do not lapse by the calendar.
PROVIDERS = TableName(
    "providers", 365 * DAY, row=Provider, shortlists=lambda row: row.refusal is not None, keeps_shortlist=True
)
