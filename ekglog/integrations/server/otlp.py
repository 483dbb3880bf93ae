"""Checks requests and builds answers in OTLP's two encodings."""

from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict  # type: ignore[import-untyped,unused-ignore]
from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest, ExportLogsServiceResponse
from starlette.requests import Request
from starlette.responses import Response

from ekglog.clients.readers.values import parse_object
from ekglog.clients.spans.otlp import count_log_records
from ekglog.core.line_limits import MOST_VALUES
from ekglog.integrations.server.answers import JSON, PROTOBUF, TRACES_PATH, Refusal, json_answer, media_type
from ekglog.integrations.server.bodies import as_utf_8, check_values

# The sizes in bytes of protobuf's two fixed wire types.
_FIXED_BYTES = {1: 8, 5: 4}
_LENGTH_DELIMITED = 2
_DAMAGED = "not an OTLP request: it is cut short or damaged"


def is_protobuf(request: Request) -> bool:
    """Tell which of OTLP's two encodings the request has. What `curl -d` says by default counts as JSON."""
    stated = media_type(request)
    if stated not in (PROTOBUF, JSON, "application/x-www-form-urlencoded"):
        raise Refusal(415, f"cannot read the content type {stated!r:.60}; send {PROTOBUF} or {JSON}")
    return stated == PROTOBUF


def otlp_answer(partial_success: dict[str, str] | None, protobuf: bool, kind: Any) -> Response:
    """Return a message of this `kind`, given its one field as OTLP/JSON has it."""
    answer = {"partialSuccess": partial_success} if partial_success else {}
    if protobuf:
        return Response(ParseDict(answer, kind()).SerializeToString(), media_type=PROTOBUF)
    return json_answer(answer)


def decline_logs(body: bytes, protobuf: bool) -> Response:
    """Tell the sender of log records, by a partial success, that nothing is learned from them."""
    body = checked(body, protobuf, ExportLogsServiceRequest)
    try:
        request = MessageToDict(ExportLogsServiceRequest.FromString(body)) if protobuf else parse_object(body)
    except DecodeError:
        request = None
    if request is None:
        raise Refusal(400, _DAMAGED)
    cause = f"ekglog keeps no log records; send traces to {TRACES_PATH}"
    rejection = {"rejectedLogRecords": str(count_log_records(request)), "errorMessage": cause}
    return otlp_answer(rejection, protobuf, ExportLogsServiceResponse)


def checked(body: bytes, protobuf: bool, kind: Any) -> bytes:
    """Return the body of a request of this `kind`, ready to be parsed, unless it has too many values."""
    if not protobuf:
        check_values(body := as_utf_8(body))
    elif len(body) > 2 * MOST_VALUES:
        _check_fields(body, kind)
    return body


def _check_fields(body: bytes, kind: Any) -> None:
    """Count a message's fields without parsing it: two bytes can make a span that fills hundreds."""
    messages: list[tuple[Any, int, int]] = [(kind.DESCRIPTOR, 0, len(body))]
    count = 0
    while messages:
        descriptor, at, end = messages.pop()
        while at < end:
            if (count := count + 1) > MOST_VALUES:
                raise Refusal(413, f"the body has more than {MOST_VALUES:,} values; send smaller batches")
            tag, at = _varint(body, at)
            number, wire_type = divmod(tag, 8)
            if wire_type in _FIXED_BYTES:
                at += _FIXED_BYTES[wire_type]
            elif wire_type == _LENGTH_DELIMITED:
                size, at = _varint(body, at)
                if (field := descriptor.fields_by_number.get(number)) and field.message_type:
                    messages.append((field.message_type, at, min(at + size, end)))
                at += size
            elif wire_type == 0:
                at = _varint(body, at)[1]


def _varint(body: bytes, start: int) -> tuple[int, int]:
    """Return the number that starts there, and where it ends."""
    value = 0
    for index, byte in enumerate(body[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise Refusal(400, _DAMAGED)
