"""Reads the JSON objects on one line, however they were written.

A line yields every whole object on it, and a cause if anything else is there. Work is linear in its length.
"""

import json
import re
from typing import Any

import orjson

from ekglog.core.decoding import decode_text
from ekglog.core.line_limits import BULKY, MOST_VALUES, is_crowded, without_bulk

DEEPEST = 200
TOO_LONG = "line is longer than 16 MiB"
TOO_DEEP = f"nested deeper than {DEEPEST} levels"
TOO_CROWDED = f"more than {MOST_VALUES:,} values on one line"
_HINT = "the log takes one UTF-8 JSON object a line, but `ekglog import` reads this form"
PADDING = " \t\r\n\0\ufeff\x1a"
_MOST_TEARS = 8

Objects = list[dict[str, Any]]


def decode_line(line: bytes) -> tuple[Objects, str | None]:
    """Return the objects on the line, and why the rest of it is rejected (None if there is no rest)."""
    if len(line) > BULKY and is_crowded(line):
        thinned = without_bulk(line, DEEPEST)
        if thinned is None or is_crowded(thinned):
            return [], TOO_CROWDED if thinned else TOO_DEEP
        line = thinned
    return decode_in_full(line)


def decode_in_full(line: bytes) -> tuple[Objects, str | None]:
    """Do as `decode_line` does, but keep every value, whatever memory that takes."""
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        # The error holds a copy of the line, so the salvage waits until it is gone.
        value = ...
    if value is ...:
        return _salvage(line)
    if type(value) is not dict:
        return [], _cause(line.decode().strip())
    for item in value.values():
        # orjson rounds integers past 64 bits, which would merge distinct ids.
        if type(item) is float and abs(item) >= 2**63:
            return _salvage(line)
    return ([], TOO_DEEP) if too_deep(line, value) else ([value], None)


def is_whole(unfinished: bytes) -> bool:
    """Tell whether a last line that lacks its newline can be read already."""
    if not unfinished.rstrip(b" \t\r\0").endswith(b"}"):
        return False
    objects, cause = decode_line(unfinished)
    if not objects or cause is None:
        return bool(objects)
    # After a tear, an object is whole unless it stands where a value of the torn one could.
    text = decode_text(unfinished.lstrip(b"\0")).rstrip(PADDING)
    start = _opening_brace(text, len(text), 0)
    return bool(start and objects[-1]) and not text[:start].rstrip().endswith((":", ",", "["))


def too_deep(line: bytes, value: Any) -> bool:
    return len(line) > 2 * DEEPEST and line.count(b"[") + line.count(b"{") > DEEPEST and _any_too_deep([value])


def _any_too_deep(level: list[Any]) -> bool:
    for _ in range(DEEPEST):
        inner = (item for outer in level for item in (outer.values() if type(outer) is dict else outer))
        level = [item for item in inner if type(item) is dict or type(item) is list]
        if not level:
            return False
    return True


def _salvage(line: bytes) -> tuple[Objects, str | None]:
    content = line.strip(b"\0\r\n ")
    if json.detect_encoding(content).startswith("utf-16"):
        return [], f"UTF-16 text; {_HINT}"
    text = decode_text(content).strip(PADDING)
    if text.startswith("{") and text.endswith("},"):
        return [], f"part of a JSON array; {_HINT}"
    try:
        objects, end = _run_of_objects(text, 0)
        cause = None if end == len(text) else _cause(text[end:])
        if cause and (objects or text.startswith("{") or "}{" in text):
            objects += _after_tear(text, end)
    except RecursionError:
        return [], TOO_DEEP
    if len(text) > 2 * DEEPEST and _any_too_deep(objects):
        return [], TOO_DEEP
    return (without_surrogates(objects) if "\\ud" in text or "\\uD" in text else objects), cause


DECODER = json.JSONDecoder(
    strict=False,
    parse_constant=lambda _: None,
    parse_int=lambda digits: int(digits) if len(digits) < 19 else digits,
)


def _run_of_objects(text: str, start: int) -> tuple[Objects, int]:
    objects = []
    while text.startswith("{", start):
        try:
            value, start = DECODER.raw_decode(text, start)
        except ValueError:
            break
        objects.append(value)
        while start < len(text) and text[start] in PADDING:
            start += 1
    return objects, start


def _after_tear(text: str, torn_at: int) -> Objects:
    """Return the whole objects that end a line on which an earlier writer died."""
    objects: Objects = []
    start = len(text)
    for _ in range(_MOST_TEARS):
        opening = _opening_brace(text, start, torn_at)
        # A tear inside a string hides what follows it from the first count of values.
        if opening is None or (len(text) - opening > BULKY and is_crowded(text[opening:].encode())):
            break
        found, end = _run_of_objects(text[opening:start], 0)
        # Braces in the torn event's own text can look like an object.
        if opening + end != start:
            break
        objects[:0], start = found, opening
    # An object that is just the arguments of the torn event is not an event of its own.
    is_member = text[max(start - 12, 0) : start].rstrip().endswith(('"args":', '"metrics":'))
    if is_member and objects and not objects[0].keys() & {"time", "task_id", "session"}:
        del objects[0]
    return objects


def _opening_brace(text: str, end: int, floor: int) -> int | None:
    """Walk backwards from the object that ends just before `end` to its `{`."""
    while end > floor and text[end - 1] in PADDING:
        end -= 1
    if end <= floor + 1 or text[end - 1] != "}":
        return None
    # One byte for each character, where a single emoji would make it four.
    backwards = text.encode("ascii", "replace")[end - 1 : floor : -1].decode()
    depth, in_string = 0, False
    for mark in re.finditer(r'"\\*|[{}]', backwards):
        if mark[0][0] == '"':
            in_string ^= len(mark[0]) % 2 == 1
        elif not in_string:
            depth += 1 if mark[0] == "}" else -1
            if depth == 0:
                return floor + len(backwards) - mark.start()
    return None


def _cause(text: str) -> str:
    if text in ("[", "]") or re.match(r"\[\s*[{\]]", text):
        return f"a JSON array; {_HINT}"
    if text in ("{", "}", "},", "],") or re.match(r'"[^"]{0,200}"\s*:', text):
        return f"pretty-printed JSON; {_HINT}"
    if not text.startswith("{"):
        return "not a JSON object"
    try:
        DECODER.raw_decode(text)
    except json.JSONDecodeError as error:
        return f"torn or invalid JSON: {error.msg.lower().removesuffix(' at')} at column {error.colno}"
    return "torn or invalid JSON"


def without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {without_surrogates(key): without_surrogates(item) for key, item in value.items()}
    return [without_surrogates(item) for item in value] if isinstance(value, list) else value
