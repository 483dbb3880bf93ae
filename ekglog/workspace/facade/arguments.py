"""Reads the arguments that several of the workspace's methods take."""

import time
from collections.abc import Iterable
from datetime import datetime

from ekglog.core.errors import EkglogError
from ekglog.core.times import parse_time

When = str | float | datetime | None


def as_seconds(at: When) -> float:
    seconds = time.time() if at is None else parse_time(at)
    if seconds is None:
        raise EkglogError(f"cannot read the time {at!r:.60}; use RFC 3339 or epoch seconds")
    return seconds


def as_names(candidates: Iterable[str] | None) -> list[str]:
    return [candidates] if isinstance(candidates, str) else list(candidates or ())
