"""Words the outage of a tool or a host. Its times are absolute, so that the words stay true in a file."""

from __future__ import annotations

import math

from ekglog.advice.answers import Outage
from ekglog.base.text import quoted
from ekglog.base.times import format_time
from ekglog.trackers.outages import MOST_SESSIONS, CurrentOutage


def as_outage(found: CurrentOutage) -> Outage:
    since, retry_at = format_time(int(found.began)), format_time(math.ceil(found.until))
    sessions = f"{found.sessions}{' or more' if found.sessions == MOST_SESSIONS else ''} sessions"
    message = (
        f"The {found.kind} {quoted(found.name, 80)} seems down for everyone: {sessions} have failed on it "
        f"since {since} with no success, the last with {quoted(found.text.removesuffix('.'), 100)}. "
        f"{'It asked for a wait' if found.stated else 'It is cooling down'} until {retry_at}."
    )
    return Outage(
        kind=found.kind, name=found.name, sessions=found.sessions, since=since, retry_at=retry_at, message=message
    )
