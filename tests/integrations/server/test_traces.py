import asyncio
import gzip
import json
import os

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest, ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import StatusCode
from prometheus_client import Counter

from ekglog import EkglogError
from ekglog.clients.spans.waiting import waiting_events
from ekglog.integrations.server.traces import TraceRecorder
from tests.clients.spans.traces import Trace, inference, request
from tests.integrations.server.support import Server
from tests.support import eventually

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def tool_attributes(session):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup", "gen_ai.conversation.id": session}


def json_export(session):
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in tool_attributes(session).items()]
    span = {"traceId": session.encode().hex().ljust(32, "0"), "spanId": "ab" * 8, "attributes": attributes}
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()


def events_of(server, session):
    return [event for event in server.logged() if event.get("session") == session]


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_sdks_exporter(guarded, monkeypatch, compression):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    exporter = OTLPSpanExporter(f"{guarded.url}/v1/traces", headers=guarded.credentials, compression=compression)
    provider, secret = TracerProvider(), "ghp_" + "a1B2c3" * 6
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("shop")
    # It is no attempt, and it makes the body large enough to have its fields counted.
    tracer.start_span("GET /cart", attributes={"page": "x" * 600_000, "load": 0.5, "sizes": [1, -2]}).end()
    for _ in range(3):
        with tracer.start_span("execute_tool lookup", attributes=tool_attributes(compression.name)) as span:
            span.set_status(StatusCode.ERROR, f"no such order for {secret}")
    provider.shutdown()
    logged = events_of(guarded, compression.name)
    assert [(event["tool"], event["status"]) for event in logged] == [("lookup", "error")] * 3
    assert "no such order" in logged[0]["log"] and secret not in str(logged)


def test_answers_have_the_requests_encoding_and_a_retry_counts_once(server):
    before = server.ws.status().events
    for _ in range(2):
        reply = server.ask("/v1/traces", gzip.compress(json_export("twice")), JSON | {"Content-Encoding": "gzip"})
        assert (reply.status, reply.headers["Content-Type"], reply.json) == (200, "application/json", {})
    assert server.ws.status().events == before + 1
    reply = server.ask("/v1/traces", b"", PROTOBUF)
    assert (reply.status, reply.headers["Content-Type"], reply.body) == (200, "application/x-protobuf", b"")


def test_refusals_are_status_messages(server):
    one = ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": [{}] * 1000}]}]).SerializeToString()
    for body, status, cause in [
        (b"\x0a\x05ab", 400, "damaged"),
        (b"\xff" * 600_000, 400, "damaged"),
        (one * 300, 413, "250,000"),
        (bytes(33 << 20), 413, "32 MiB"),
    ]:
        reply = server.ask("/v1/traces", body, PROTOBUF)
        assert reply.status == status and cause in Status.FromString(reply.body).message
    for body, headers, status, cause in [
        (b"{", JSON, 400, "JSON"),
        (b'{"resourceLogs": []}', JSON, 400, "resourceSpans"),
        (b"{}", {"Content-Type": "application/grpc"}, 415, "application/x-protobuf"),
    ]:
        reply = server.ask("/v1/traces", body, headers)
        assert reply.status == status and cause in reply.json["message"]


