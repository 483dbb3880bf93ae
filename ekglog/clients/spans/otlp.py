"""Decodes OTLP's export requests, in JSON or protobuf."""

from base64 import b64decode
from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

from ekglog.clients.readers.turns import as_id
from ekglog.clients.readers.values import Record, as_count, as_object, as_objects, as_text, fingerprint, parse_object
from ekglog.core.errors import EkglogError, needing_extra
from ekglog.core.times import parse_time

_PARENT_IS_REMOTE = 0x200
_DEEPEST_VALUE = 50
_SIGNALS = ("resourceSpans", "resourceLogs", "resourceMetrics")
_SCALARS = ("stringValue", "intValue", "boolValue", "doubleValue", "bytesValue")


class Span(NamedTuple):
    """Holds what ekglog reads of a span."""

    # Each is `TRACE:SPAN`. A root's parent is empty.
    id: str
    parent: str
    # Whether the exporter says that the parent is in another process.
    has_remote_parent: bool
    name: str
    # Both are in epoch seconds.
    began: float | None
    ended: float | None
    attributes: Record
    # Whether the status is an error, and the status's message.
    failed: bool
    message: str
    # The attributes of the last exception that it recorded.
    exception: Record
    # The attributes of the process that sent it.
    resource: Record


def decode_request(body: bytes, *, protobuf: bool) -> list[Span]:
    """Return the spans of an uncompressed export request, or raise EkglogError with the cause."""
    request = _from_protobuf(body) if protobuf else parse_object(body)
    if request is None:
        raise EkglogError("not an OTLP trace request: it is not a valid JSON object")
    if not is_request(request) and any(_get(request, name) is not None for name in _SIGNALS):
        raise EkglogError("not an OTLP trace request: it has no list named resourceSpans")
    return list(spans_in(request))


def is_request(record: Record) -> bool:
    return isinstance(_get(record, "resourceSpans"), list)


def count_log_records(request: Record) -> int:
    """Count the records of a request for logs in OTLP/JSON."""
    scopes = (
        scope for each in as_objects(_get(request, "resourceLogs")) for scope in as_objects(_get(each, "scopeLogs"))
    )
    return sum(len(as_objects(_get(scope, "logRecords"))) for scope in scopes)


def spans_in(request: Record) -> Iterator[Span]:
    """Yield the spans of a request in OTLP/JSON."""
    return starmap(_span, _span_records(request))


def _from_protobuf(body: bytes) -> Record:
    with needing_extra("otlp"):
        from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped,unused-ignore]
        from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]
        from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    try:
        request: Record = MessageToDict(ExportTraceServiceRequest.FromString(body))
    except DecodeError:
        raise EkglogError("not an OTLP trace request: the protobuf is cut short or damaged") from None
    for span, _ in _span_records(request):
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = b64decode(span[key]).hex()
    return request


def _span_records(request: Record) -> Iterator[tuple[Record, Record]]:
    """Yield each span with the attributes of its resource."""
    for resource in as_objects(_get(request, "resourceSpans")):
        attributes = _attributes(as_object(resource.get("resource")).get("attributes"))
        for scope in as_objects(_get(resource, "scopeSpans") or _get(resource, "instrumentationLibrarySpans")):
            yield from ((span, attributes) for span in as_objects(scope.get("spans")))


def _span(record: Record, resource: Record) -> Span:
    status = as_object(record.get("status"))
    raised = [event for event in as_objects(record.get("events")) if event.get("name") == "exception"]
    parent = _key(record, "parentSpanId")
    return Span(
        id=_key(record, "spanId") or fingerprint(record),
        parent="" if parent.endswith(":" + "0" * 16) else parent,
        has_remote_parent=bool((as_count(record.get("flags")) or 0) & _PARENT_IS_REMOTE),
        name=as_text(record.get("name")),
        began=parse_time(_get(record, "startTimeUnixNano")),
        ended=parse_time(_get(record, "endTimeUnixNano")),
        attributes=_attributes(record.get("attributes")),
        failed=as_id(status.get("code")).upper() in ("2", "STATUS_CODE_ERROR", "ERROR"),
        message=as_text(status.get("message")),
        exception=_attributes(raised[-1].get("attributes")) if raised else {},
        resource=resource,
    )


def _attributes(pairs: object, depth: int = 0) -> Record:
    if isinstance(pairs, dict):
        return pairs
    return {as_text(pair.get("key")): _value(pair.get("value"), depth) for pair in as_objects(pairs)}


def _value(wrapped: object, depth: int) -> object:
    if not isinstance(wrapped, dict):
        return wrapped
    if depth > _DEEPEST_VALUE:
        return None
    if array := as_object(wrapped.get("arrayValue") or wrapped.get("array_value")):
        return [_value(item, depth + 1) for item in as_objects(array.get("values"))]
    if pairs := as_object(wrapped.get("kvlistValue") or wrapped.get("kvlist_value")):
        return _attributes(pairs.get("values"), depth + 1)
    return next((value for name in _SCALARS if (value := _get(wrapped, name)) is not None), None)


def _key(span: Record, id_field: str) -> str:
    span_id = as_id(_get(span, id_field))
    return span_id and f"{as_id(_get(span, 'traceId'))}:{span_id}".lower()


def _get(record: Record, name: str) -> Any:
    """Return a field by its JSON name, or by its name in the protocol's definition, which some exporters write."""
    if name in record:
        return record[name]
    return record.get("".join(f"_{char.lower()}" if char.isupper() else char for char in name))
