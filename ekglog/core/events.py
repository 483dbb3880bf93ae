"""The event: its fields, and the lenient reading that turns any writer's spelling into one form.

After `tidy`, every key is a known field, every value has that field's type, and no value is null or empty.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypedDict, cast, get_origin

import orjson

from ekglog.core.kinds import Kind, Status

# An object as some writer gave it, with any keys and any values.
RawEvent = dict[str, Any]


class Event(TypedDict, total=False):
    """One line of the log. Every field is optional, but an attempt needs a `status`."""

    # When it happened: RFC 3339 text or epoch seconds. Read it with `parse_time`.
    time: str | float
    # The work that strikes are counted against. The session stands in for it when it is absent.
    task_id: str
    # The conversation or run.
    session: str
    # Where the request came from, such as a chat service.
    channel: str
    # What wrote the event, such as `hook` or `import`.
    source: str
    # One of `STATUSES`, once the event is settled.
    status: str
    # The provider and the model of a model call.
    provider: str
    model: str
    # The writer's own signature for the error, which overrides ekglog's.
    errsig: str
    # The error text, or an excerpt of the result.
    log: str
    # Events with the same id are counted once.
    id: str
    # The client or agent that made the attempt.
    agent: str
    # One of `ATTEMPT_KINDS` or `OWN_KINDS`, once the event is settled.
    kind: str
    # The name of the tool that was called.
    tool: str
    # Attempts that were made together share a batch, and count as one strike.
    batch: str
    # The sort of task, what this one was about, and the approach that was taken.
    task_type: str
    summary: str
    strategy: str
    # What was said since the last call, about a failure or to correct the agent: `agent: …` and `person: …` lines.
    said: str
    # The folder that the call's paths are relative to.
    checkout: str
    # A digest that stands for a result whose text was withheld.
    result_digest: str
    # What one of ekglog's own events is about, and what it says of it.
    item: str
    value: str
    # The machine that it happened on.
    host: str
    # The project through which it came from another host. Only this field marks an event as another host's.
    relayed: str
    # A command's exit code, and the HTTP status of a request.
    exit_code: int
    http_status: int
    # The tokens of a model call.
    tokens_in: int
    tokens_out: int
    # The wait that the other side asked for, in seconds.
    retry_after_sec: float
    # How long the attempt took, and what it cost.
    duration_ms: float
    cost_usd: float
    # How well a task went, in place of the reward that its status implies.
    reward: float
    # The tool's arguments.
    args: dict[str, Any]
    # The writer's own measurements.
    metrics: dict[str, Any]


STATUSES = tuple(status.value for status in Status if status)
UNFINISHED = "running"
# Kinds that report an attempt at something, and so need a status.
ATTEMPT_KINDS = (Kind.TOOL.value, Kind.LLM.value, Kind.TASK.value)
OWN_KINDS = tuple(kind.value for kind in Kind if kind not in ATTEMPT_KINDS)
CLASSIC_FIELDS = ("time", "task_id", "session", "channel", "source", "status", "provider", "model", "errsig", "log")

FIELD_TYPES: dict[str, type] = {
    name: cast(type, get_origin(hint) or hint) for name, hint in Event.__annotations__.items()
}
FIELD_TYPES["time"] = str

# A denial's reason starts with this, so that the denied call is recorded as cancelled and adds no strike.
DENIAL = "ekglog stopped this call"
# The id of the event that tells how a background command ended is its call's id with this ending.
LATE_OUTCOME = ":ended"
# In a relayed event, these stand for the sender's checkout and for its user's name.
RELAYED_CHECKOUT = "/project/checkout"
RELAYED_USER = "__user__"
# Beyond this a number is a mistake, and sums of such numbers would not fit the store.
LARGEST_NUMBER = 10**12
_LONGEST_JSON_ARGUMENTS = 500_000
# Nearly every value has its type already, and is taken as it is.
_USUAL_TYPES = {name: int if wanted is float else wanted for name, wanted in FIELD_TYPES.items()}
_SIGNED_FIELDS = ("exit_code", "reward")

# Writers may have fields of their own by these names, so they count only as text under exactly this key.
LINK_FIELDS = ("host", "relayed")

_FIELD_SPELLINGS = {name.replace("_", ""): name for name in FIELD_TYPES if name not in LINK_FIELDS}
# In order of precedence; the field's own name outranks them all.
_FIELD_ALIASES = {"timestamp": "time", "ts": "time", "error": "log", "err": "log", "message": "log"}
_ERROR_MESSAGE_KEYS = ("message", "msg", "detail", "error", "stack")
_ERROR_NAME_KEYS = ("type", "name", "kind", "code", "status")
_ERROR_STATUS_KEYS = ("status", "status_code", "statusCode", "http_status", "code")
_STATUS_WORDS = {
    "success": "ok okay pass passed succeeded successful done complete completed finished",
    "error": "err errored fail failed failure fatal exception crashed timeout timed_out",
    "suppressed": "",
    "cancelled": "canceled cancel aborted interrupted refused denied",
    UNFINISHED: "started starting pending queued in_progress",
}
_STATUS_SPELLINGS = {word: status for status, words in _STATUS_WORDS.items() for word in (status, *words.split())}


class InvalidEvent(ValueError):
    """The object is no event, for the cause that the message gives."""


def tidy(raw: Mapping[str, Any]) -> Event:
    """Return the known fields of `raw` under their own names and types. `time` is left as it was written."""
    event: RawEvent = {}
    aliased: dict[str, object] = {}
    for key, value in raw.items():
        if type(value) is _USUAL_TYPES.get(key) and (0 <= value <= LARGEST_NUMBER if type(value) is int else value):
            event[key] = value
        elif (name := field_name(key)) in _FIELD_ALIASES:
            aliased[name] = value
        elif name and (key == name or name not in event) and (typed := coerce(name, value)) is not None:
            event[name] = typed
    for alias, name in _FIELD_ALIASES.items() if aliased else ():
        if name not in event and (typed := coerce(name, aliased.get(alias))) is not None:
            event[name] = typed
    error = aliased.get("error") or aliased.get("err") or raw.get("log")
    # Beside an error, a `log` that is an object describes the logger.
    if error and isinstance(raw.get("log"), dict) and (text := coerce("log", error)):
        event["log"] = text
    if isinstance(error, dict) and (status := _error_status(error)):
        event.setdefault("http_status", status)
    return cast(Event, event)


def _error_layers(error: RawEvent) -> list[RawEvent]:
    """Return an error object and the one that it wraps, as an API's response does, the inner one first."""
    return [each for each in (error.get("error"), error) if isinstance(each, dict)]