def test_a_forgotten_session_stays_out(guarded):
    guarded.ask("/v1/traces", json_export("erased"), JSON)
    assert guarded.ws.forget(session="erased").events == 1
    reply = guarded.ask("/v1/traces", json_export("erased"), JSON)
    assert (reply.status, reply.json["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert not events_of(guarded, "erased")


def test_an_export_and_a_check_may_be_in_utf_16(server):
    assert server.ask("/v1/traces", json_export("wide").decode().encode("utf-16"), JSON).status == 200
    assert len(events_of(server, "wide")) == 1
    assert server.ask("/v1/check", '{"command": "ls"}'.encode("utf-16")).json["verdict"] == "allow"


def test_a_large_batch_keeps_its_service_and_its_endpoint(server, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    provider = TracerProvider(resource=Resource({"service.name": "shop", "deployment.environment.name": "staging"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces", timeout=60)))
    call = {"gen_ai.system": "openai", "gen_ai.request.model": "m", "session.id": "large", "prompt": "x" * (11 << 20)}
    for host, port in (("api.openai.com", 443), ("eu.example", 8000)):
        address = {"server.address": host, "server.port": port}
        provider.get_tracer("shop").start_span("chat", attributes=call | address).end()
    provider.shutdown()
    logged = [(event["provider"], event["agent"], event["channel"]) for event in events_of(server, "large")]
    assert logged == [("openai", "shop", "staging"), ("openai@eu.example:8000", "shop", "staging")]


def test_unknown_fields_are_ignored(server):
    body = json_export("newer").replace(b'{"stringValue"', b'{"novel": 1, "stringValue"')
    assert server.ask("/v1/traces", body, JSON).status == server.ask("/v1/traces", {"novel": 1}, JSON).status == 200
    assert [event["tool"] for event in events_of(server, "newer")] == ["lookup"]


def test_log_records_are_declared_rejected(server):
    logs = {"resource_logs": [{"scope_logs": [{"log_records": [{}, {}]}]}]}
    assert server.ask("/v1/logs", logs, JSON).json["partialSuccess"]["rejectedLogRecords"] == "2"
    reply = server.ask("/v1/logs", ExportLogsServiceRequest(**logs).SerializeToString(), PROTOBUF)
    assert ExportLogsServiceResponse.FromString(reply.body).partial_success.rejected_log_records == 2


def test_an_exporter_of_metrics_is_told_what_to_set(server):
    reply = server.ask("/v1/metrics", b"{}", JSON)
    assert reply.status == 404 and "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" in reply.json["error"]


def run_without_its_parent():
    with (trace := Trace()).span("POST /chat"):
        trace.leaf("workflow", inference("AGENT"), "too many turns")
    return request(trace.spans[:1])


def test_a_stop_logs_the_spans_that_were_waiting(ws):
    with Server(ws.layout.root) as server:
        assert server.ask("/v1/traces", run_without_its_parent(), PROTOBUF).status == 200
        assert server.logged() == []
    assert [(event["kind"], event["log"]) for event in server.logged()] == [("task", "too many turns")]


def test_a_span_is_logged_when_its_wait_is_over_and_outlasts_a_failed_write(ws):
    recorder = TraceRecorder(ws.layout)
    assert recorder.record(run_without_its_parent(), True).accepted == 0
    os.replace(ws.layout.log, "aside")
    os.mkdir(ws.layout.log)
    assert recorder.flush(0) == 0
    os.rmdir(ws.layout.log)
    os.replace("aside", ws.layout.log)

    async def serve():
        async with recorder.flushing(Counter("accepted", "", registry=None), wait_sec=0):
            await asyncio.to_thread(eventually, lambda: os.path.getsize(ws.layout.log))

    asyncio.run(serve())
    assert ws.status().events == 1


def test_a_kill_loses_no_span_that_was_waiting(ws):
    with Server(ws.layout.root) as server:
        assert server.ask("/v1/traces", run_without_its_parent(), PROTOBUF).status == 200
        server.process.kill()
    assert server.logged() == []
    with Server(ws.layout.root) as server:
        assert [event["log"] for event in eventually(server.logged)] == ["too many turns"]
    assert (len(server.logged()), waiting_events(ws.layout)) == (1, [])


def test_a_span_that_cannot_be_saved_is_refused(ws):
    recorder, body = TraceRecorder(ws.layout), run_without_its_parent()
    os.makedirs(draft := ws.layout.own(".waiting-spans.jsonl.tmp"))
    with pytest.raises(EkglogError, match="waiting-spans"):
        recorder.record(body, True)
    os.rmdir(draft)
    recorder.record(body, True)
    assert TraceRecorder(ws.layout).flush(0) == 1


def test_a_span_whose_parent_came_is_not_logged_again_by_the_next_server(ws):
    with (trace := Trace()).span("outer", inference("CHAIN")):
        trace.leaf("workflow", inference("AGENT"), "too many turns")
    recorder = TraceRecorder(ws.layout)
    assert [recorder.record(request([span]), True).accepted for span in trace.spans] == [0, 1]
    assert (TraceRecorder(ws.layout).flush(0), ws.status().events) == (0, 1)


def test_two_servers_keep_each_others_waiting_spans(ws):
    first, second = TraceRecorder(ws.layout), TraceRecorder(ws.layout)
    for recorder in (first, second):
        recorder.record(run_without_its_parent(), True)
    assert (first.flush(0), TraceRecorder(ws.layout).flush(0), ws.status().events) == (1, 1, 2)


@pytest.mark.parametrize(("what", "left"), [({"text": "many turns"}, ["too **********"]), ({"where": "kind=task"}, [])])
def test_forget_reaches_a_waiting_span(ws, what, left):
    ws.layout.create()
    (recorder := TraceRecorder(ws.layout)).record(run_without_its_parent(), True)
    ws.forget(**what)
    assert [event["log"] for event in waiting_events(ws.layout)] == left
    assert recorder.flush(0) == len(left)
