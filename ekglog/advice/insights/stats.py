"""Adds up the calls and errors over a window of time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice
from operator import add
from typing import Any, TypedDict

from msgspec.structs import astuple

from ekglog.advice.insights.worth import is_actionable
from ekglog.advice.lessons.evidence import told_totals
from ekglog.core.errors import EkglogError
from ekglog.core.times import DAY, HOUR, MINUTE, format_time
from ekglog.state.store.database import Store
from ekglog.state.store.table import Tables
from ekglog.state.trackers.activity import HEARTBEAT, PERIOD, Origin, Period, PeriodError, Totals, periods

_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_MOST_NAMES = 50
_MOST_SIGNATURES = 10


class Figures(TypedDict):
    """The `Totals` of some calls, as they are shown."""

    calls: int
    errors: int
    cancelled: int
    tokens_in: int
    tokens_out: int
    cost_usd: float
    # Cancelled calls count neither way.
    error_rate: float
    # This is None if no call has a duration.
    avg_duration_ms: float | None


class Sums:
    """The sums over some periods, which are added newest first."""

    def __init__(self) -> None:
        self.groups: dict[Origin, Totals] = defaultdict(Totals)
        self.escalations = 0
        self.starts: list[float] = []
        # For each family of errors: how often it came, the family as its newest period has it, and that period's start.
        self.counts: Counter[str] = Counter()
        self.latest: dict[str, tuple[PeriodError, float]] = {}

    def add(self, period: Period) -> None:
        self.escalations += period.escalations
        self.starts.append(period.start)
        for origin, totals in period.groups:
            self.groups[origin] = _added(self.groups[origin], totals)
        for error in period.errors:
            self.counts[error.id] += error.times
            self.latest.setdefault(error.id, (error, period.start))

    def work(self, **wanted: str) -> Figures:
        """Return the figures of the calls whose origin has these fields. Heartbeats are left out."""
        return _figures(totals for _, totals in self._groups(wanted))

    def by(self, dimension: str, **wanted: str) -> list[dict[str, Any]]:
        """Return those figures for each value of one field of the origin, with it as their `name`, busiest first."""
        groups = defaultdict(list)
        for origin, totals in self._groups(wanted):
            groups[getattr(origin, dimension)].append(totals)
        rows: list[dict[str, Any]] = [{"name": name, **_figures(group)} for name, group in groups.items() if name]
        return sorted(rows, key=lambda row: (-row["calls"], row["name"]))

    def _groups(self, wanted: dict[str, str]) -> Iterator[tuple[Origin, Totals]]:
        for origin, totals in self.groups.items():
            if origin.source != HEARTBEAT and all(getattr(origin, field) == value for field, value in wanted.items()):
                yield origin, totals

    def commonest(self, tables: Tables, fewest: int = 1) -> Iterator[PeriodError]:
        """Yield the errors that someone can act on, commonest first."""
        for key, times in sorted(self.counts.items(), key=lambda item: (-item[1], item[0])):
            if times >= fewest and is_actionable(error := self.latest[key][0], tables):
                yield error


def window_start(window: str, at: float) -> float:
    """Return the start of the quarter of an hour in which the window begins."""
    if window == "all":
        return 0.0
    if not (given := re.fullmatch(r"([1-9]\d{0,5})([mhdw])", window)):
        raise EkglogError(f"cannot read the window {window!r:.40}; use one such as 6h, 24h, 7d or all")
    return max((at - int(given[1]) * _UNITS[given[2]]) // PERIOD * PERIOD, 0.0)


def stats(store: Store, window: str, at: float) -> dict[str, Any]:
    since, sums = window_start(window, at), Sums()
    for period in periods(store.tables, since):
        sums.add(period)
    top, counts = islice(sums.commonest(store.tables), _MOST_SIGNATURES), sums.counts
    return {
        "window": window,
        "since": format_time(since) if since else None,
        "first_day": format_time(sums.starts[-1])[:10] if sums.starts else None,
        "last_day": format_time(sums.starts[0])[:10] if sums.starts else None,
        **sums.work(),
        "escalations": sums.escalations,
        "told": told_totals(store.tables, since),
        "heartbeats": _figures(totals for origin, totals in sums.groups.items() if origin.source == HEARTBEAT),
        **{f"by_{dimension}": sums.by(dimension)[:_MOST_NAMES] for dimension in Origin._fields},
        "top_signatures": [{"id": e.id, "text": e.text, "category": e.category, "count": counts[e.id]} for e in top],
    }


def _added(one: Totals, other: Totals) -> Totals:
    return Totals(*map(add, astuple(one), astuple(other)))


def _figures(parts: Iterable[Totals]) -> Figures:
    total = reduce(_added, parts, Totals())
    judged = total.calls - total.cancelled
    return {
        "calls": total.calls,
        "errors": total.errors,
        "cancelled": total.cancelled,
        "tokens_in": total.tokens_in,
        "tokens_out": total.tokens_out,
        "cost_usd": round(total.cost_usd, 6),
        "error_rate": round(total.errors / judged, 4) if judged else 0.0,
        "avg_duration_ms": round(total.duration_ms / total.timed, 1) if total.timed else None,
    }
