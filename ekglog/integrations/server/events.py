"""Turns the body of `POST /v1/events` into lines of the log."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ekglog.core.errors import EkglogError
from ekglog.core.events import RawEvent, as_event
from ekglog.core.json_lines import DECODER, PADDING, TOO_DEEP, decode_line, without_surrogates
from ekglog.core.layout import Layout
from ekglog.core.line_limits import is_crowded
from ekglog.integrations.server.answers import Refusal
from ekglog.integrations.server.bodies import as_utf_8, check_values
from ekglog.state.log.append import check_fields, encode, write_lines

MOST_EVENTS = 10_000
_MOST_CAUSES = 100
# It matches an array of objects, or an object that is spread over lines.
_START_OF_DOCUMENT = r'\[\s*(?:[\[{]|$)|\{[ \r]*(?:\n\s*"|$)'
_NEXT_VALUE = re.compile(r"\S")
# Feedback from this source counts as an agent's, which cannot release a fix that is held back.
_AGENT_SOURCE = "mcp"

# An entry is a place in the body, with the object that stands there or the reason why none does.
_Entry = tuple[int, RawEvent | str]


@dataclass
class Rejection:
    """Says why an event was rejected. `item` is its line, or its place in the array, counted from 1."""

    item: int
    cause: str


@dataclass
class Receipt:
    """Counts the events that are in the log and those that are not. `errors` explains the first 100 of those."""

    accepted: int = 0
    rejected: int = 0
    errors: list[Rejection] = field(default_factory=list)


def record_events(layout: Layout, body: bytes) -> Receipt:
    """Append the good events in one write. If this raises `Refusal`, none was written."""
    receipt, lines = Receipt(), []
    for number, (item, entry) in enumerate(_entries(as_utf_8(body))):
        if number == MOST_EVENTS:
            raise Refusal(413, f"the body has more than {MOST_EVENTS:,} events; send smaller batches")
        try:
            if isinstance(entry, str):
                raise EkglogError(entry)
            lines.append(_encoded(entry))
        except EkglogError as error:
            receipt.rejected += 1
            if receipt.rejected <= _MOST_CAUSES:
                receipt.errors.append(Rejection(item, str(error)))
    if lines:
        write_lines(layout, b"".join(lines))
    receipt.accepted = len(lines)
    return receipt


def _encoded(fields: RawEvent) -> bytes:
    check_fields(fields)
    if (event := as_event(fields)) and event["kind"] == "feedback":
        fields = {**event, "source": _AGENT_SOURCE}
    return encode(fields)


def _entries(body: bytes) -> Iterator[_Entry]:
    if not body.strip():
        raise Refusal(400, "the body is empty; send JSON lines, one object or an array")
    if (values := _document(body)) is None:
        return _lines(body)
    return ((item, value if isinstance(value, dict) else "not a JSON object") for item, value in enumerate(values, 1))


def _document(body: bytes) -> list[object] | None:
    """Return the events of a body that is one value or pretty-printed ones, or None to have it read by line."""
    if re.match(rb"\s*\[", body):
        check_values(body)
    elif is_crowded(body):
        return None
    text = body.decode().strip(PADDING)
    try:
        value, end = DECODER.raw_decode(text)
        if end < len(text) and "\n" in text[:end]:
            value, end = list(_in_sequence(text)), len(text)
        # JavaScript writes half of a character where a string was cut in the middle of it.
        value = without_surrogates(value) if "\\ud" in text or "\\uD" in text else value
    except (json.JSONDecodeError, RecursionError) as error:
        # A bad first line, such as `[INFO] started`, must not cost the good lines after it.
        if re.match(_START_OF_DOCUMENT, text):
            cause = TOO_DEEP if isinstance(error, RecursionError) else error
            raise Refusal(400, f"the body is not valid JSON, so nothing was recorded: {cause}") from None
        return None
    if end < len(text):
        return None
    return value if isinstance(value, list) else [value]


def _in_sequence(text: str) -> Iterator[object]:
    """Yield the events of values that follow one another, as `jq` prints them."""
    end = 0
    while start := _NEXT_VALUE.search(text, end):
        value, end = DECODER.raw_decode(text, start.start())
        yield from value if isinstance(value, list) else [value]


def _lines(body: bytes) -> Iterator[_Entry]:
    number, counted_to = 1, 0
    for line in re.finditer(rb"\S[^\n]*", body):
        number, counted_to = number + body.count(b"\n", counted_to, line.start()), line.start()
        objects, cause = decode_line(line[0])
        yield from ((number, fields) for fields in objects)
        if cause:
            # What follows a semicolon is advice about files.
            fault, has_advice, _ = cause.partition("; ")
            yield number, f"{fault}; send one UTF-8 object a line, or one array" if has_advice else fault
