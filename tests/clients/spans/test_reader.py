import json

import pytest

from ekglog.clients.spans.otlp import decode_request
from ekglog.clients.spans.reader import SpanReader
from ekglog.clients.spans.tree import RecentMemory
from ekglog.core.errors import EkglogError
from tests.clients.spans.traces import Trace, gen_ai, inference, request

REDACTED = "Error running tool (non-fatal): {'tool_name': 'x', 'error': 'It failed. Error details are redacted.'}"


def live(spans, size=1, reader=None):
    """Send each request twice, as a retrying exporter does, and keep the first event of each id, as the fold does."""
    reader, log = reader or SpanReader(), {}
    for at in range(0, len(spans), size):
        for _ in range(2):
            for event in reader.events(decode_request(request(spans[at : at + size]), protobuf=True)):
                log.setdefault(event["id"], event)
    return list(log.values())


def whole(spans):
    reader, decoded = SpanReader(), decode_request(request(spans), protobuf=True)
    reader.preview(decoded)
    return [event for span in decoded if (event := reader.final_event(span, 0))]


def told(events):
    return sorted((each["kind"], each.get("tool", ""), each["status"], each.get("log", "")) for each in events)


def mcp_in_a_tool(trace):
    with trace.span("run", gen_ai("invoke_agent", agent="a")):
        trace.leaf("chat", gen_ai("chat", agent="a"))
        with trace.span("tool", gen_ai("execute_tool", tool="shop_pay"), "Tool failed"):
            trace.mcp_call("pay", "the card has expired")
        with trace.span("tool", gen_ai("execute_tool", tool="ship"), "no such address"):
            trace.mcp_call("ship", "")
        with trace.span("tool", gen_ai("execute_tool", tool="swallows")):
            trace.mcp_call("swallows", "out of stock")
        with trace.span("tool", gen_ai("execute_tool", tool="retries")):
            trace.mcp_call("retries", "busy")
            trace.mcp_call("retries")
    return [
        ("llm", "", "success", ""),
        ("task", "", "success", ""),
        ("tool", "retries", "success", ""),
        ("tool", "ship", "error", "no such address"),
        ("tool", "shop_pay", "error", "the card has expired"),
        ("tool", "swallows", "error", "out of stock"),
    ]


def mcp_alone(trace):
    with trace.span("run", gen_ai("invoke_agent", agent="a")):
        trace.mcp_call("first", "it is locked")
        trace.leaf("chat", gen_ai("chat", agent="a"))
        trace.mcp_call("second")
    calls = [("tool", "first", "error", "it is locked"), ("tool", "second", "success", "")]
    return [("llm", "", "success", ""), ("task", "", "success", ""), *calls]


def wrapped_twice(trace):
    agent = gen_ai("invoke_agent", agent="a")
    with trace.span("run", agent), trace.span("run", agent), trace.span("model", inference("LLM")):
        trace.leaf("chat", gen_ai("chat"), "overloaded")
        trace.leaf("chat", gen_ai("chat"))
    return [("llm", "", "error", "overloaded"), ("llm", "", "success", ""), ("task", "", "success", "")]


def handoff_that_fails(trace):
    with trace.span("workflow", inference("AGENT")), trace.span("workflow", inference("CHAIN")):
        with trace.span("triage", inference("AGENT", agent="triage")):
            trace.leaf("pay", inference("TOOL", tool="pay"), REDACTED)
        trace.leaf("billing", inference("AGENT", agent="billing"), "Error in agent run: {'error': 'too many turns'}")
    return [("task", "", "error", "too many turns"), ("tool", "pay", "error", "")]


def graph_in_a_web_request(trace):
    handled = json.dumps({"type": "tool", "data": {"content": "no such order", "status": "error"}})
    with trace.span("POST /chat"), trace.span("graph", inference("CHAIN")):
        trace.leaf("agent", inference("AGENT"), "a node that the graph got over")
        with trace.span("tools", inference("CHAIN")):
            trace.leaf("find", inference("TOOL") | {"output.value": handled})
    return [("task", "", "success", ""), ("tool", "find", "error", "no such order")]


def graph_in_a_chain(trace):
    with trace.span("mine", inference("CHAIN")):
        trace.leaf("graph", inference("CHAIN") | {"metadata": '{"ls_integration": "langgraph"}'})
    return [("task", "", "success", "")]


@pytest.mark.parametrize(
    "build", [mcp_in_a_tool, mcp_alone, wrapped_twice, handoff_that_fails, graph_in_a_web_request, graph_in_a_chain]
)
def test_a_file_and_batches_of_every_size_tell_the_same(build):
    expected = build(trace := Trace())
    assert told(whole(trace.spans)) == expected
    for size in range(1, len(trace.spans) + 1):
        assert told(live(trace.spans, size)) == expected, size


def test_a_servers_span_is_the_same_call_whenever_it_arrives():
    trace = Trace()
    with trace.span("run", gen_ai("invoke_agent", agent="a")):
        trace.leaf("chat", gen_ai("chat", agent="a"))
        with trace.span("tool", gen_ai("execute_tool", tool="pay"), "declined"):
            trace.mcp_call("pay", "")
    chat, server, *rest = trace.spans
    for place in range(5):
        spans = [chat, *rest]
        spans.insert(place, server)
        calls = [each for each in told(live(spans)) if each[0] == "tool"]
        assert calls == [("tool", "pay", "error", "declined" if place else "")]


def test_a_servers_span_whose_caller_exports_nothing_is_logged_at_once():
    (trace := Trace()).mcp_call("pay")
    assert told(live(trace.spans[:1])) == [("tool", "pay", "success", "")]


