"""Reads how long a provider asked its caller to wait.

Only durations count. A time of day or a timestamp would need a clock, and the pause that a client chose for itself
("Retrying in 4 seconds") is not the provider's word.
"""

import re

_LONGEST_SEC = 366 * 86_400.0
_EDGE_CHARS = 8_000

_UNITS = {
    0.001: "milliseconds millisecond millis msecs msec ms 毫秒",
    1.0: "seconds second secs sec s 秒钟 秒",
    60.0: "minutes minute mins min m 分钟 分",
    3_600.0: "hours hour hrs hr h 个小时 小时",
    86_400.0: "days day d 天",
    604_800.0: "weeks week",
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "five": 5, "ten": 10, "thirty": 30}

_NUMBER = r"\d{1,10}(?:\.\d{1,12})?"
_UNIT = rf"(?:{'|'.join(sorted(_SECONDS, key=len, reverse=True))})(?:(?![a-z])|(?<![a-z]))"
_PART = rf"({_NUMBER} ?|(?:{'|'.join(_COUNTS)}) (?=sec|min|hour|day|week))({_UNIT})"
_DURATION = rf"(?P<duration>(?:{_PART}(?:\(s\))?(?:,? and |,? )?){{1,5}})"
_ROUGHLY = r"(?:(?:about|approximately|approx\.|around|roughly|at least|another|up to) |~ ?)?"
_IS = r"""[\\"'\]]{0,6} ?[:=,] ?[\\"'\[ ]{0,7}"""
_VALUE = rf"(?:{_DURATION}|(?P<number>{_NUMBER})(?![\d:/-]|\.\d| ?(?:[ap]m\b|attempt|tries|retr|time|fail)))"

# A trigger, a pattern, and the seconds in a number that has no unit. A sentence comes before a field that rounds it.
_RULES = (
    ("again", rf"again(?: later)?,? (?:in|after):? {_ROUGHLY}{_DURATION}", 1.0),
    ("retry", rf"(?<!will )retry(?: [a-z]{{2,7}}){{0,2}} (?:in|after):? {_ROUGHLY}{_DURATION}", 1.0),
    ("reset", rf"(?<!connection )(?<!stream )resets?(?: [a-z]{{2,9}})? (?:in|after):? {_ROUGHLY}{_DURATION}", 1.0),
    ("wait", rf"(?<![a-z])(?<!lock )wait(?: for)?:? {_ROUGHLY}{_DURATION}", 1.0),
    ("available", rf"available (?:in|after) {_ROUGHLY}{_DURATION}", 1.0),
    ("refresh", rf"refresh(?:es)? (?:in|after) {_ROUGHLY}{_DURATION}", 1.0),
    ("retry", rf"retry[_-]?(?:after|delay|in)[_-]?(?:ms|millis|milliseconds){_IS}{_VALUE}", 0.001),
    ("retry", rf"retry[ _-]?(?:after|delay|in)(?:[_-]?(?:seconds|secs?|s))?{_IS}{_VALUE}", 1.0),
    ("retry", rf"retry[ _-]after {_VALUE}", 1.0),
    ("retry", rf"""retry_?delay[\\"':= ]{{0,8}}\{{[\s\\n"']{{0,20}}seconds{_IS}{_VALUE}""", 1.0),
    ("reset", rf"resets?[_-]?(?:in|after|delay)(?:[_-]?(?:seconds|secs?))?{_IS}{_VALUE}", 1.0),
    ("reset", rf"ratelimit-reset(?:-requests|-tokens|-after)?{_IS}{_VALUE}", 1.0),
    ("后", rf"(?<![\d.:-]){_DURATION}[之以]?后[再重,， ]{{0,3}}(?:试|尝试|请求|置|恢复|新)", 1.0),
    ("等", rf"(?:等待|稍等|请等) ?{_DURATION}", 1.0),
)


def stated_wait(text: str) -> float | None:
    """Return the wait that the text asks for, in seconds, or None."""
    if len(text) > 2 * _EDGE_CHARS:
        text = f"{text[:_EDGE_CHARS]}\n{text[-_EDGE_CHARS:]}"
    low = text.lower()
    for trigger, source, unit in _RULES:
        if trigger in low and (match := re.search(source, low)):
            seconds = _duration(match["duration"]) if match["duration"] else float(match["number"]) * unit
            if seconds <= _LONGEST_SEC:
                return round(seconds, 9)
    return None


def _duration(text: str) -> float:
    parts = re.findall(_PART, text)
    return sum((_COUNTS.get(count.strip()) or float(count)) * _SECONDS[unit] for count, unit in parts)
