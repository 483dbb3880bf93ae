"""Posts JSON to a webhook. Its URL is a secret, so nothing that this module returns or raises holds any of it."""

import re
import ssl
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ekglog.core.errors import EkglogError
from ekglog.workspace.sessions.wait_headers import retry_after

# Other processes get the URL in their environment, since anyone can read their arguments.
URL_VARIABLE = "EKGLOG_NOTIFY_URL"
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


def checked_url(url: str) -> str:
    """Return the URL without the blanks around it, or raise an error that says what is wrong with it."""
    url = url.strip()
    if fault := _fault(url):
        raise EkglogError(f"the webhook's URL {fault}; correct --notify or {URL_VARIABLE}")
    return url


def _fault(url: str) -> str | None:
    if not url.lower().startswith(("https://", "http://")):
        return "must start with https:// or http://"
    if not re.fullmatch(r"[!-~]+", url):
        return "has a blank or a character that must be percent-encoded"
    try:
        parts = urlsplit(url)
        if not (parts.hostname or "").encode("idna") or parts.port == 0:
            return "names no host to post to"
    except ValueError:
        return "has an invalid host or port"
    return None if parts.username is None else "has a user name or password, which ekglog does not send"


def post(url: str, body: bytes) -> Failure | None:
    """Post once, and return what went wrong, if anything did."""
    request = Request(url, body, {"Content-Type": "application/json", "User-Agent": "ekglog"})
    try:
        build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SEC).close()
    except HTTPError as refusal:
        with refusal:
            is_lasting = refusal.code < 500 and refusal.code not in _WORTH_A_RETRY
            cause = f"the webhook answered HTTP {refusal.code}{_error_code(refusal, url)}"
            return Failure(cause, is_lasting, retry_after(refusal.headers, "", refusal.code) or 0)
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


def _describe(error: object) -> str:
    if isinstance(error, URLError):
        error = error.reason
    if isinstance(error, ssl.SSLError):
        # Its message names the host.
        return f"TLS: {getattr(error, 'reason', None) or 'failed'}"
    if isinstance(error, TimeoutError):
        return "timed out"
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__
