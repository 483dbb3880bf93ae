"""Words the outage of a tool or a host. Its times are absolute, so that the words stay true in a file."""

import math
import re

from ekglog.advice.policy.answers import Outage
from ekglog.advice.policy.ranks import CAUSES
from ekglog.core.text import quoted
from ekglog.core.times import format_time
from ekglog.parse.signatures.categories import categorize
from ekglog.state.trackers.outages import MOST_SESSIONS, Service

_STATUS_LINE = r"(?i)\b(?:500 internal server error|502 bad gateway|503 service unavailable|504 gateway time-?out)\b"


def as_outage(found: Service) -> Outage:
    since, retry_at = format_time(int(found.began)), format_time(math.ceil(found.until))
    (kind, _, name), sessions = found.name.partition(" "), len(found.sessions)
    message = (
        f"The {kind} {quoted(name, 80, is_name=True)} seems down for everyone: "
        f"{sessions}{' or more' if sessions == MOST_SESSIONS else ''} sessions have failed on it "
        f"since {since} with no success, the last with {_symptom(found.text)}. "
        f"{'It asked for a wait' if found.until == found.stated_until else 'It is cooling down'} until {retry_at}."
    )
    return Outage(kind=kind, name=name, sessions=sessions, since=since, retry_at=retry_at, message=message)


def _symptom(error: str) -> str:
    """Name the kind of failure. Every task is told, and the error's own words may be about one task's customer."""
    if status := re.search(_STATUS_LINE, error):
        return quoted(status[0])
    return CAUSES.get(categorize(error), "a fault of the service")
