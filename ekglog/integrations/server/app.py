"""Builds the web application."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest
from starlette.exceptions import HTTPException

from ekglog import AsyncWorkspace
from ekglog.core.errors import EkglogError, how_to_install
from ekglog.core.layout import Layout
from ekglog.integrations.server.answers import (
    JSON,
    LOGS_PATH,
    PROTOBUF,
    TRACES_PATH,
    Refusal,
    json_answer,
    require_json,
)
from ekglog.integrations.server.bodies import BODY_BYTES
from ekglog.integrations.server.events import Receipt, record_events
from ekglog.integrations.server.gate import HEALTH_PATH, Gate
from ekglog.integrations.server.metrics import Metrics
from ekglog.integrations.server.otlp import decline_logs, is_protobuf
from ekglog.integrations.server.queries import query_routes
from ekglog.integrations.server.questions import PATIENCE_SEC
from ekglog.integrations.server.traces import TraceRecorder
from ekglog.version import __version__

_MCP_PATH = "/mcp"
_FAULTS = {"extra_forbidden": "this route has no such parameter"}
# A second one lets a small batch pass a large one. More would only hold more parsed bodies at once.
_WRITERS = 2
_REFUSED = {"description": "A refusal, as `{error}`, which names the cause."}


def build_app(layout: Layout, token: str | None) -> Gate:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics = Metrics(layout.root)
    recorder = TraceRecorder(layout)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with recorder.flushing(metrics.accepted), AsyncExitStack() as serving:
            if find_spec("mcp"):
                from ekglog.integrations.mcp import http_endpoint

                endpoint = await serving.enter_async_context(http_endpoint(layout.root, BODY_BYTES, PATIENCE_SEC))
                # A GET would open a stream on which this server never has anything to say.
                app.add_route(_MCP_PATH, endpoint, methods=["POST"], include_in_schema=False)  # type: ignore[arg-type]
            yield

    app = FastAPI(
        title="ekglog",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        responses={"4XX": _REFUSED, "5XX": _REFUSED},
        generate_unique_id_function=lambda route: route.name,
    )
    app.include_router(_own_routes(layout, metrics, recorder))
    app.include_router(query_routes(AsyncWorkspace(layout.root)))
    for kind in (Refusal, EkglogError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _refuse)
    return Gate(
        app, token=token, metrics=metrics, paths={*app.openapi()["paths"], "/openapi.json", _MCP_PATH, LOGS_PATH}
    )


def _own_routes(layout: Layout, metrics: Metrics, recorder: TraceRecorder) -> APIRouter:
    router, writers = APIRouter(), ThreadPoolExecutor(_WRITERS)

    @router.post("/v1/events", response_model=Receipt, openapi_extra=_takes(JSON, "application/x-ndjson"))
    async def events(request: Request) -> Response:
        """Record JSON lines, one object or an array. The answer comes once the good events are in the log."""
        require_json(request)
        receipt = await asyncio.wrap_future(writers.submit(record_events, layout, await request.body()))
        metrics.accepted.inc(receipt.accepted)
        metrics.rejected.inc(receipt.rejected)
        return json_answer(receipt, 400 if receipt.rejected and not receipt.accepted else 200)

    @router.post(TRACES_PATH, openapi_extra=_takes(PROTOBUF, JSON))
    async def traces(request: Request) -> Response:
        """Record the model calls, tool calls and runs among OpenTelemetry spans, sent as OTLP over HTTP."""
        protobuf = is_protobuf(request)
        export = await asyncio.wrap_future(writers.submit(recorder.record, await request.body(), protobuf))
        metrics.accepted.inc(export.accepted)
        metrics.rejected.inc(export.rejected)
        return export.response(protobuf)

    @router.post(LOGS_PATH, include_in_schema=False)
    async def logs(request: Request) -> Response:
        return await asyncio.wrap_future(writers.submit(decline_logs, await request.body(), is_protobuf(request)))

    @router.get("/metrics", name="metrics", response_class=Response)
    def scrape() -> Response:
        """Return the metrics, in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.head(HEALTH_PATH, include_in_schema=False)
    @router.get(HEALTH_PATH)
    async def healthz() -> Response:
        """Say that the server is alive. It needs no token."""
        return json_answer({"status": "ok"})

    return router


def _takes(*media_types: str) -> dict[str, object]:
    return {"requestBody": {"required": True, "content": {name: {} for name in media_types}}}


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = (f"`{fault['loc'][-1]}`: {_FAULTS.get(fault['type'], fault['msg'])}" for fault in error.errors()[:5])
        error = Refusal(400, f"{'; '.join(faults)}; see /openapi.json")
    elif isinstance(error, HTTPException) and request.scope["path"] == "/v1/metrics":
        error = Refusal(404, f"ekglog takes only traces; set OTEL_EXPORTER_OTLP_TRACES_ENDPOINT to its {TRACES_PATH}")
    elif isinstance(error, HTTPException) and request.scope["path"] == _MCP_PATH and not find_spec("mcp"):
        error = Refusal(501, f"MCP needs the `mcp` extra; {how_to_install('mcp')}")
    elif isinstance(error, HTTPException):
        asked = f"{request.method} {request.scope['path']:.80}"
        error = Refusal(error.status_code, f"{asked}: {error.detail.lower()}; see /openapi.json", error.headers)
    elif isinstance(error, EkglogError):
        # What a request can get wrong has been checked, so this is the disk or the settings, and may pass.
        error = Refusal(503, str(error))
    if not isinstance(error, Refusal):
        error = Refusal(500, f"ekglog failed with {type(error).__name__}; the server's stderr has the details")
    return error.response(request)