def test_a_call_whose_client_span_is_lost_is_logged_when_the_trace_ends():
    expected = mcp_alone(trace := Trace())
    assert told(live([span for span in trace.spans if "MCP send" not in span.name])) == expected


def test_a_retry_gives_the_events_again_in_case_the_write_failed():
    mcp_in_a_tool(trace := Trace())
    reader = SpanReader()
    for span in decode_request(request(trace.spans), protobuf=True):
        assert reader.events([span]) == reader.events([span])


def test_calls_logged_before_the_conversation_was_named_share_the_runs_task():
    trace = Trace()
    with trace.span("run", gen_ai("invoke_agent") | {"gen_ai.conversation.id": "c"}):
        trace.leaf("tool", gen_ai("execute_tool", tool="pay"))
    call, run = live(trace.spans)
    assert (run["session"], run["task_id"]) == ("c", call["session"])


def test_a_merged_call_keeps_an_id_that_the_first_release_imported():
    trace = Trace()
    with trace.span("pay", inference("TOOL", tool="pay")):
        trace.mcp_call("pay")
    with trace.span("chat", gen_ai("chat")):
        trace.leaf("model", inference("LLM"))
    old = [span.context for span in trace.spans if "gen_ai.operation.name" in span.attributes]
    assert [event["id"] for event in whole(trace.spans)] == [f"otel:{c.trace_id:032x}:{c.span_id:016x}" for c in old]


@pytest.mark.parametrize(
    ("attributes", "error", "status"),
    [
        (inference("LLM"), "Error getting response: {'error': 'Error code: 429 - slow down'}", 429),
        (gen_ai("chat"), "ModelHTTPError: status_code: 503, model_name: m", 503),
        (gen_ai("chat"), "HTTP 429: {'error': 'slow down'}", 429),
        (gen_ai("chat"), "429 RESOURCE_EXHAUSTED", 429),
        (gen_ai("chat") | {"error.type": "RateLimitError"}, "slow down", 429),
        (gen_ai("chat"), "429 tokens are too many", None),
        (inference("TOOL"), "Client error '429 Too Many Requests' for url", 429),
        (inference("TOOL"), "KeyError: 429", None),
        (inference("TOOL"), "ValueError: 404 rows are missing", None),
        (inference("TOOL"), "expected status code 404\n1 failed", None),
    ],
)
def test_http_status(attributes, error, status):
    (trace := Trace()).leaf("span", attributes, error)
    assert whole(trace.spans)[0].get("http_status") == status


def test_a_full_memory_forgets_the_oldest_and_loses_no_call():
    memory, trace = RecentMemory(5000), Trace()
    with trace.span("run", gen_ai("invoke_agent")):
        for _ in range(30):
            trace.leaf("chat", gen_ai("chat"))
    memory.put("oldest", b"x")
    assert len(live(trace.spans, reader=SpanReader(memory))) == 31
    assert memory.get("oldest") is None


@pytest.mark.parametrize(
    ("body", "protobuf", "cause"),
    [(b"\x0a\x7fab", True, "damaged"), (b"[1", False, "JSON"), (b'{"resourceLogs": []}', False, "resourceSpans")],
)
def test_a_bad_request_names_its_cause(body, protobuf, cause):
    with pytest.raises(EkglogError, match=cause):
        decode_request(body, protobuf=protobuf)


@pytest.mark.parametrize("name", ["oi_langgraph", "oi_openai_agents", "pydantic_ai"])
def test_real_spans_in_batches_of_every_size(data, name):
    spans = decode_request((data / "payloads" / "otel" / f"{name}.json").read_bytes(), protobuf=False)
    expected = SpanReader().events(spans)
    first_run = "success" if name == "oi_openai_agents" else "error"
    assert [each["status"] for each in expected if each["kind"] == "task"] == [first_run, "error"]
    assert [each.get("http_status") for each in expected if each["kind"] == "llm"][-1] == 429
    for size in range(1, len(spans)):
        reader = SpanReader()
        found = [event for at in range(0, len(spans), size) for event in reader.events(spans[at : at + size])]
        assert [each | {"agent": ""} for each in found] == [each | {"agent": ""} for each in expected]


def test_an_overdue_mcp_call_is_logged_once_though_its_tool_span_comes_after_all():
    mcp_in_a_tool(trace := Trace())
    reader = SpanReader()
    assert told(live(trace.spans[:3], reader=reader)) == [("llm", "", "success", "")]
    assert reader.overdue() == []
    [call] = reader.overdue(0)
    assert (call["tool"], call["log"]) == ("pay", "the card has expired") and reader.overdue(0) == []
    assert [event["id"] for event in live(trace.spans[3:4], reader=reader)] == [call["id"]]


@pytest.mark.parametrize("build", [mcp_in_a_tool, mcp_alone, handoff_that_fails, graph_in_a_web_request])
def test_a_whole_trace_leaves_nothing_waiting(build):
    build(trace := Trace())
    live(trace.spans, reader=(reader := SpanReader()))
    assert reader.overdue(0) == []


def test_an_overdue_agent_does_not_hide_how_the_run_ended():
    handoff_that_fails(trace := Trace())
    live(trace.spans[:2], reader=(reader := SpanReader()))
    assert told(reader.overdue(0)) == [("task", "", "success", "")]
    assert ("task", "", "error", "too many turns") in told(live(trace.spans[2:], reader=reader))


def test_past_a_thousand_waiting_spans_the_oldest_are_logged():
    with (trace := Trace()).span("POST /batch"):
        for _ in range(1003):
            trace.leaf("workflow", inference("AGENT"))
    reader = SpanReader()
    assert len(reader.events(decode_request(request(trace.spans[:-1]), protobuf=True))) == 3
    assert len(reader.overdue(0)) == 1000
