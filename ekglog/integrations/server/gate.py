"""Stands before every route: it checks access, reads the body within its limits, and counts the request."""

import time
from collections.abc import Collection

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ekglog.integrations.server.access import check_access
from ekglog.integrations.server.answers import Refusal
from ekglog.integrations.server.bodies import Body, Budget
from ekglog.integrations.server.metrics import Metrics

# This is the status that nginx logs for a client that hung up before its answer.
_HUNG_UP = 499


class Gate:
    def __init__(self, app: ASGIApp, *, token: str | None, metrics: Metrics, paths: Collection[str]) -> None:
        """Requests to anything but `paths` are counted under one label."""
        self._app = app
        self._token = token
        self._metrics = metrics
        self._paths = paths
        self._budget = Budget()
        metrics.body_bytes.set_function(lambda: self._budget.held)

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
        body = Body(request, self._budget)
        try:
            await self._answer(request, body, send_and_note)
        finally:
            body.release()
            route = scope["path"] if scope["path"] in self._paths else "other"
            self._metrics.requests.labels(route, status).inc()
            self._metrics.request_seconds.labels(route).observe(time.perf_counter() - started)

    async def _answer(self, request: Request, body: Body, send: Send) -> None:
        try:
            check_access(request, self._token)
            await body.read()
        except ClientDisconnect:
            return
        except Refusal as refusal:
            response = refusal.response(request)
        else:
            await self._app(request.scope, body.receive, send)
            return
        body.release()
        await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        await body.discard_rest()
        await send({"type": "http.response.body"})
