"""Stands before every route: it checks access, reads the body within its limits, and counts the request."""

import asyncio
import hmac
import os
import re
import time
from collections.abc import Collection
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ekglog.integrations.server.address import TOKEN_VARIABLE, is_loopback
from ekglog.integrations.server.answers import Refusal
from ekglog.integrations.server.bodies import Bodies
from ekglog.integrations.server.metrics import Metrics

HEALTH_PATH = "/healthz"
# This is the status that nginx logs for a client that hung up before its answer.
_HUNG_UP = 499
_LINGER_SEC = 3.0


class Gate:
    def __init__(self, app: ASGIApp, *, token: str | None, metrics: Metrics, paths: Collection[str]) -> None:
        """Requests to anything but `paths` are counted under one label."""
        self._app = app
        self._token = token
        self._metrics = metrics
        self._paths = paths
        self._bodies = Bodies()
        metrics.body_bytes.set_function(lambda: self._bodies.held)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), _HUNG_UP

        async def send_and_note(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
            await send(message)

        request = Request(scope, receive)
        try:
            await self._answer(request, send_and_note)
        finally:
            self._bodies.release(request)
            route = scope["path"] if scope["path"] in self._paths else "other"
            self._metrics.requests.labels(route, status).inc()
            self._metrics.request_seconds.labels(route).observe(time.perf_counter() - started)

    async def _answer(self, request: Request, send: Send) -> None:
        chunks = request.stream()
        try:
            check_access(request, self._token)
            unread = [{"type": "http.request", "body": await self._bodies.read(request, chunks)}]
        except ClientDisconnect:
            return
        except Refusal as refusal:
            response = refusal.response(request)
        else:

            async def receive() -> Message:
                return unread.pop() if unread else await request.receive()

            await self._app(request.scope, receive, send)
            return
        self._bodies.release(request)
        await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        # A client that writes before it reads would see only a reset, unless what is still coming is taken.
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_LINGER_SEC):
                async for _ in chunks:
                    pass
        await send({"type": "http.response.body"})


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
