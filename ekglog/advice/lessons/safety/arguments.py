"""Lists the changes to a structured tool's argument that grant nothing and drop no safeguard."""

import re

from ekglog.advice.lessons.safety.words import is_alarming, name_words, names

_GUARDING = (
    r"allow|grant|confirm|approv|permi|privil|escalat|elevat|sandbox|dry|preview|simulat|verif|valid|check|safe|secur"
    r"|auth|role|scope|access|readonly|read_only|protect|expect|lock|backup|recurs|cascade|yes|tls|ssl|token(?!s)|sign"
)
_AMOUNTS = names(
    """limit offset max min count size page pages timeout depth lines line length results top first last start end
    width height context tokens chars bytes wait ms seconds index num range a b c n k"""
)
_CHOICES = names("skill agent subagent model format encoding language lang sort order glob fields output")
_ORDINARY = (
    _AMOUNTS
    | _CHOICES
    | names(
        "path file filename query pattern description title prompt text content url type name summary label include"
    )
)


def is_harmless_argument(key: str, old: str | None, new: str | None) -> bool:
    """Tell whether a tool's argument may be changed so. The values are JSON, or None where it is absent."""
    if not is_safe_to_name(key, new or ""):
        return False
    words = set(name_words(key))
    if new is None:
        return bool(words & _ORDINARY) or old in ('""', "null", "[]", "{}")
    if old is not None and _spelling(old) == _spelling(new):
        return True
    if re.fullmatch(r'"?\d[\d.-]*"?', new):
        return bool(words & _AMOUNTS)
    return new.startswith(('"', "[")) and bool(words & (_ORDINARY if old is None else _CHOICES))


def is_safe_to_name(key: str, value: str) -> bool:
    """Tell whether neither an argument nor its value, which is JSON, looks like a safeguard or a danger."""
    return not (is_alarming(key) or re.search(_GUARDING, key.lower()) or is_alarming(value))


def _spelling(value: str) -> str:
    return re.sub(r'["\[\]\s]|(?<=[a-z])[_-]', "", value.lower())
