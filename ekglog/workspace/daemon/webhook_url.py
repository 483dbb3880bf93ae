"""Checks a webhook's URL. It is a secret, so no error repeats it, and other processes get it in their environment."""

import re
from urllib.parse import urlsplit

from ekglog.core.errors import EkglogError

URL_VARIABLE = "EKGLOG_NOTIFY_URL"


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
