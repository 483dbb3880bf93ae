"""Posts JSON to a webhook. Its URL is a secret, so nothing that this module returns or raises holds any of it."""

import re
import ssl
import time
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ekglog.core.times import parse_time

_TIMEOUT_SEC = 10.0
_WORTH_A_RETRY = (408, 425, 429)


class Failure(NamedTuple):
    cause: str
    # The same post would be refused again.
    is_lasting: bool = False
    # The seconds that the server asked for.
    wait: float = 0.0


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow a redirect with a GET, and so report success for a post that nobody got."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(url: str, body: bytes) -> Failure | None:
    """Post once, and return what went wrong, if anything did."""
    request = Request(url, body, {"Content-Type": "application/json", "User-Agent": "ekglog"})
    try:
        build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SEC).close()
    except HTTPError as refusal:
        with refusal:
            is_lasting = refusal.code < 500 and refusal.code not in _WORTH_A_RETRY
            cause = f"the webhook answered HTTP {refusal.code}{_error_code(refusal, url)}"
            return Failure(cause, is_lasting, _stated_wait(refusal.headers.get("Retry-After", "")))
    except (OSError, HTTPException, ValueError) as error:
        return Failure(f"the webhook could not be reached ({_describe(error)})")
    return None


def _error_code(refusal: HTTPError, url: str) -> str:
    """Return Slack's word for the cause, such as `no_service`. Any other answer might repeat the URL."""
    try:
        word = refusal.read(100).decode(errors="replace").strip()
    except (OSError, HTTPException):
        return ""
    return f" ({word})" if re.fullmatch(r"[a-z]+(?:_[a-z]+){1,6}", word) and word not in url else ""


def _stated_wait(header: str) -> float:
    if re.fullmatch(r"\d{1,9}(?:\.\d+)?", header.strip()):
        return float(header)
    return max((parse_time(header) or 0) - time.time(), 0)


def _describe(error: object) -> str:
    if isinstance(error, URLError):
        error = error.reason
    if isinstance(error, ssl.SSLError):
        # Its message names the host.
        return f"TLS: {getattr(error, 'reason', None) or 'failed'}"
    if isinstance(error, TimeoutError):
        return "timed out"
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__
