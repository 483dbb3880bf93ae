"""The event: its fields, and the lenient reading that turns any writer's spelling into one form.

An event is a plain dict, because a million of them pass through the fold. After `tidy`, every key is a known
field, every value has that field's type, and no value is null or empty.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

Event = dict[str, Any]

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
LARGEST_NUMBER = 1e12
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
_TEXT_FIELDS = frozenset(name for name, wanted in FIELD_TYPES.items() if wanted is str)


class InvalidEvent(ValueError):
    """An object that is no event. The message is the cause."""


def is_tidy(raw: dict[str, Any]) -> bool:
    """A quick test that `tidy` has nothing to do, as with most lines."""
    for key, value in raw.items():
        if key in _TEXT_FIELDS:
            if type(value) is not str or not value:
                return False
        elif type(value) is dict:
            if FIELD_TYPES.get(key) is not dict or not value:
                return False
        else:
            wanted = FIELD_TYPES.get(key)
            fits = wanted is int or wanted is float if type(value) is int else type(value) is float is wanted
            if not fits or not 0 <= value <= LARGEST_NUMBER:
                return False
    return True


def tidy(raw: dict[str, Any]) -> Event:
    """The known fields of `raw` under their own names and types. `time` is left as it was written."""
    event: Event = {}
    aliased: dict[str, object] = {}
    for key, value in raw.items():
        name = field_name(key)
        if name in _FIELD_ALIASES:
            aliased[name] = value
        elif name and (key == name or name not in event) and (typed := coerce(name, value)) is not None:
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
    if isinstance(value, str) and value.lstrip().startswith("{"):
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
