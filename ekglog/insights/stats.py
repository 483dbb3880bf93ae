"""Totals over a window of time."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ekglog.base.errors import EkglogError
from ekglog.base.times import DAY, HOUR, MINUTE, format_time
from ekglog.store.database import Store
from ekglog.store.table import Row
from ekglog.trackers.activity import DIMENSIONS, HEARTBEAT, PERIOD, SUMS

_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_MOST_NAMES = 50
_MOST_SIGNATURES = 10


def window_start(window: str, at: float) -> float:
    """The start of the quarter of an hour in which the window begins."""
    if window == "all":
        return 0.0
    if not (given := re.fullmatch(r"([1-9]\d{0,5})([mhdw])", window)):
        raise EkglogError(f"cannot read the window {window!r:.40}; use one such as 6h, 24h, 7d or all")
    return max((at - int(given[1]) * _UNITS[given[2]]) // PERIOD * PERIOD, 0.0)


def stats(store: Store, window: str, at: float) -> dict[str, Any]:
    since = window_start(window, at)
    cells: dict[str, list[float]] = {}
    errors: dict[str, Row] = {}
    escalations = 0
    for row in store["activity"].each(since=since):
        escalations += row["escalations"]
        for name, cell in row["cells"].items():
            cells[name] = summed((cells[name], cell)) if name in cells else cell
        for key, error in row["errors"].items():
            blank = {"id": key, "text": error["text"], "category": error["category"], "count": 0}
            errors.setdefault(key, blank)["count"] += error["count"]
    named = [(dimensions_of(name), cell) for name, cell in cells.items()]
    work = [(names, cell) for names, cell in named if names["source"] != HEARTBEAT]
    return {
        "window": window,
        "since": format_time(since) if since else None,
        **figures(cell for _, cell in work),
        "escalations": escalations,
        "heartbeats": figures(cell for names, cell in named if names["source"] == HEARTBEAT),
        **{f"by_{dimension}": _by(dimension, work) for dimension in DIMENSIONS},
        "top_signatures": sorted(errors.values(), key=lambda error: (-error["count"], error["id"]))[:_MOST_SIGNATURES],
    }


def dimensions_of(cell_name: str) -> dict[str, str]:
    return dict(zip(DIMENSIONS, cell_name.split("\t"), strict=True))


def summed(cells: Iterable[list[float]]) -> list[float]:
    return [sum(column) for column in zip([0] * len(SUMS), *cells, strict=True)]


def figures(cells: Iterable[list[float]]) -> dict[str, Any]:
    """Cancelled calls count neither way in the error rate."""
    sums: dict[str, Any] = dict(zip(SUMS, summed(cells), strict=True))
    timed, duration, judged = sums.pop("timed"), sums.pop("duration_ms"), sums["calls"] - sums["cancelled"]
    return sums | {
        "cost_usd": round(sums["cost_usd"], 6),
        "error_rate": round(sums["errors"] / judged, 4) if judged else 0.0,
        "avg_duration_ms": round(duration / timed, 1) if timed else None,
    }


def _by(dimension: str, cells: list[tuple[dict[str, str], list[float]]]) -> list[dict[str, Any]]:
    groups: dict[str, list[list[float]]] = {}
    for names, cell in cells:
        if names[dimension]:
            groups.setdefault(names[dimension], []).append(cell)
    rows = [{"name": name, **figures(group)} for name, group in groups.items()]
    return sorted(rows, key=lambda row: (-row["calls"], row["name"]))[:_MOST_NAMES]
