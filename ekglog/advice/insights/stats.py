"""Adds up the calls and errors over a window of time."""

import re
from collections import Counter
from collections.abc import Iterable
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
from ekglog.state.trackers.activity import HEARTBEAT, PERIOD, Origin, PeriodError, Totals, periods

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


def window_start(window: str, at: float) -> float:
    """Return the start of the quarter of an hour in which the window begins."""
    if window == "all":
        return 0.0
    if not (given := re.fullmatch(r"([1-9]\d{0,5})([mhdw])", window)):
        raise EkglogError(f"cannot read the window {window!r:.40}; use one such as 6h, 24h, 7d or all")
    return max((at - int(given[1]) * _UNITS[given[2]]) // PERIOD * PERIOD, 0.0)


def stats(store: Store, window: str, at: float) -> dict[str, Any]:
    since = window_start(window, at)
    groups: dict[Origin, Totals] = {}
    errors: dict[str, PeriodError] = {}
    counts: Counter[str] = Counter()
    escalations, starts = 0, []
    for period in periods(store.tables, since):
        starts.append(period.start)
        escalations += period.escalations
        for origin, totals in period.groups:
            groups[origin] = added(groups[origin], totals) if origin in groups else totals
        for error in period.errors:
            errors.setdefault(error.id, error)
            counts[error.id] += error.times
    commonest = sorted(errors.values(), key=lambda error: (-counts[error.id], error.id))
    top = islice((error for error in commonest if is_actionable(error, store.tables)), _MOST_SIGNATURES)
    work = {origin: totals for origin, totals in groups.items() if origin.source != HEARTBEAT}
    return {
        "window": window,
        "since": format_time(since) if since else None,
        "first_day": format_time(min(starts))[:10] if starts else None,
        "last_day": format_time(max(starts))[:10] if starts else None,
        **figures(work.values()),
        "escalations": escalations,
        "told": told_totals(store.tables, since),
        "heartbeats": figures(totals for origin, totals in groups.items() if origin.source == HEARTBEAT),
        **{f"by_{dimension}": _by(dimension, work) for dimension in Origin._fields},
        "top_signatures": [{"id": e.id, "text": e.text, "category": e.category, "count": counts[e.id]} for e in top],
    }


def added(one: Totals, other: Totals) -> Totals:
    return Totals(*map(add, astuple(one), astuple(other)))


def figures(parts: Iterable[Totals]) -> Figures:
    """Return the figures of all the parts together."""
    total = reduce(added, parts, Totals())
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


def _by(dimension: str, work: dict[Origin, Totals]) -> list[dict[str, Any]]:
    """Return the figures for each value of one field of `Origin`, busiest first."""
    groups: dict[str, list[Totals]] = {}
    for origin, totals in work.items():
        if name := getattr(origin, dimension):
            groups.setdefault(name, []).append(totals)
    rows: list[dict[str, Any]] = [{"name": name, **figures(group)} for name, group in groups.items()]
    return sorted(rows, key=lambda row: (-row["calls"], row["name"]))[:_MOST_NAMES]
