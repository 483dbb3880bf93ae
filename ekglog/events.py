"""The event: its fields, and the lenient reading that turns any writer's spelling into one form.

An event is a plain dict, because a million of them pass through the fold. After `tidy`, every key is a known
field, every value has that field's type, and no value is null or empty.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import Any

Event = dict[str, Any]
Shape = tuple[Callable[[Event], tuple[str, ...]], list[str], list[str], list[str]]

STATUSES = ("success", "error", "suppressed", "cancelled")
UNFINISHED = "running"
# Kinds that report an attempt at something, and so need a status.
ATTEMPT_KINDS = ("tool", "llm", "task")
OWN_KINDS = ("reset", "prompt", "session_end", "shown", "feedback", "template_use")
CLASSIC_FIELDS = ("time", "task_id", "session", "channel", "source", "status", "provider", "model", "errsig", "log")

FIELD_TYPES: dict[str, type] = {
    **dict.fromkeys(CLASSIC_FIELDS, str),
    **dict.fromkeys(("id", "agent", "kind", "tool", "batch", "task_type", "summary", "strategy", "checkout"), str),
    **dict.fromkeys(("result_digest", "item", "value"), str),
    **dict.fromkeys(("exit_code", "http_status", "tokens_in", "tokens_out"), int),
    **dict.fromkeys(("retry_after_sec", "duration_ms", "cost_usd", "reward"), float),
    **dict.fromkeys(("args", "metrics"), dict),
}
# Beyond this a number is a mistake, and sums of such numbers would not fit the store.
LARGEST_NUMBER = 10**12
_LONGEST_JSON_ARGUMENTS = 500_000
_SIGNED_FIELDS = ("exit_code", "reward")

_FIELD_SPELLINGS = {name.replace("_", ""): name for name in FIELD_TYPES}
# In order of precedence; the field's own name outranks them all.
_FIELD_ALIASES = {"timestamp": "time", "ts": "time", "error": "log", "message": "log"}
_STATUS_WORDS = {
    "success": "ok okay pass passed succeeded successful done complete completed finished",
    "error": "err errored fail failed failure fatal exception crashed timeout timed_out",
    "suppressed": "",
    "cancelled": "canceled cancel aborted interrupted refused denied",
    UNFINISHED: "started starting pending queued in_progress",
}
_STATUS_SPELLINGS = {word: status for status, words in _STATUS_WORDS.items() for word in (status, *words.split())}


class InvalidEvent(ValueError):
    """An object that is no event. The message is the cause."""


@lru_cache(maxsize=512)
def shape_of(keys: tuple[str, ...]) -> Shape | None:
    """How to check objects with these keys quickly; None if a key has to be respelt or dropped."""
    if "status" not in keys or not FIELD_TYPES.keys() >= set(keys):
        return None
    texts, wholes, reals, objects = (
        [key for key in keys if FIELD_TYPES[key] is each] for each in (str, int, float, dict)
    )
    return itemgetter("status", *texts), wholes, reals, objects


def is_tidy(raw: dict[str, Any]) -> bool:
    """A quick test that `tidy` has nothing to do, as with most lines."""
    if (shape := shape_of(tuple(raw))) is None:
        return False
    get_texts, wholes, reals, objects = shape
    try:
        # Joining fails on anything but text, and is far quicker than a loop.
        if not ("".join(texts := get_texts(raw)) and all(texts)):
            return False
    except TypeError:
        return False
    for key in wholes:
        if type(number := raw[key]) is not int or not 0 <= number <= LARGEST_NUMBER:
            return False
    for key in reals:
        if (type(number := raw[key]) is not int and type(number) is not float) or not 0 <= number <= LARGEST_NUMBER:
            return False
    for key in objects:  # noqa: SIM110 (a generator would cost more than the rest together)
        if type(raw[key]) is not dict or not raw[key]:
            return False
    return True


def tidy(raw: dict[str, Any]) -> Event:
    """The known fields of `raw` under their own names and types. `time` is left as it was written."""
    event: Event = {}
    aliased: dict[str, object] = {}
    for key, value in raw.items():
        name = field_name(key)
        if name is None:
            continue
        if key == name != "kind" and value and type(value) is str is FIELD_TYPES.get(name):
            event[name] = value
        elif name in _FIELD_ALIASES:
            aliased[name] = value
        elif (key == name or name not in event) and (typed := coerce(name, value)) is not None:
            event[name] = typed
    for alias, name in _FIELD_ALIASES.items() if aliased else ():
        if name not in event and (typed := coerce(name, aliased.get(alias))) is not None:
            event[name] = typed
    return event


@lru_cache(maxsize=1024)
def field_name(key: str) -> str | None:
    """The field or alias that a key stands for, in any letter case or word style."""
    plain = key.strip().lower().replace("_", "").replace("-", "")
    return plain if plain in _FIELD_ALIASES else _FIELD_SPELLINGS.get(plain)


def coerce(name: str, value: object) -> Any:
    """`value` in the type of the field `name`, or None if it cannot be."""
    wanted = FIELD_TYPES[name]
    if value is None or isinstance(value, bool):
        return None
    if name == "time":
        return None if value == "" else value
    if name == "kind":
        return value if isinstance(value, str) and value.strip() else None
    if isinstance(value, BaseException):
        return coerce(name, f"{type(value).__name__}: {value}")
    if name == "args" and isinstance(value, str | list):
        return _arguments(value)
    if wanted is dict:
        return value if isinstance(value, dict) and value else None
    if wanted is str:
        if isinstance(value, float) and math.isfinite(value):
            return str(int(value) if value.is_integer() else value)
        return (str(value) or None) if isinstance(value, str | int) else None
    return _number(value, whole=wanted is int, signed=name in _SIGNED_FIELDS)


def _number(value: object, *, whole: bool, signed: bool) -> float | None:
    if not isinstance(value, str | int | float):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    if not (-LARGEST_NUMBER if signed else 0) <= number <= LARGEST_NUMBER:
        return None
    return int(number) if whole or number.is_integer() else number


def _arguments(value: str | list[Any]) -> dict[str, Any] | None:
    """Arguments given as a JSON string, as model APIs do, or as a bare command line or list."""
    if isinstance(value, str) and len(value) < _LONGEST_JSON_ARGUMENTS and value.lstrip().startswith("{"):
        import orjson

        try:
            return orjson.loads(value) or None
        except orjson.JSONDecodeError:
            pass
    return {"input": value} if value else None


def settle(event: Event) -> bool:
    """Give a tidy event its `kind` and the standard `status`. False means that it is to be skipped quietly."""
    if "kind" in event and not event["kind"].isspace():
        kind = event["kind"] = event["kind"].strip().lower()
        if kind not in ATTEMPT_KINDS:
            return kind in OWN_KINDS
    else:
        event["kind"] = "tool" if "tool" in event else "llm" if "provider" in event else "task"
    written = event.get("status")
    if written in STATUSES:
        return True
    if written is None:
        raise InvalidEvent(f"no status (one of {', '.join(STATUSES)})")
    status = _STATUS_SPELLINGS.get(written.strip().lower().replace(" ", "_").replace("-", "_"))
    if status is None:
        raise InvalidEvent(f"unknown status {written[:200]!r} (use one of {', '.join(STATUSES)})")
    event["status"] = status
    return status != UNFINISHED


def as_event(raw: dict[str, Any]) -> Event | None:
    """The event that the log would make of the object, if any."""
    event = tidy(raw)
    try:
        return event if settle(event) else None
    except InvalidEvent:
        return None
