"""Works out the geometry of the charts. Positions across are percentages, so charts stretch and their text does not."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from ekglog.core.times import DAY, HOUR
from ekglog.workspace.report.timeline import Span

_TICK_STEPS = (HOUR // 2, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY)
_MOST_TICKS = 8
# A label nearer to an edge than this, in percent, would be cut off on a phone.
_MARGIN = 6


def ticks(span: Span) -> Iterator[tuple[float, str]]:
    """Yield the position and the label of each tick on the time axis."""
    length = span.bins * span.step
    step = next((step for step in _TICK_STEPS if length / step <= _MOST_TICKS), None)
    step = step or math.ceil(length / _MOST_TICKS / DAY) * DAY
    for at in range(math.ceil(span.start / step) * step, int(span.start + length), step):
        moment, x = datetime.fromtimestamp(at, UTC), 100 * (at - span.start) / length
        within_a_year = f"{moment:%H:%M}" if at % DAY else f"{moment.day} {moment:%b}"
        if _MARGIN <= x <= 100 - _MARGIN:
            yield round(x, 2), f"{moment:%b %Y}" if length > 400 * DAY else within_a_year


def ceiling(values: Sequence[float | None]) -> float:
    """Return the top of an axis: a round number, with a whole half, that no value exceeds."""
    top = max([2, *filter(None, values)])
    magnitude = 10 ** math.floor(math.log10(top))
    factors = (1, 2, 4, 6, 8, 10) if magnitude == 1 else (1, 1.6, 2, 3, 4, 5, 6, 8, 10)
    return float(next(factor * magnitude for factor in factors if factor * magnitude >= top))


def bar_height(value: float, top: float, room: int) -> float:
    """Return the height in pixels. One error among thousands of calls still shows."""
    return max(round(room * value / top, 1), 2) if value else 0
