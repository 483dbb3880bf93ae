"""Counts calls and errors by the quarter of an hour, for `stats`, warnings and the report.

The rows are kept for good. Everything in a row is capped, so that a flood of distinct names cannot grow it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from ekglog.core.events import LATE_OUTCOME
from ekglog.core.times import MINUTE
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures import family_of
from ekglog.state.store.table import Record, TableName, Tables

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


class Totals(Struct, array_like=True):
    """The sums over some calls. `timed` counts those that have a duration."""

    calls: int = 0
    errors: int = 0
    cancelled: int = 0
    timed: int = 0
    duration_ms: float = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: int | float = 0


class PeriodError(Struct):
    """A family of errors within one period."""

    # The family's id and text, and the category of its first error.
    id: str
    text: str
    category: str
    # Its first error was a failing test, lint or build.
    is_red_check: bool
    # The session or task of its first error, or empty.
    session: str
    times: int = 1


class Period(Record):
    """A quarter of an hour."""

    # The key is the fields of an `Origin`, with tabs between them.
    totals: dict[str, Totals] = {}
    # The key is the family's id. Heartbeats are left out.
    families: dict[str, PeriodError] = {}
    # How many chains and loops reached their threshold.
    escalations: int = 0
    # For each provider, the latest end of a cooldown that was set in this period.
    cooling: dict[str, float] = {}

    @property
    def start(self) -> float:
        return self.last

    @property
    def calls(self) -> int:
        return sum(totals.calls for totals in self.totals.values())

    @property
    def groups(self) -> list[tuple[Origin, Totals]]:
        return [(Origin(*key.split("\t")), totals) for key, totals in self.totals.items()]

    @property
    def errors(self) -> list[PeriodError]:
        return list(self.families.values())


ACTIVITY = TableName("activity", row=Period)


def count(event: PreparedEvent, tables: Tables) -> Period:
    """Count the event, and return its period."""
    number, written = int(event.at // PERIOD), event.written
    period = tables[ACTIVITY][key := str(number)]
    if period is None:
        period = tables[ACTIVITY][key] = Period(float(number * PERIOD))
    origin = "\t".join((event.kind, event.tool, event.provider, event.model, event.source, event.channel, event.agent))
    totals = period.totals.get(origin) or _add_group(period.totals, origin)
    if "id" not in written or not written["id"].endswith(LATE_OUTCOME):
        totals.calls += 1
    if event.status == "error":
        totals.errors += 1
        if event.source != HEARTBEAT:
            _count_error(event, period.families)
    elif event.status == "cancelled":
        totals.cancelled += 1
    if event.duration_ms is not None:
        totals.timed += 1
        totals.duration_ms += event.duration_ms
    totals.tokens_in += written.get("tokens_in", 0)
    totals.tokens_out += written.get("tokens_out", 0)
    totals.cost_usd += written.get("cost_usd", 0)
    return period


def count_escalation(event: PreparedEvent, period: Period) -> None:
    period.escalations += event.source != HEARTBEAT


def note_cooldown(period: Period, provider: str, until: float) -> None:
    """Note that a cooldown was set in this period."""
    cooling = period.cooling
    if provider in cooling or len(cooling) < _MOST_COOLING:
        cooling[provider] = max(until, cooling.get(provider, 0))


def periods(tables: Tables, since: float = -1.0) -> Iterator[Period]:
    """Yield the periods that start at `since` or later, newest first."""
    return tables[ACTIVITY].each(since=since)


def first_start(tables: Tables, since: float = -1.0) -> float | None:
    """Return the start of the oldest period from `since` on, or None if there is none."""
    return min((start for start in tables[ACTIVITY].latest_times(-1) if start >= since), default=None)


def has_calls_before(tables: Tables, before: float) -> bool:
    return any(start < before for start in tables[ACTIVITY].latest_times(-1))


def has_calls(tables: Tables) -> bool:
    return bool(tables[ACTIVITY].latest_times(1))


def _add_group(groups: dict[str, Totals], origin: str) -> Totals:
    """Return a new group or, once the period is full, the one that all further names share."""
    if len(groups) >= _MOST_GROUPS:
        kind, *names = origin.split("\t")
        origin = "\t".join((kind, *(name if name in ("", HEARTBEAT) else OTHERS for name in names)))
    return groups.setdefault(origin, Totals())


def _count_error(event: PreparedEvent, errors: dict[str, PeriodError]) -> None:
    key, text = family_of(event.signature.text)
    if key in errors:
        errors[key].times += 1
    elif len(errors) < _MOST_ERRORS:
        errors[key] = PeriodError(key, text, event.signature.category, event.is_red_check, event.session or event.task)
