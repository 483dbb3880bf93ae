"""The quarter-hour rows of a span, summed into its bins. Heartbeats are left out, as in `stats`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ekglog.insights.stats import dimensions_of, figures
from ekglog.report.span import Span
from ekglog.store.database import Store
from ekglog.store.table import Row
from ekglog.trackers.activity import HEARTBEAT, SUMS

_MOST_TRACKED_PROVIDERS = 200
_MOST_TRACKED_ERRORS = 20_000


class Series:
    """The sums of some calls, bin by bin."""

    def __init__(self, bins: int) -> None:
        self._cells: list[list[float]] = [[0] * len(SUMS) for _ in range(bins)]
        self.marks: Counter[int] = Counter()

    def add(self, number: int, cell: list[float]) -> None:
        self._cells[number] = [held + more for held, more in zip(self._cells[number], cell, strict=True)]

    def bins(self) -> list[dict[str, Any]]:
        return [figures([cell]) for cell in self._cells]

    def total(self) -> dict[str, Any]:
        return figures(self._cells)


class Timeline:
    """The marks of `pulse` are escalations, and those of a provider are cooldowns."""

    def __init__(self, store: Store, span: Span) -> None:
        self.span = span
        self.pulse = Series(span.bins)
        self.providers: dict[str, Series] = {}
        self.errors: dict[str, Row] = {}
        # Rows come newest first, so this is each provider's next period with a success, which ends a cooldown.
        self._recovery: dict[str, float] = {}
        for row in store["activity"].each(since=span.since):
            number = span.bin_of(row["last"])
            self.pulse.marks[number] += row["escalations"]
            self._add_errors(number, row)
            recovered = self._add_calls(number, row)
            self._add_cooldowns(row)
            self._recovery.update((provider, row["last"]) for provider in recovered)

    def _add_calls(self, number: int, row: Row) -> Iterable[str]:
        """Returns the providers that had a success."""
        recovered = []
        for name, cell in row["cells"].items():
            names = dimensions_of(name)
            if names["source"] == HEARTBEAT:
                continue
            self.pulse.add(number, cell)
            if names["kind"] == "llm" and (provider := names["provider"]):
                if provider not in self.providers and len(self.providers) < _MOST_TRACKED_PROVIDERS:
                    self.providers[provider] = Series(self.span.bins)
                if provider in self.providers:
                    self.providers[provider].add(number, cell)
                    calls, errors, cancelled = cell[:3]
                    if calls > errors + cancelled:
                        recovered.append(provider)
        return recovered

    def _add_cooldowns(self, row: Row) -> None:
        for provider, until in row.get("cooling", {}).items():
            if series := self.providers.get(provider):
                end = min(until, self._recovery.get(provider, until))
                series.marks.update(range(self.span.bin_of(row["last"]), self.span.bin_of(end - 1) + 1))

    def _add_errors(self, number: int, row: Row) -> None:
        for key, error in row["errors"].items():
            if key not in self.errors and len(self.errors) < _MOST_TRACKED_ERRORS:
                self.errors[key] = error | {"id": key, "count": 0, "last": row["last"], "bins": Counter()}
            if known := self.errors.get(key):
                known["count"] += error["count"]
                known["bins"][number] += error["count"]
