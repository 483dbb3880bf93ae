"""Records the outcome of a block of Python code."""

import time
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

from ekglog.core.guard import Guard
from ekglog.state.log.append import check_fields
from ekglog.workspace.sessions.wait_headers import retry_after

UNRECORDED = "an event was not recorded"
_BODY_BYTES = 100_000


class Tracked:
    """What `Workspace.track` returns. An exception is recorded and raised again; a fault in recording is logged."""

    def __init__(self, record: Callable[..., None], fields: dict[str, Any]) -> None:
        self._record = record
        self._fields: dict[str, Any] = {}
        self._started = time.perf_counter()
        self.set(**fields)

    def set(self, **fields: Any) -> None:
        """Add fields to the event, such as `tokens_out`. A `status` stands unless the block raises."""
        check_fields(fields)
        self._fields.update(fields)

    def __enter__(self) -> Self:
        self._started = time.perf_counter()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        took = {"duration_ms": round((time.perf_counter() - self._started) * 1000, 1)}
        with Guard(UNRECORDED):
            outcome = {} if error is None else outcome_of(error)
            self._record(**{"status": "success", **took, **self._fields, **outcome})

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.__exit__(kind, error, traceback)


def outcome_of(error: BaseException) -> dict[str, Any]:
    """Return the event fields for an exception, with the HTTP status and Retry-After that SDKs attach to theirs."""
    if isinstance(error, SystemExit):
        return {"status": "error", "log": f"SystemExit: {error.code}"} if error.code else {}
    if not isinstance(error, Exception):
        return {"status": "cancelled"}
    response = _attribute(error, "response")
    if isinstance(response, dict):
        metadata = response.get("ResponseMetadata") or {}
        response = {"status_code": metadata.get("HTTPStatusCode"), "headers": metadata.get("HTTPHeaders")}
    holders = (error, response)
    codes = (
        _attribute(holder, name) for holder in holders for name in ("status_code", "status", "http_status", "code")
    )
    headers = (_attribute(holder, name) for holder in holders for name in ("litellm_response_headers", "headers"))
    log = f"{type(error).__name__}: {_body(error) or error}".removesuffix(": ")
    http_status = next((int(code) for code in codes if isinstance(code, int) and 400 <= code < 600), None)
    waits = (retry_after(each, log, http_status) for each in headers)
    fields = {
        "status": "error",
        "log": log,
        "http_status": http_status,
        "retry_after_sec": next((wait for wait in waits if wait is not None), None),
    }
    return {key: value for key, value in fields.items() if value is not None}


def _body(error: Exception) -> str | None:
    """Return the body of an httpx or requests error. Only the body tells a spent quota from a rate limit."""
    if not any(kind.__name__ in ("HTTPStatusError", "HTTPError") for kind in type(error).__mro__):
        return None
    response = _attribute(error, "response")
    # Only a body that is in memory already: reading a stream could block, and would take it from the caller.
    content = _attribute(response, "_content")
    if not isinstance(content, bytes) or not content.strip() or content.lstrip().startswith(b"<"):
        return None
    return f"HTTP {_attribute(response, 'status_code')}: {content[:_BODY_BYTES].decode(errors='replace')}"


def _attribute(holder: object, name: str) -> Any:
    try:
        return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)
    except Exception:
        return None
