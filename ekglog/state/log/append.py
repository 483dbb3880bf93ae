"""Appends events. Each line is valid, timed, redacted and under 60 KB, and goes out in one write."""

import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from ekglog.core.entry import redacted
from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.events import FIELD_TYPES, LINK_FIELDS, InvalidEvent, RawEvent, coerce, field_name, settle, tidy
from ekglog.core.files import append_lines, stamp
from ekglog.core.json_text import to_json
from ekglog.core.layout import Layout
from ekglog.core.redact import redact, redact_value
from ekglog.core.text import REDACTED_CHARS, clip, digest
from ekglog.core.times import checked_time, format_time, parse_time
from ekglog.core.trust import note_begun
from ekglog.state.log.spare import is_linked_to_spare, restore, safeguard

LINE_BYTES = 59_000
_VALUE_CHARS = 4000
_DEEPEST = 30
_WRITE_BYTES = 1 << 20
_UNAMBIGUOUS = FIELD_TYPES.keys() - LINK_FIELDS
_WANTED = {str: "text", int: "a whole number of 0 or more", float: "a number of 0 or more", dict: "an object"}


def append(layout: Layout, events: Iterable[Mapping[str, Any]]) -> None:
    """Append the events, making the workspace if need be. An invalid one raises `EkglogError`."""
    lines = bytearray()
    for event in events:
        lines += encode(event)
        if len(lines) >= _WRITE_BYTES:
            write_lines(layout, bytes(lines))
            lines.clear()
    if lines:
        write_lines(layout, bytes(lines))


def write_lines(layout: Layout, lines: bytes) -> None:
    try:
        known = stamp(layout.log)
        is_safeguarded = known is not None and known.inode == layout.safeguarded_log
        if not is_safeguarded:
            restore(layout)
            os.makedirs(layout.memory, exist_ok=True)
            note_begun(layout)
        append_lines(layout.log, lines, layout.file_mode())
        if not is_safeguarded:
            safeguard(layout)
            layout.safeguarded_log = known.inode if known and is_linked_to_spare(layout, known.inode) else None
    except OSError as error:
        raise UnusableFile(f"append to {layout.log}", error.strerror or str(error)) from None


def check_fields(fields: Mapping[str, Any]) -> None:
    """Refuse a value that a reader would drop, while the caller is still there to be told."""
    for name, value in fields.items():
        if name in FIELD_TYPES and field_name(name) and value not in (None, "", {}, []) and coerce(name, value) is None:
            raise EkglogError(f"{name} must be {_WANTED[FIELD_TYPES[name]]}, not {redact(repr(value)):.60}")
    if fields.get("time") is not None:
        checked_time(fields["time"])


def encode(fields: Mapping[str, Any]) -> bytes:
    """Return the event as one log line. Fields that ekglog does not know are kept, for other readers."""
    judged = tidy(fields)
    event: RawEvent = {"time": None, **judged}
    try:
        if settle(judged) and "status" in judged:
            event["status"] = judged["status"]
    except InvalidEvent as invalid:
        raise EkglogError(f"cannot record an event with {redact(str(invalid))}") from None
    at = parse_time(event["time"])
    event["time"] = format_time(time.time() if at is None else at)
    unknown = () if fields.keys() <= _UNAMBIGUOUS else (key for key in fields if not field_name(key))
    return safe_line(event, {key: fields[key] for key in unknown if fields[key] is not None})


def safe_line(event: Mapping[str, Any], others: RawEvent | None = None) -> bytes:
    """Return the line of a tidy event, redacted and bounded. `others` are fields that ekglog does not know."""
    safe = {name: redacted(name, _plain(value, 1)) for name, value in event.items()}
    log = safe.pop("log", "")
    return _fitted(safe | redact_value(_plain(others, 0)) if others else safe, log)


def _plain(value: Any, depth: int) -> Any:
    """Return `value` in the types, depth and characters that JSON can hold."""
    if type(value) is str and value.isascii() and len(value) <= REDACTED_CHARS:
        return value
    if isinstance(value, str):
        value = clip(value, REDACTED_CHARS)
        return str.__str__(value) if value.isascii() else value.encode(errors="replace").decode()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else str(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, dict | list | tuple | set) and depth >= _DEEPEST:
        return "[nested too deeply]"
    if isinstance(value, dict):
        return {_plain(str(key), 0): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(item, depth + 1) for item in value]
    return _plain(value.decode(errors="replace") if isinstance(value, bytes) else str(value), 0)


def _fitted(event: RawEvent, log: str) -> bytes:
    """Clip harder and harder until the line fits. The error text goes last, since it decides the signature."""
    last = {"log": log} if log else {}
    for chars, items in ((_VALUE_CHARS, 200), (1000, 40), (200, 10)):
        line = orjson.dumps({name: _shrunk(value, chars, items) for name, value in event.items()} | last)
        if len(line) < LINE_BYTES:
            return line + b"\n"
    fitted = {key: _shrunk(value, 200, 0) for key, value in event.items() if key in FIELD_TYPES}
    return orjson.dumps(fitted | {"log": clip(log, 5000)} if log else fitted) + b"\n"


def _shrunk(value: Any, chars: int, items: int) -> Any:
    if isinstance(value, str):
        return clip(value, chars)
    if not isinstance(value, dict | list):
        return value
    rest = f"{len(value) - items} more, digest {digest(to_json(value))}" if len(value) > items else None
    if isinstance(value, list):
        return [_shrunk(item, chars, items) for item in value[:items]] + ([f"[clipped {rest}]"] if rest else [])
    kept = {clip(key, 200): _shrunk(item, chars, items) for key, item in list(value.items())[:items]}
    return kept | {"[clipped]": rest} if rest else kept