def _error_status(error: RawEvent) -> int | None:
    codes = (coerce("http_status", layer.get(key)) for layer in _error_layers(error) for key in _ERROR_STATUS_KEYS)
    return next((code for code in codes if code and 400 <= code < 600), None)


def _error_text(error: RawEvent) -> str:
    """Return an error object's type, code and message. One with no message is given whole, as JSON."""
    for layer in _error_layers(error):
        texts = {key: value for key, value in layer.items() if isinstance(value, str) and value.strip()}
        if message := next((texts[key] for key in _ERROR_MESSAGE_KEYS if key in texts), None):
            names = dict.fromkeys(texts[key] for key in _ERROR_NAME_KEYS if key in texts and texts[key] not in message)
            return ": ".join([*names, message])
    try:
        return orjson.dumps(error, default=str, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS).decode()
    except orjson.JSONEncodeError:
        return ""


@lru_cache(maxsize=1024)
def field_name(key: str) -> str | None:
    """Return the field or alias that a key stands for, in any letter case or word style."""
    plain = key.strip().lower().replace("_", "").replace("-", "")
    return plain if plain in _FIELD_ALIASES else _FIELD_SPELLINGS.get(plain)


def coerce(name: str, value: object) -> Any:
    """Return `value` in the type of the field `name`, or None if it cannot be."""
    wanted = FIELD_TYPES[name]
    if value is None or type(value) is bool:
        return None
    if wanted is int or wanted is float:
        return _number(value, name)
    if name == "time":
        return None if value == "" else value
    if name == "kind":
        return value if isinstance(value, str) and value.strip() else None
    if isinstance(value, BaseException):
        return coerce(name, f"{type(value).__name__}: {value}")
    if name == "log" and isinstance(value, dict):
        return (_error_text(value) or None) if value else None
    if name == "log" and isinstance(value, list):
        texts = (coerce(name, each) for each in value if not isinstance(each, list))
        return "\n".join(filter(None, texts)) or None
    if name == "args" and isinstance(value, str | list):
        return _arguments(value)
    if wanted is dict:
        return value if isinstance(value, dict) and value else None
    if isinstance(value, float) and math.isfinite(value):
        return str(int(value) if value.is_integer() else value)
    return (str(value) or None) if isinstance(value, str | int) else None


def _number(value: Any, name: str) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    if not (-LARGEST_NUMBER if name in _SIGNED_FIELDS else 0) <= number <= LARGEST_NUMBER:
        return None
    return int(number) if number.is_integer() or FIELD_TYPES[name] is int else number


def _arguments(value: str | list[Any]) -> dict[str, Any] | None:
    """Read arguments given as a JSON string, as model APIs do, or as a bare command line or list."""
    if isinstance(value, str) and len(value) < _LONGEST_JSON_ARGUMENTS and value.lstrip().startswith("{"):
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


def as_event(raw: Mapping[str, Any]) -> Event | None:
    """Return the event that the log would make of the object, if any."""
    event = tidy(raw)
    try:
        return event if settle(event) else None
    except InvalidEvent:
        return None
