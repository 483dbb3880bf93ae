"""Turns the body of `POST /v1/traces` into lines of the log, and answers as OTLP says."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from prometheus_client import Counter
from starlette.responses import Response

from ekglog.clients.spans.otlp import decode_request
from ekglog.clients.spans.reader import WAIT_SEC, SpanReader
from ekglog.clients.spans.waiting import edit_waiting, waiting_events
from ekglog.core.errors import EkglogError
from ekglog.core.events import Event, as_event
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.settings import load_settings
from ekglog.integrations.server.answers import Refusal
from ekglog.integrations.server.otlp import checked, otlp_answer
from ekglog.state.log.append import encode, write_lines
from ekglog.workspace.forgetting import import_filter
from ekglog.workspace.sessions.privacy import permitted

_FLUSH_SEC = 1.0

log = logging.getLogger("ekglog")


@dataclass
class Export:
    """Counts the events that an export put in the log, and the spans that it could not. `cause` explains one."""

    accepted: int = 0
    rejected: int = 0
    cause: str = ""

    def response(self, protobuf: bool) -> Response:
        rejection = {"rejectedSpans": str(self.rejected), "errorMessage": self.cause}
        return otlp_answer(rejection if self.rejected else None, protobuf, ExportTraceServiceResponse)


class TraceRecorder:
    """Records exports. It remembers recent spans, since a span's parent often comes in a later request.

    An export is acknowledged once each of its events is on disk: in the log, or else in the file of waiting spans.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._reader = SpanReader()
        self._lock = threading.Lock()
        left = [event for event in map(as_event, waiting_events(layout)) if event and "id" in event]
        # No exporter need send these again, so they are kept until a write succeeds.
        self._unwritten = left
        # These are the ids of this server's events in the file of waiting spans, by the ids of their spans.
        self._saved = {event["id"]: event["id"] for event in left}

    def record(self, body: bytes, protobuf: bool) -> Export:
        """Append the spans' events in one write. Spans that are no attempt are left out quietly."""
        try:
            spans = decode_request(checked(body, protobuf, ExportTraceServiceRequest), protobuf=protobuf)
        except EkglogError as error:
            raise Refusal(400, str(error)) from None
        with self._lock:
            # While the disk is full this refuses the export, so that memory does not fill too.
            earlier = self._write({})
            self._unwritten = self._reader.events(spans)
            export = self._write(self._reader.provisional(spans))
        export.accepted += earlier.accepted
        return export

    def flush(self, wait_sec: float) -> int:
        """Append the events of the spans that have waited this long for another, and return how many there were."""
        with self._lock:
            is_retry = bool(self._unwritten)
            self._unwritten += self._reader.overdue(wait_sec)
            try:
                return self._write({}).accepted
            except (EkglogError, OSError) as error:
                if not is_retry or not wait_sec:
                    log.error("cannot log the spans that were waiting: %s", error)
                return 0

    @asynccontextmanager
    async def flushing(self, accepted: Counter, wait_sec: float = WAIT_SEC) -> AsyncIterator[None]:
        """Log waiting spans as they fall due, and all the rest at the end."""

        async def keep_flushing() -> None:
            while True:
                accepted.inc(await asyncio.to_thread(self.flush, wait_sec))
                await asyncio.sleep(_FLUSH_SEC)

        task = asyncio.create_task(keep_flushing())
        try:
            yield
        finally:
            task.cancel()
            self.flush(0)

    def _write(self, provisional: dict[str, Event]) -> Export:
        """Log the unwritten events, and only then bring the file of waiting spans up to date."""
        export = Export()
        if lines := self._encoded(self._unwritten, export):
            write_lines(self._layout, b"".join(lines))
        export.accepted, self._unwritten = len(lines), []
        still_good = self._reader.waiting() - provisional.keys()
        stale = {event_id for span_id, event_id in self._saved.items() if span_id not in still_good}
        if stale or provisional:
            added = [line.rstrip() for line in self._encoded(list(provisional.values()), export)]
            edit_waiting(self._layout, lambda old: [line for line in old if _id_on(line) not in stale] + added)
            self._saved = {span_id: event_id for span_id, event_id in self._saved.items() if span_id in still_good}
            self._saved |= {span_id: event["id"] for span_id, event in provisional.items()}
        return export

    def _encoded(self, events: list[Event], export: Export) -> list[bytes]:
        """Return the events' lines, and count in `export` those that can have none."""
        if not events:
            return []
        lines, settings = [], load_settings(self._layout.settings)
        for event in map(import_filter(self._layout), events):
            try:
                if event is None:
                    raise EkglogError("it has been forgotten in this workspace, or is older than keep_days")
                lines.append(encode(permitted(event, settings, self._layout.root)))
            except EkglogError as error:
                export.rejected, export.cause = export.rejected + 1, str(error)
        return lines


def _id_on(line: bytes) -> object:
    return next((event.get("id") for event in decode_line(line)[0]), None)
