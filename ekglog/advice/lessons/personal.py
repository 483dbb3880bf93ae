"""Tells a customer's data among a tool's arguments, so that no lesson repeats it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ekglog.advice.lessons.forms import name_words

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
    """Mask what the error repeats of a customer's data, or of free text."""
    for key, value in sorted(_plain_values(args, 3), key=lambda pair: -len(pair[1])):
        if len(value) > 2 and (is_personal(key, value) or " " in value):
            error = re.sub(rf"(?<![\w-]){re.escape(value)}(?![\w-])", "…", error)
    return error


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
