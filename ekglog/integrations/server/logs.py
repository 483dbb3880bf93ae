"""Answers `POST /v1/logs`. Nothing is learned from log records, and OTLP's partial success tells the sender so."""

from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsPartialSuccess,
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
)
from starlette.responses import Response

from ekglog.clients.readers.values import parse_object
from ekglog.clients.spans.otlp import count_log_records
from ekglog.integrations.server.answers import PROTOBUF, TRACES_PATH, Refusal, json_answer
from ekglog.integrations.server.bodies import as_utf_8
from ekglog.integrations.server.events import check_values
from ekglog.integrations.server.traces import check_fields

_CAUSE = f"ekglog keeps no log records; send traces to {TRACES_PATH}"


def decline_logs(body: bytes, protobuf: bool) -> Response:
    if not protobuf:
        check_values(body := as_utf_8(body))
        if (record := parse_object(body)) is None:
            raise Refusal(400, "not an OTLP logs request: it is not a valid JSON object")
        partial = {"rejectedLogRecords": str(count_log_records(record)), "errorMessage": _CAUSE}
        return json_answer({"partialSuccess": partial})
    check_fields(body, ExportLogsServiceRequest)
    try:
        request = ExportLogsServiceRequest.FromString(body)
    except DecodeError:
        raise Refusal(400, "not an OTLP logs request: the protobuf is cut short or damaged") from None
    count = sum(len(scope.log_records) for resource in request.resource_logs for scope in resource.scope_logs)
    rejection = ExportLogsPartialSuccess(rejected_log_records=count, error_message=_CAUSE)
    return Response(ExportLogsServiceResponse(partial_success=rejection).SerializeToString(), media_type=PROTOBUF)
