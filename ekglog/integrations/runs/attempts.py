"""Turns what a tool, a model or a run gave into the fields of an event."""

import re
import time
from typing import Any

import orjson

from ekglog.clients.readers.values import parse_object
from ekglog.core.events import RawEvent
from ekglog.core.text import excerpt
from ekglog.integrations.echoes import without_echoes
from ekglog.workspace.sessions.tracking import outcome_of

_RESULT_CHARS = 1000
_DEEPEST_CAUSE = 4
# An object with any other key may describe something else that failed, such as a job or a payment.
_ERROR_ENVELOPE = re.compile(
    r"(?:error_?)?(?:code|message|type|details?)|error|ok|success|status(?:_?code)?|reason|hint|retry\w*|request_?id",
    re.IGNORECASE,
)


class Attempt:
    """Holds the fields of something that has begun, and times it."""

    def __init__(self, **fields: Any) -> None:
        self.fields = fields
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def ended(self) -> RawEvent:
        return {**self.fields, "time": time.time(), "duration_ms": round(self.seconds * 1000, 1)}


def returned(result: object, *, failed: bool) -> RawEvent:
    """Return the fields for a tool's result. `failed` says that the framework has marked it as an error."""
    text = _as_text(result)
    return {"status": "error" if failed or _is_only_an_error(text) else "success", "log": excerpt(text, _RESULT_CHARS)}


def _as_text(result: object) -> str:
    if isinstance(result, str):
        return result
    try:
        return orjson.dumps(result, default=_plain, option=orjson.OPT_NON_STR_KEYS).decode()
    except orjson.JSONEncodeError:
        return type(result).__name__


def _is_only_an_error(text: str) -> bool:
    """Tell whether a result is one line that starts with `Error:`, or an object with an `error` and no data."""
    if re.match(r"(?i)error: .+\s*\Z", text):
        return True
    value = (text.startswith("{") and '"error"' in text and parse_object(str(text))) or {}
    if not value.get("error") or not isinstance(value["error"], str | dict | bool):
        return False
    verdict = value.get("ok", value.get("success"))
    if isinstance(verdict, bool):
        return not verdict
    return all(_ERROR_ENVELOPE.fullmatch(key) for key, each in value.items() if each is not None)


def _plain(value: Any) -> object:
    if isinstance(value, bytes):
        return f"[{len(value)} bytes]"
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def failure(error: BaseException) -> RawEvent:
    """Return the fields for an exception. Frameworks wrap errors, so its causes may supply the HTTP details."""
    fields = {"status": "cancelled", **outcome_of(error)}
    cause = error.__cause__
    for _ in range(_DEEPEST_CAUSE):
        if cause is None or fields["status"] != "error":
            break
        details = outcome_of(cause)
        fields = {key: details[key] for key in ("http_status", "retry_after_sec") if key in details} | fields
        cause = cause.__cause__
    return fields


def failure_without_echoes(error: BaseException, prompt: object) -> RawEvent:
    """Return the fields for an exception whose text may quote what was sent to a model."""
    fields = failure(error)
    kind, _, text = fields.get("log", "").partition(": ")
    return fields | {"log": f"{kind}: {without_echoes(text, prompt)}"} if text else fields
