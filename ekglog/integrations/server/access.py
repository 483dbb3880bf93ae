"""Decides who may use the server."""

import hmac
import os
import re

from starlette.requests import Request

from ekglog.integrations.server.address import TOKEN_VARIABLE, is_loopback
from ekglog.integrations.server.answers import Refusal

HEALTH_PATH = "/healthz"


def check_access(request: Request, token: str | None) -> None:
    """Refuse web pages, and callers that lack the token."""
    headers = request.headers
    # The server has no pages, so every origin is foreign. A page's images and scripts name a site but no origin.
    if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
        raise Refusal(403, "web pages may not use this server; call it from a program, with no Origin header")
    if token is None:
        # A page whose own name has been pointed at this machine sends neither header, but it does send that name.
        host = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::\d*)?", headers.get("host", ""))
        if not host or not is_loopback(host[1] or host[2]):
            raise Refusal(403, f"the Host must be localhost or a loopback address, unless {TOKEN_VARIABLE} is set")
    elif request.scope["path"] != HEALTH_PATH:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1").strip(), os.fsencode(token)):
            cause = f"the token is missing or wrong; send the server's {TOKEN_VARIABLE} as `Authorization: Bearer ...`"
            raise Refusal(401, cause, {"WWW-Authenticate": "Bearer"})
