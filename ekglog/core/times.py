"""Times are epoch seconds inside ekglog and RFC 3339 in UTC outside."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from ekglog.core.errors import EkglogError

MINUTE = 60
HOUR = 3600
DAY = 86400
# A call that takes this long is slow.
SLOW_MS = 10_000
# The year 5138 in seconds, but 1973 in milliseconds: larger numbers are in a finer unit.
LATEST = 1e11


def parse_time(value: object) -> float | None:
    """Return the epoch seconds of an RFC 3339 time, an HTTP date or a number, or None. No zone means UTC."""
    if isinstance(value, str):
        try:
            # Nearly every event has RFC 3339 text. Bare digits would pass for a date too, but are a number.
            value = datetime.fromisoformat(value) if ":" in value else float(value)
        except ValueError:
            value = _loosely_written(str(value))
    if isinstance(value, datetime):
        seconds = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        return seconds if 0 <= seconds < LATEST else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < LATEST * 1e9:
        return None
    while value >= LATEST:
        value /= 1000
    return float(value)


def checked_time(value: object) -> float:
    """Do as `parse_time` does for a time that the user gave, and raise `EkglogError` if it is none."""
    if (seconds := parse_time(value)) is None:
        raise EkglogError(f"cannot read the time {value!r:.60}; use RFC 3339 or epoch seconds")
    return seconds


def believed_time(value: object, mtime: float) -> float | None:
    """Return the time of an event in a file that was last changed at `mtime`, unless it lies in that file's future."""
    at = parse_time(value)
    return at if at is not None and at <= mtime + HOUR else None


def _loosely_written(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip().upper().removesuffix("UTC").strip())
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(text)
    except (ValueError, OverflowError, IndexError):
        return None


@lru_cache(maxsize=1024)
def format_time(seconds: float) -> str:
    """Return the time in RFC 3339, with milliseconds only where there are any."""
    whole, milliseconds = divmod(round(round(min(seconds, LATEST), 3) * 1000), 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole)) + (f".{milliseconds:03}Z" if milliseconds else "Z")


def format_span(seconds: float) -> str:
    """Return a length of time in its most natural unit, such as `45 s` or `3 h`."""
    for size, unit in ((DAY, "days"), (HOUR, "h"), (MINUTE, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
