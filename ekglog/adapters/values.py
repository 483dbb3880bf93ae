"""Taking values from other programs' JSON, where any may have the wrong type. Light enough for a hook."""

from __future__ import annotations

from typing import Any

import orjson

Record = dict[str, Any]


def parse_object(text: bytes | str) -> Record | None:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        # A JavaScript client that cuts text in the middle of an emoji writes a lone surrogate, which orjson refuses.
        import json

        try:
            value = json.loads(text if isinstance(text, str) else text.decode(errors="replace"))
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict) else None


def as_object(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    """A whole number that is not negative and of a believable size. It may be written as text."""
    if isinstance(value, str) and len(value) < 13 and value.isdecimal():
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e12:
        return None
    return round(value)
