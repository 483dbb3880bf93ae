"""Counts calls and errors by the quarter of an hour, for `stats`, warnings and the report.

The rows are kept for good. Everything in a row is capped, so that a flood of distinct names cannot grow it.
"""

from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple, TypedDict, cast

from ekglog.core.events import LATE_OUTCOME
from ekglog.core.kinds import Status
from ekglog.core.times import MINUTE
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures import family_of
from ekglog.state.store.table import TableName, Tables, Timed

PERIOD = 15 * MINUTE
HEARTBEAT = "heartbeat"
OTHERS = "(others)"
_MOST_GROUPS = 200
_MOST_ERRORS = 50
_MOST_COOLING = 50


class Origin(NamedTuple):
    """Who called what. Each field is the event's field of that name, or empty."""

    kind: str
    tool: str
    provider: str
    model: str
    source: str
    channel: str
    agent: str


class Totals(NamedTuple):
    """The sums over some calls. `timed` counts those that have a duration."""

    calls: int = 0
    errors: int = 0
    cancelled: int = 0
    timed: int = 0
    duration_ms: float = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: float = 0


class PeriodError(NamedTuple):
    """A family of errors within one period. The fields are those of `_StoredError`."""

    id: str
    times: int
    text: str
    category: str
    is_red_check: bool
    session: str


class PeriodSummary(NamedTuple):
    """When a period starts, and its calls and errors."""

    start: float
    calls: int
    errors: list[PeriodError]


class Period(NamedTuple):
    """All that is known of a period. The fields are those of `PeriodRow`."""

    start: float
    groups: list[tuple[Origin, Totals]]
    errors: list[PeriodError]
    escalations: int
    cooling: dict[str, float]


class _Group(TypedDict):
    """The calls of one period that have the same origin."""

    # What the calls share, as in `Origin`.
    kind: str
    tool: str
    provider: str
    model: str
    source: str
    channel: str
    agent: str
    # All the calls, and those that failed, were cancelled, or have a duration.
    calls: int
    errors: int
    cancelled: int
    timed: int
    # The sums of the events' fields of the same names.
    duration_ms: float
    tokens_in: int
    tokens_out: int
    cost_usd: float


class _StoredError(TypedDict):
    # How often the family came in the period.
    times: int
    # The family's text, and the category of its first error.
    text: str
    category: str
    # Its first error was a failing test, lint or build.
    is_red_check: bool
    # The session or task of its first error, or empty.
    session: str


class PeriodRow(Timed):
    """A quarter of an hour. Its `last` is the time at which it starts."""

    # The key only tells one origin from another.
    groups: dict[str, _Group]
    # The key is the family's id. Heartbeats are left out.
    errors: dict[str, _StoredError]
    # How many chains and loops reached their threshold.
    escalations: int
    # For each provider, the latest end of a cooldown that was set in this period.
    cooling: dict[str, float]


ACTIVITY: TableName[PeriodRow] = TableName("activity")

_origin_fields, _totals_fields = itemgetter(*Origin._fields), itemgetter(*Totals._fields)


def count(event: PreparedEvent, tables: Tables) -> PeriodRow:
    """Count the event, and return the row of its period."""
    number = event.at // PERIOD
    period = tables[ACTIVITY][key := _period_key(number)]
    if period is None:
        period = {"last": number * PERIOD, "groups": {}, "errors": {}, "escalations": 0, "cooling": {}}
        tables[ACTIVITY][key] = period
    origin = Origin(event.kind, event.tool, event.provider, event.model, event.source, event.channel, event.agent)
    key = "\t".join(origin)
    group = period["groups"].get(key) or _add_group(period["groups"], key, origin)
    if not event.written.get("id", "").endswith(LATE_OUTCOME):
        group["calls"] += 1
    if event.status == Status.ERROR:
        group["errors"] += 1
        if event.source != HEARTBEAT:
            _count_error(event, period["errors"])
    elif event.status == Status.CANCELLED:
        group["cancelled"] += 1
    if event.duration_ms is not None:
        group["timed"] += 1
        group["duration_ms"] += event.duration_ms
    for spent in ("tokens_in", "tokens_out", "cost_usd"):
        if spent in event.written:
            group[spent] += event.written[spent]
    return period


def count_escalation(event: PreparedEvent, period: PeriodRow) -> None:
    period["escalations"] += event.source != HEARTBEAT


def note_cooldown(period: PeriodRow, provider: str, until: float) -> None:
    """Note that a cooldown was set in this period."""
    cooling = period["cooling"]
    if provider in cooling or len(cooling) < _MOST_COOLING:
        cooling[provider] = max(until, cooling.get(provider, 0))


def periods(tables: Tables, since: float = -1.0) -> Iterator[Period]:
    """Yield the periods that start at `since` or later, newest first."""
    for row in tables[ACTIVITY].each(since=since):
        groups = [(Origin._make(_origin_fields(g)), Totals._make(_totals_fields(g))) for g in row["groups"].values()]
        yield Period(row["last"], groups, _errors_in(row), row["escalations"], row["cooling"])


def summaries(tables: Tables, since: float = -1.0) -> Iterator[PeriodSummary]:
    """Yield the same periods as `periods`, more quickly and in less detail."""
    for row in tables[ACTIVITY].each(since=since):
        yield PeriodSummary(row["last"], sum(group["calls"] for group in row["groups"].values()), _errors_in(row))


def first_start(tables: Tables, since: float = -1.0) -> float | None:
    """Return the start of the oldest period from `since` on, or None if there is none."""
    return min((row["last"] for row in tables[ACTIVITY].each(since=since)), default=None)


def has_calls_before(tables: Tables, before: float) -> bool:
    return any(row["last"] < before for row in tables[ACTIVITY].each())


def has_calls(tables: Tables) -> bool:
    return bool(tables[ACTIVITY].newest(1))


def _errors_in(period: PeriodRow) -> list[PeriodError]:
    return [PeriodError(id=key, **error) for key, error in period["errors"].items()]


@lru_cache(maxsize=64)
def _period_key(number: float) -> str:
    return str(int(number))


def _add_group(groups: dict[str, _Group], key: str, origin: Origin) -> _Group:
    """Return a new group or, once the period is full, the one that all further names share."""
    if len(groups) >= _MOST_GROUPS:
        kind, *names = origin
        origin = Origin(kind, *(name if name in ("", HEARTBEAT) else OTHERS for name in names))
        key = "\t".join(origin)
    return groups.setdefault(key, cast(_Group, origin._asdict() | Totals()._asdict()))


def _count_error(event: PreparedEvent, errors: dict[str, _StoredError]) -> None:
    key, text = family_of(event.signature.text)
    if key in errors:
        errors[key]["times"] += 1
    elif len(errors) < _MOST_ERRORS:
        errors[key] = {
            "times": 1,
            "text": text,
            "category": event.signature.category,
            "is_red_check": event.is_red_check,
            "session": event.session or event.task,
        }
