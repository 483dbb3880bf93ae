"""Sums the quarter hours of a span into its bins. Heartbeats are left out, as in `stats`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ekglog.advice.insights.stats import Figures, added, figures
from ekglog.state.store.database import Store
from ekglog.state.trackers.activity import HEARTBEAT, Period, PeriodError, Totals, periods
from ekglog.workspace.report.span import Span

_MOST_TRACKED_PROVIDERS = 200
_MOST_TRACKED_ERRORS = 20_000


class Series:
    """The sums of some calls, bin by bin."""

    def __init__(self, bins: int) -> None:
        self._totals = [Totals()] * bins
        # For each bin, how many escalations or cooldowns the chart marks there.
        self.marks: Counter[int] = Counter()

    def add(self, number: int, totals: Totals) -> None:
        self._totals[number] = added(self._totals[number], totals)

    def bins(self) -> list[Figures]:
        return [figures([totals]) for totals in self._totals]

    def total(self) -> Figures:
        return figures(self._totals)


@dataclass
class ErrorTrend:
    """A family of errors over the span."""

    # The family as its newest period has it, and that period's start.
    latest: PeriodError
    last: float
    # How often it came, in all and in each bin.
    count: int = 0
    bins: Counter[int] = field(default_factory=Counter)


class Timeline:
    """The series of a span. The marks of `pulse` are escalations, and those of a provider are cooldowns."""

    def __init__(self, store: Store, span: Span) -> None:
        self.span = span
        self.pulse = Series(span.bins)
        self.providers: dict[str, Series] = {}
        self.errors: dict[str, ErrorTrend] = {}
        # Periods come newest first, so this is each provider's next period with a success, which ends a cooldown.
        self._recovery: dict[str, float] = {}
        for period in periods(store.tables, span.since):
            number = span.bin_of(period.start)
            self.pulse.marks[number] += period.escalations
            self._add_errors(number, period)
            recovered = self._add_calls(number, period)
            self._add_cooldowns(period)
            self._recovery.update((provider, period.start) for provider in recovered)

    def _add_calls(self, number: int, period: Period) -> Iterable[str]:
        """Add the period's calls, and return the providers that had a success."""
        recovered = []
        for origin, totals in period.groups:
            if origin.source == HEARTBEAT:
                continue
            self.pulse.add(number, totals)
            if origin.kind == "llm" and (provider := origin.provider):
                if provider not in self.providers and len(self.providers) < _MOST_TRACKED_PROVIDERS:
                    self.providers[provider] = Series(self.span.bins)
                if provider in self.providers:
                    self.providers[provider].add(number, totals)
                    if totals.calls > totals.errors + totals.cancelled:
                        recovered.append(provider)
        return recovered

    def _add_cooldowns(self, period: Period) -> None:
        for provider, until in period.cooling.items():
            if series := self.providers.get(provider):
                end = min(until, self._recovery.get(provider, until))
                series.marks.update(range(self.span.bin_of(period.start), self.span.bin_of(end - 1) + 1))

    def _add_errors(self, number: int, period: Period) -> None:
        for error in period.errors:
            if error.id not in self.errors and len(self.errors) < _MOST_TRACKED_ERRORS:
                self.errors[error.id] = ErrorTrend(error, period.start)
            if trend := self.errors.get(error.id):
                trend.count += error.times
                trend.bins[number] += error.times
