"""Reads the date at which a provider says that its limit resets. A time with no zone is taken for UTC."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from ekglog.core.times import parse_time

_LEAD = (
    r"(?i)(?:resets?|renews?|resumes?|regain access|(?:try|available) again|retry|blocked|limited)"
    r"(?: \w+){0,2}?(?: (?:at|on|after|until))?:? "
)
_ISO = r"(?P<day>\d{4}-\d\d-\d\d)(?:(?:T| at | )(?P<clock>\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<zone>Z|[+-]\d\d:?\d\d)?)?"
_FIELD = (
    r"""(?i)(?:reset(?:s?_?at|_?time)?\\?["']? ?[:=] ?\\?["']?|limit reached\|)"""
    r"""(\d{10}(?:\d{3})?\b|\d{4}-[\d:T.+Z-]{5,30})"""
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_SPOKEN = (
    rf"(?:(?P<month>{_MONTHS.replace(' ', '|')})[a-z]* "
    r"(?P<date>\d\d?)(?:st|nd|rd|th)?,?(?: (?P<year>\d{4}))?,?(?: at)? ?)?"
    r"(?:(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m)?(?: \((?P<zone>\w+(?:/[\w+-]+){1,2})\))?"
)


def stated_reset(text: str, now: float) -> float | None:
    """Return the reset as epoch seconds, if the text states one that is after `now`."""
    if found := re.search(_LEAD + _ISO, text):
        reset = parse_time(f"{found['day']}T{found['clock'] or '00:00'}{found['zone'] or ''}")
    elif found := re.search(_FIELD, text):
        reset = parse_time(found[1])
    else:
        spoken = (found for found in re.finditer(_LEAD + f"(?=\\d|{_MONTHS.replace(' ', '|')})" + _SPOKEN, text))
        reset = next((_spoken(found, now) for found in spoken if found["month"] or found["hour"]), None)
    return reset if reset and reset > now else None


def _spoken(found: re.Match[str], now: float) -> float | None:
    """Read a form such as `Mar 5th, 2026 5:39 PM` or `3pm (Europe/Paris)`."""
    if not found["month"] and not found["zone"]:
        # A bare time of day is in the reader's zone, and a wrong guess could cost a whole day.
        return None
    try:
        zone: tzinfo = ZoneInfo(found["zone"]) if found["zone"] else UTC
        today = datetime.fromtimestamp(now, zone)
        hour = int(found["hour"] or 0) % 12 + 12 * (found["half"] in ("p", "P"))
        reset = today.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
        if not found["month"]:
            return (reset if reset > today else reset + timedelta(days=1)).timestamp()
        month = _MONTHS.split().index(found["month"].lower()) + 1
        year = int(found["year"] or today.year + (today.month == 12 and month == 1))
        return reset.replace(year=year, month=month, day=int(found["date"])).timestamp()
    except (ValueError, LookupError, OSError):
        return None
