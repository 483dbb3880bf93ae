"""Tells a customer's data among a tool's arguments, so that no lesson repeats it."""

import re
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any

from ekglog.advice.lessons.forms import name_words
from ekglog.core.redact.harmless import is_prose

_PERSONAL = (
    r"\b(?:ids?|uuid|no|number|ref|reference|sku|order|customer|user|username|account|recipient|email|phone|address"
    r"|street|city|zip|postcode|postal|iban|card|ssn|dob|surname|passenger|guest|patient|to|coupon|voucher)\b"
    r"|^(?:(?:first|last|full|given|family|contact) )?name$"
)


def is_personal(key: str, value: object = None) -> bool:
    """Tell whether a value may belong to one customer, as an id, a name, an address or a date does."""
    words = " ".join(name_words(key))
    if re.search(_PERSONAL, words) and not re.search(r"\b(?:type|kind|status|sort|by|format)\b", words):
        return True
    return isinstance(value, str) and bool(re.search(r"\d{4}|\d[/.:]\d\d|@", value))


def without_personal(error: str, args: Mapping[str, Any]) -> str:
    """Mask what the error repeats of a customer's data or of free text, and what reads as somebody's full name."""
    for key, value in sorted(_plain_values(args, 3), key=lambda pair: -len(pair[1])):
        if len(value) > 2 and (is_personal(key, value) or " " in value):
            error = re.sub(rf"(?<![\w-]){re.escape(value)}(?![\w-])", "…", error)
    return re.sub(r"\b[^\W\d_a-z][^\W\dA-Z_]+(?:[ -][^\W\d_a-z][^\W\dA-Z_]+)+\b", _unless_common, error)


def _unless_common(words: re.Match[str]) -> str:
    is_name = sum(word.istitle() and not is_prose(word) for word in re.split("[ -]", words[0])) > 1
    return "…" if is_name and all(words[0] != status.phrase for status in HTTPStatus) else words[0]


def _plain_values(args: Mapping[str, Any], depth: int) -> Iterator[tuple[str, str]]:
    for key, given in list(args.items())[:20]:
        for value in given[:10] if isinstance(given, list) else [given]:
            if isinstance(value, dict) and depth:
                yield from _plain_values(value, depth - 1)
            elif type(value) in (str, int, float) and len(str(value)) <= 200:
                yield key, str(value)


def date_form(value: str) -> str:
    """Return `YYYY-MM-DD` and the like for a date in ISO form, or else an empty text."""
    found = re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(?:\.\d+)?(Z|[+-]\d\d:\d\d)?)?", value)
    if not found or not found[1]:
        return "YYYY-MM-DD" if found else ""
    zone = "Z" if found[3] == "Z" else "+hh:mm" if found[3] else ""
    return f"YYYY-MM-DD{found[1]}hh:mm{':ss' if found[2] else ''}{zone}"
