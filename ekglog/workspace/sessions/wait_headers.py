"""Reads from a refusal's HTTP headers how long the caller should wait."""

import re
import time
from collections.abc import Iterator
from typing import Any

from ekglog.core.events import coerce
from ekglog.core.times import DAY, parse_time
from ekglog.parse.signatures.categories import categorize
from ekglog.parse.signatures.waits import stated_wait

_RESET = r"rate-?limit-(?:.+-)?reset(?:-|$)"
# A bare number from here on is a time since the epoch, not a count of seconds.
_EPOCH_FROM = 1e9
_LONGEST_SEC = 32 * DAY
# A limit on tokens refuses a request that is larger than what is left, so it seldom shows zero.
_NEARLY_SPENT = 0.25


def retry_after(headers: Any, log: str, http_status: int | None) -> float | None:
    """Return the seconds of Retry-After or, for a rate-limit error without one, until the spent limit resets."""
    if not hasattr(headers, "items"):
        return None
    named = {str(name).lower(): value for name, value in headers.items()}
    if (milliseconds := _number(named.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (seconds := _number(named.get("retry-after"))) is not None:
        return seconds
    if (until := parse_time(named.get("retry-after"))) is not None:
        return max(round(until - time.time()), 0)
    reset = _spent_limits_reset(named)
    # A reset is when the limit is whole again. A wait in the text is when this request would fit, which is sooner.
    return reset if reset and _is_rate_limit(log, http_status) and stated_wait(log) is None else None


def _is_rate_limit(log: str, http_status: int | None) -> bool:
    category = categorize(log, kind="llm", http_status=http_status)
    # A limit for the day counts as a quota, and so does an empty account, which no reset refills.
    return category == "rate_limit" or (category == "quota" and "rate limit" in log.lower())


def _spent_limits_reset(named: dict[str, Any]) -> float | None:
    limits = list(_limits(named))
    if spent := [wait for wait, left, _ in limits if left == 0]:
        return max(spent)
    if low := [(share, wait) for wait, _, share in limits if share is not None and share < _NEARLY_SPENT]:
        return min(low)[1]
    # With no counts to go by, any of the limits may be the one, and only the shortest wait is sure not to be too long.
    return min((wait for wait, left, _ in limits if left is None), default=None)


def _limits(named: dict[str, Any]) -> Iterator[tuple[float, float | None, float | None]]:
    """Yield each limit's seconds until its reset, what is left of it, and for tokens what share that is."""
    for name, value in named.items():
        if re.search(_RESET, name) and (wait := _seconds_until(value, named.get("date"))) is not None:
            stem = name.removesuffix("-after")
            left, whole = (_number(named.get(stem.replace("reset", word))) for word in ("remaining", "limit"))
            yield wait, left, left / whole if "token" in name and left is not None and whole else None


def _seconds_until(reset: object, date: object) -> float | None:
    seconds = _number(reset)
    if seconds is None and re.fullmatch(r"(?:[\d.]+(?:ms|[dhms]))+", str(reset)):
        seconds = stated_wait(f"resets in {reset}")
    elif seconds is None or seconds >= _EPOCH_FROM:
        # The server's own clock is the one that its reset goes by.
        until = parse_time(reset)
        seconds = None if until is None else until - (parse_time(date) or time.time())
    return round(seconds, 3) if seconds is not None and 0 <= seconds <= _LONGEST_SEC else None


def _number(value: object) -> float | None:
    number = coerce("retry_after_sec", value)
    return None if number is None else float(number)
