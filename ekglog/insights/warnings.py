"""Warnings: errors that are new, spiking, or back after they had stopped. "Lately" is as of the newest event."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ekglog.base.text import quoted
from ekglog.base.times import DAY, HOUR, format_span, format_time
from ekglog.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.insights.significance import poisson_surprise
from ekglog.store.database import Store
from ekglog.store.table import Row
from ekglog.trackers.activity import PERIOD

_LOOK_BACK = 60 * DAY
_LATELY = {DAY: "day", HOUR: "hour"}
_FEWEST_CALLS_BEFORE = 30
_FEWEST_ERRORS = 3
_SPIKE_FACTOR = 3
_SMALLEST_SPIKE = 5
_SURPRISING = 0.001


@dataclass
class _Course:
    """One error over time: for each period that had it, the period's time, the count, and the calls before it."""

    about: Row
    periods: list[tuple[float, int, int]] = field(default_factory=list)
    sessions: dict[str, None] = field(default_factory=dict)


def warnings(store: Store) -> Iterator[Insight]:
    newest = store.progress["last"]
    courses: dict[str, _Course] = {}
    calls, calls_before = 0, dict.fromkeys(_LATELY, 0)
    for _, row in reversed(store["activity"].newest(since=newest - _LOOK_BACK)):
        for key, error in row["errors"].items():
            course = courses.setdefault(key, _Course(error))
            course.periods.append((row["last"], error["count"], calls))
            if "session" in error:
                course.sessions[error["session"]] = None
        calls += sum(cell[0] for cell in row["cells"].values())
        calls_before.update((span, calls) for span in _LATELY if row["last"] + PERIOD <= newest - span)
    for key, course in courses.items():
        for span, before in calls_before.items():
            if before >= _FEWEST_CALLS_BEFORE and (found := _judge(key, course, newest, span, before, calls - before)):
                yield found
                break


def _judge(key: str, course: _Course, newest: float, span: int, calls_before: int, calls: int) -> Insight | None:
    earlier = [period for period in course.periods if period[0] + PERIOD <= newest - span]
    lately = course.periods[len(earlier) :]
    count, count_before = (sum(period[1] for period in periods) for periods in (lately, earlier))
    if not count:
        return None
    error = quoted(course.about["text"].removesuffix("."), 120)
    seen = f"It came {count} time{'s' * (count != 1)} in the log's last {_LATELY[span]}"
    # A red test that is new or back is the normal course of work.
    remarkable = not course.about["ordinary"]
    if not earlier:
        by_chance = (calls / (calls + calls_before)) ** count
        if count < _FEWEST_ERRORS or by_chance > _SURPRISING or not remarkable:
            return None
        kind, title = "new", f"New error: {error}"
        description = f"{seen}, and never in the {calls_before:,} calls before. Look at what changed."
    elif remarkable and _had_stopped(earlier, lately[0][2], count_before):
        kind, title = "back", f"An error is back: {error}"
        gap = format_span(lately[0][0] - earlier[-1][0])
        description = f"{seen}, after {gap} without it; it had come {count_before} times. Check if its fix was undone."
    else:
        # One more than was seen, so that an error that was merely rare does not look like a spike.
        expected = (count_before + 1) / calls_before * calls
        if count < max(_SPIKE_FACTOR * expected, _SMALLEST_SPIKE) or poisson_surprise(count, expected) > _SURPRISING:
            return None
        kind, title = "spiking", f"An error is spiking: {error}"
        usual = count_before / calls_before
        description = f"{seen}: {count / calls:.1%} of calls, against {usual:.1%} before. Look at what changed."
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
            "since": format_time(lately[0][0]),
            "examples": list(course.sessions)[-EXAMPLES:],
        },
    )


def _had_stopped(earlier: list[tuple[float, int, int]], calls_at_return: int, count_before: int) -> bool:
    """Whether the silence was far longer than the error's old pace allows."""
    active = earlier[-1][2] - earlier[0][2]
    silent = calls_at_return - earlier[-1][2]
    if count_before < _FEWEST_ERRORS or silent < _FEWEST_CALLS_BEFORE:
        return False
    # Errors come in bursts, so the pace is that of the periods that had any. One burst has no pace, only a size.
    expected = (len(earlier) - 1) * silent / active if active else count_before
    return poisson_surprise(0, expected) <= 10 * _SURPRISING
