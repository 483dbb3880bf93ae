from ekglog.clients.formats.otel import FORMAT
from tests.clients.transcripts import write
from tests.workspace.importing.samples import pick, read, span, span_batch


def test_spans_take_their_session_and_task_from_ancestors_written_later(tmp_path):
    old_names = {"gen_ai.system": "alpha", "gen_ai.usage.prompt_tokens": 7, "error.type": "429"}
    tool = {"gen_ai.tool.name": "bash", "gen_ai.tool.call.arguments": '{"command": "ls"}'}
    batches = [
        span_batch(span(2, "04", "execute_tool", "03", tool), span(1, "05", "chat", "01", old_names)),
        span_batch(span(3, "03", "invoke_agent", "02", status={"code": "STATUS_CODE_ERROR", "message": "gave up"})),
        span_batch(span(4, "02", "other", "01"), span(5, "01", "invoke_agent", None, {"gen_ai.conversation.id": "c"})),
    ]
    events, _ = read(FORMAT, write(tmp_path / "spans", batches))
    assert pick(events, "kind", "status", "session", "task_id") == [
        ("llm", "error", "c", None),
        ("tool", "success", "c", "c/03"),
        ("task", "error", "c", "c/03"),
        ("task", "success", "c", None),
    ]
    assert pick(events[:1], "provider", "tokens_in", "http_status", "duration_ms") == [("alpha", 7, 429, 1000)]
    assert (events[1]["args"], events[2]["log"]) == ({"command": "ls"}, "gave up")


def test_a_span_that_is_its_own_parent(tmp_path):
    events, _ = read(FORMAT, write(tmp_path / "spans", [span_batch(span(1, "01", "chat", "01"))]))
    assert pick(events, "session") == [("ab12",)]


def test_a_real_exporters_file(data):
    events, _ = read(FORMAT, data / "payloads" / "otel" / "spans.jsonl")
    assert pick(events, "kind", "status") == [("llm", "success"), ("tool", "error"), ("task", "success")]
    assert len({event["session"] for event in events}) == 1
