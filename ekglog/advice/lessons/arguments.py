"""Tells apart the arguments of a tool of unknown purpose: a choice, a customer's data, or a query's names."""

import re
from collections.abc import Mapping
from typing import Any

_PERSONAL = (
    r"\b(?:ids?|uuid|no|number|ref|reference|sku|order|customer|user|username|account|recipient|email|phone|address"
    r"|street|city|zip|postcode|postal|iban|card|ssn|dob|surname|passenger|guest|patient|to|coupon|voucher)\b"
    r"|^(?:(?:first|last|full|given|family|contact) )?name$"
)
_DATE = r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}|\b(?:19|20)\d\d\b|\d:\d\d"
_LITERAL = r"'(?:[^']|'')*'"
_QUERY_CHARS = 2000


def key_words(key: str) -> str:
    """Return `order id` for `order_id` and `orderId`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", key).lower()


def is_personal_key(key: str) -> bool:
    words = key_words(key)
    return bool(re.search(_PERSONAL, words)) and not re.search(r"\b(?:type|kind|status|sort|by|format)\b", words)


def is_personal(key: str, value: object) -> bool:
    """Tell whether a value may belong to one customer, as an id, a name, an address or a date does."""
    return is_personal_key(key) or (isinstance(value, str) and bool(re.search(rf"{_DATE}|\d{{4}}|@", value)))


def standing_alone(value: object) -> str:
    """Return a pattern for the value where it is not part of a longer word."""
    return rf"(?<![\w-]){re.escape(str(value))}(?![\w-])"


def plain_values(args: Mapping[str, Any], depth: int = 3) -> list[tuple[str, str | int | float]]:
    """Return the short texts and the numbers among the arguments, nested ones too, each with its nearest key."""
    found: list[tuple[str, str | int | float]] = []
    for key, given in list(args.items())[:20]:
        for value in given[:10] if isinstance(given, list) else [given]:
            if isinstance(value, dict) and depth:
                found += plain_values(value, depth - 1)
            elif type(value) in (str, int, float) and 0 < len(str(value).strip()) <= 200:
                found.append((key, value))
    return found[:60]


def without_personal(error: str, args: Mapping[str, Any]) -> str:
    """Mask what the error repeats of a customer's data, or of free text."""
    for key, value in sorted(plain_values(args), key=lambda pair: -len(str(pair[1]))):
        if len(str(value)) > 2 and (is_personal(key, value) or " " in str(value)):
            error = re.sub(standing_alone(value), "…", error)
    return error


def date_form(value: object) -> str:
    """Return `YYYY-MM-DD` and the like for a date in ISO form, or else an empty text."""
    found = re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(?:\.\d+)?(Z|[+-]\d\d:\d\d)?)?", str(value))
    if not found or not found[1]:
        return "YYYY-MM-DD" if found else ""
    zone = "Z" if found[3] == "Z" else "+hh:mm" if found[3] else ""
    return f"YYYY-MM-DD{found[1]}hh:mm{':ss' if found[2] else ''}{zone}"


def names_in(query: object) -> list[str]:
    """Return the words of a query, without its numbers and quoted data."""
    return re.findall(r"\b[A-Za-z_]\w*", re.sub(_LITERAL, "", query[:_QUERY_CHARS])) if isinstance(query, str) else []
