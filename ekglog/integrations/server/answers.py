"""Builds the server's responses, and defines how it refuses a request."""

from collections.abc import Mapping
from typing import Any

import orjson
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]
from starlette.requests import Request
from starlette.responses import Response

from ekglog.advice.policy.answers import as_json
from ekglog.core.json_lines import without_surrogates
from ekglog.core.text import one_line

JSON = "application/json"
PROTOBUF = "application/x-protobuf"
TRACES_PATH = "/v1/traces"
LOGS_PATH = "/v1/logs"
OTLP_PATHS = (TRACES_PATH, LOGS_PATH)


class Refusal(Exception):
    """Ends a request with an HTTP status and one line that names the cause."""

    def __init__(self, status: int, cause: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.headers = {**(headers or {}), **({"Retry-After": "1"} if status == 503 else {})}

    def response(self, request: Request) -> Response:
        """Return `{error}`, or for OTLP the `Status` message that it asks for, in the request's encoding."""
        cause = one_line(without_surrogates(str(self)), 600)
        is_otlp = request.scope["path"] in OTLP_PATHS
        if is_otlp and media_type(request) == PROTOBUF:
            return Response(Status(message=cause).SerializeToString(), self.status, self.headers, PROTOBUF)
        return Response(orjson.dumps({"message" if is_otlp else "error": cause}), self.status, self.headers, JSON)


def json_answer(value: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(without_surrogates(as_json(value))), status, media_type=JSON)


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def require_json(request: Request) -> None:
    """Refuse a body that says it is something else. What `curl -d` and `fetch` say by default counts as JSON."""
    stated = media_type(request)
    defaults = ("", "text/plain", "application/x-www-form-urlencoded", "application/octet-stream")
    if "json" not in stated and stated not in defaults:
        raise Refusal(415, f"cannot read the content type {stated!r:.60}; send {JSON}")
