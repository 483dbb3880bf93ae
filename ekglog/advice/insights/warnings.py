"""Warns of errors that are new, spiking, or back after they had stopped. "Lately" is as of the newest event."""

from collections.abc import Iterator
from typing import NamedTuple

from ekglog.advice.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.advice.insights.significance import poisson_surprise
from ekglog.advice.insights.worth import is_actionable
from ekglog.core.text import quoted_error
from ekglog.core.times import DAY, HOUR, format_span, format_time
from ekglog.state.store.database import Store
from ekglog.state.trackers.activity import PERIOD, PeriodError, periods

_LOOK_BACK = 60 * DAY
_LATELY = {DAY: "day", HOUR: "hour"}
_FEWEST_CALLS_BEFORE = 30
_FEWEST_ERRORS = 3
_SPIKE_FACTOR = 3
_SMALLEST_SPIKE = 5
_SURPRISING = 0.001


class _Sighting(NamedTuple):
    """A period that had the error: its start, the error as it came then, and how many calls went before it."""

    start: float
    error: PeriodError
    calls_before: int


def warnings(store: Store) -> Iterator[Insight]:
    histories: dict[str, list[_Sighting]] = {}
    calls, calls_before, newest = 0, dict.fromkeys(_LATELY, 0), store.newest
    for period in reversed(list(periods(store.tables, newest - _LOOK_BACK))):
        for error in period.errors:
            histories.setdefault(error.id, []).append(_Sighting(period.start, error, calls))
        calls += period.calls
        calls_before.update((span, calls) for span in _LATELY if period.start + PERIOD <= newest - span)
    spans = {span: before for span, before in calls_before.items() if before >= _FEWEST_CALLS_BEFORE}
    for history in histories.values():
        found = (_judge(history, newest, span, before, calls - before) for span, before in spans.items())
        first = None if any(each.error.is_red_check for each in history) else next(filter(None, found), None)
        if first and is_actionable(history[0].error, store.tables):
            yield first


def _judge(history: list[_Sighting], newest: float, span: int, calls_before: int, calls: int) -> Insight | None:
    earlier = [period for period in history if period.start + PERIOD <= newest - span]
    lately = history[len(earlier) :]
    count, count_before = (sum(period.error.times for period in periods) for periods in (lately, earlier))
    if not count:
        return None
    key, error = history[0].error.id, quoted_error(history[0].error.text, 120)
    seen = f"It came {count} time{'s' * (count != 1)} in the log's last {_LATELY[span]}"
    look = f"Look at what changed around {format_time(lately[0].start)}."
    if not earlier:
        by_chance = (calls / (calls + calls_before)) ** count
        if count < _FEWEST_ERRORS or by_chance > _SURPRISING:
            return None
        kind, title = "new", f"New error: {error}"
        description = f"{seen}, and never in the {calls_before:,} calls before. {look}"
    elif _had_stopped(earlier, lately[0].calls_before, count_before):
        kind, title = "back", f"An error is back: {error}"
        gap = format_span(lately[0].start - earlier[-1].start)
        description = f"{seen}, after {gap} without it; it had come {count_before} times. Check if its fix was undone."
    else:
        # One more than was seen, so that an error that was merely rare does not look like a spike.
        expected = (count_before + 1) / calls_before * calls
        if count < max(_SPIKE_FACTOR * expected, _SMALLEST_SPIKE) or poisson_surprise(count, expected) > _SURPRISING:
            return None
        kind, title = "spiking", f"An error is spiking: {error}"
        usual = count_before / calls_before
        description = f"{seen}: {count / calls:.1%} of calls, against {usual:.1%} before. {look}"
    return Insight(
        id=insight_id("warning", kind, key),
        type="warning",
        title=title,
        description=description,
        impact=impact_of(2 * count / calls),
        evidence={
            "kind": kind,
            "signature": key,
            "count": count,
            "calls": calls,
            "count_before": count_before,
            "base_rate": round(count_before / calls_before, 5),
            "since": format_time(lately[0].start),
            "examples": list(dict.fromkeys(each.error.session for each in history if each.error.session))[-EXAMPLES:],
        },
    )


def _had_stopped(earlier: list[_Sighting], calls_at_return: int, count_before: int) -> bool:
    """Tell whether the silence was far longer than the error's old pace allows."""
    active = earlier[-1].calls_before - earlier[0].calls_before
    silent = calls_at_return - earlier[-1].calls_before
    if count_before < _FEWEST_ERRORS or silent < _FEWEST_CALLS_BEFORE:
        return False
    # Errors come in bursts, so the pace is that of the periods that had any. One burst has no pace, only a size.
    expected = (len(earlier) - 1) * silent / active if active else count_before
    return poisson_surprise(0, expected) <= 10 * _SURPRISING
