"""Takes values from other programs' JSON, where any may have the wrong type."""

import hashlib
import json
from typing import Any

import orjson

from ekglog.core.decoding import AS_WINDOWS_1252
from ekglog.core.json_lines import PADDING
from ekglog.core.text import digest

Record = dict[str, Any]

EXCERPT_CHARS = 600
# A pipe can hide a failing status, and then only the output shows it.
SHELL_EXCERPT_CHARS = 2000
SUMMARY_CHARS = 300


def parse_value(text: bytes | str) -> object:
    """Return the value, or None if the text is not JSON."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # A JavaScript client that cuts text in the middle of an emoji writes a lone surrogate, which orjson refuses.
        try:
            return json.loads((text if isinstance(text, str) else text.decode(errors=AS_WINDOWS_1252)).strip(PADDING))
        except (ValueError, RecursionError):
            return None


def parse_object(text: bytes | str) -> Record | None:
    return value if isinstance(value := parse_value(text), dict) else None


def as_object(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    """Return a whole number that is not negative and of a believable size. It may be written as text."""
    if isinstance(value, str) and len(value) < 13 and value.isdecimal():
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e12:
        return None
    return round(value)


def content_text(content: object) -> str:
    """Return the text of a message or a result, which is a string or a list of blocks."""
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, map(_block_text, blocks)))


def _block_text(block: object) -> str:
    if not isinstance(block, dict):
        return block if isinstance(block, str) else ""
    if isinstance(text := block.get("text"), str):
        return text
    source = block.get("source") or block.get("inlineData") or block
    if isinstance(source, dict) and isinstance(data := source.get("data") or source.get("image_url"), str):
        # Two different screenshots must not look like the same result again.
        return f"[attachment {digest(data)}]"
    return ""


def json_text(value: object) -> str:
    """Return the same text for the same value, whatever the order of its keys."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:
        try:
            return ascii(value)
        except RecursionError:
            return ""


def fingerprint(*values: object) -> str:
    """Return twenty hex digits for JSON values, in any key order. Event ids use this, so it must not change."""
    try:
        data = orjson.dumps(values, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        data = json.dumps(values, sort_keys=True, default=repr).encode()
    return hashlib.blake2b(data, digest_size=10).hexdigest()


def total(*counts: object) -> int | None:
    """Return the sum of token counts, or None if it is zero."""
    return sum(as_count(count) or 0 for count in counts) or None


def as_exit_code(text: str) -> int | None:
    return int(text) if len(text) < 12 and text.isascii() and text.removeprefix("-").isdigit() else None
