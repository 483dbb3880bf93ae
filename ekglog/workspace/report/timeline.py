"""Chooses the stretch of time that the report covers, cuts it into equal bins, and sums the periods in each."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ekglog.advice.insights.stats import Sums, window_start
from ekglog.core.times import DAY, HOUR
from ekglog.state.store.database import Store
from ekglog.state.trackers.activity import PERIOD, first_start, periods

_STEPS = (PERIOD, 2 * PERIOD, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY)
_FEWEST_BINS, _MOST_BINS = 12, 96
_USUAL_REACH, _FURTHEST_REACH = 30 * DAY, 365 * DAY
_ENOUGH_CALLS = 10_000


@dataclass(frozen=True)
class Span:
    """Events count from `since` to `until`. The bins begin at `start`, a round time that may be earlier."""

    since: float
    until: float
    start: float
    step: int
    bins: int

    def bin_of(self, at: float) -> int:
        return min(int((at - self.start) // self.step), self.bins - 1)

    def time_of(self, number: int) -> float:
        return self.start + number * self.step


class Timeline:
    """The sums of a span, as a whole and bin by bin, and for each provider the bins in which it had a cooldown."""

    def __init__(self, store: Store, span: Span) -> None:
        self.whole, self.bins = Sums(), [Sums() for _ in range(span.bins)]
        self.cooldowns: dict[str, Counter[int]] = defaultdict(Counter)
        # Periods come newest first, so this is each provider's next period with a success, which ends a cooldown.
        recovery: dict[str, float] = {}
        for period in periods(store.tables, span.since):
            self.whole.add(period)
            self.bins[number := span.bin_of(period.start)].add(period)
            for provider, until in period.cooling.items():
                end = min(until, recovery.get(provider, until))
                self.cooldowns[provider].update(range(number, span.bin_of(end - 1) + 1))
            for origin, totals in period.groups:
                if origin.kind == "llm" and totals.calls > totals.errors + totals.cancelled:
                    recovery[origin.provider] = period.start


def choose_span(store: Store, window: str, at: float) -> Span | None:
    """Return the span, or None if it has no calls. A length counts back from `at`, as it does for `stats`."""
    newest = store.newest
    if window == "auto":
        since, until = _recent_start(store), newest
    else:
        since = first_start(store.tables, window_start(window, at))
        until = newest if window == "all" else max(at, newest)
    if since is None:
        return None
    length = until - since
    step = next((step for step in _STEPS if length / step < _MOST_BINS - 1), None)
    step = step or int(length / DAY / (_MOST_BINS - 1) + 1) * DAY
    unit = min(step, DAY)
    bins = int((until - since // unit * unit) // step) + 1
    padding = max(_FEWEST_BINS - bins, 0)
    return Span(since, until, since // unit * unit - padding * step, step, bins + padding)


def _recent_start(store: Store) -> float | None:
    """Return a month before the newest call, or earlier if that month holds little, as in an imported history."""
    start, newest, calls = None, None, 0
    for period in periods(store.tables):
        newest = period.start if newest is None else newest
        if newest - period.start > (_USUAL_REACH if calls >= _ENOUGH_CALLS else _FURTHEST_REACH):
            break
        start = period.start
        calls += period.calls
    return start
