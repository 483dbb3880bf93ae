import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.clients.claude_code.calls import call_event
from ekglog.clients.claude_code.transcript import FORMAT
from ekglog.clients.readers import records
from ekglog.clients.readers.format import SkippedRecords
from tests.clients.transcripts import EPOCH, exchange, prompt, record, reply, result, use, write


@pytest.fixture
def read(tmp_path):
    def read(lines, kind=None, skipped_records=None):
        events = FORMAT.events(write(tmp_path / "s1.jsonl", lines), skipped_records or SkippedRecords())
        return [event for event in events if kind in (None, event["kind"])]

    return read


def retry(at, attempt, error):
    return record("system", at, subtype="api_error", retryAttempt=attempt, error=error)


def gave_up(at, text, **extra):
    return reply(at, "x", {"type": "text", "text": text}, model="<synthetic>", isApiErrorMessage=True, **extra)


def nested(at, inner):
    return record("progress", at, data={"type": "agent_progress", "agentId": "a1", "message": inner})


def test_a_reply_over_several_records_is_one_event_and_one_batch(read):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 100, "output_tokens": 1}
    model, second, first = read(
        [
            reply(0, "m1", use("c1"), usage=usage),
            reply(1, "m1", use("c2", "Read", file_path="a"), usage=usage | {"output_tokens": 40}),
            result(2, "c2", cwd="/src/app/web", toolUseResult={"durationMs": 7}),
            result(3, "c1", "Exit code 1\nboom", error=True),
        ]
    )
    assert model.items() >= {"provider": "anthropic", "model": "claude-test", "tokens_in": 103}.items()
    assert model["tokens_out"] == 40
    assert (first["tool"], first["status"], first["time"], first["duration_ms"]) == ("Bash", "error", EPOCH + 3, 3000)
    assert (second["tool"], second["duration_ms"], second["checkout"]) == ("Read", 7, "/src/app")
    assert first["batch"] == second["batch"] == "m1"
    assert "task_id" not in first


def test_the_duration_runs_from_the_recorded_start(read):
    lines = [reply(0, "m1", use("c1")), record("call-started", 9, toolUseId="c1"), result(10, "c1")]
    assert read(lines, "tool")[0]["duration_ms"] == 1000


def test_a_result_may_come_before_its_call(read):
    lines = exchange(0, "c1")
    assert read(lines[::-1]) == read(lines)


def test_halves_of_calls_give_no_event(read):
    skipped_records = SkippedRecords()
    assert read([reply(0, "m1", use("c1")), result(1, "lost")], "tool", skipped_records) == []
    assert skipped_records == SkippedRecords(skipped=1, unfinished=1)


def test_the_first_real_prompt_is_the_summary(read):
    events = read(
        [
            prompt(0, "boilerplate", isMeta=True),
            prompt(1, "<command-name>/clear</command-name>"),
            prompt(2, [{"text": "<ide_opened_file>a</ide_opened_file>"}, {"text": "fix\nthe build " + "now " * 200}]),
            *exchange(3, "c1"),
            prompt(5, "thanks"),
            *exchange(6, "c2"),
        ]
    )
    assert ["summary" in event for event in events] == [True, False, False, False]
    assert events[0]["summary"].startswith("fix the build")
    assert len(events[0]["summary"]) == 300


def test_a_slash_command_is_a_prompt(read):
    text = "<command-message>x</command-message><command-name>/review</command-name><command-args>12</command-args>"
    assert read([prompt(0, text), reply(1, "m1")])[0]["summary"] == "/review 12"


def test_the_retries_of_a_request_share_a_batch(read):
    body = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    text = "529 " + json.dumps(body, separators=(",", ":"))
    old = {"status": 529, "headers": {"set-cookie": "crumbs"}, "error": body}
    events = read(
        [
            reply(0, "m1"),
            retry(1, 1, old),
            retry(2, 2, {"status": 529, "message": text}),
            gave_up(3, f"API Error: {text}"),
            retry(4, 1, old),
            retry(5, 1, old),
        ]
    )[1:]
    assert [event["batch"] for event in events] == ["u1", "u1", "u1", "u4", "u5"]
    assert {(e["status"], e["http_status"], e["model"], e["log"]) for e in events} == {
        ("error", 529, "claude-test", text)
    }
    assert "crumbs" not in str(events)


@pytest.mark.parametrize(
    ("line", "status", "log"),
    [
        (retry(0, 1, {}), None, "API request failed"),
        (retry(0, 1, {"cause": {"code": "ECONNRESET"}}), None, "Connection error. (ECONNRESET)"),
        (gave_up(0, "API Error: Request rejected (429) · slow down"), 429, "Request rejected (429) · slow down"),
        (gave_up(0, "Please run /login", apiErrorStatus=401), 401, "Please run /login"),
    ],
)
def test_shapes_of_api_errors(read, line, status, log):
    (event,) = read([line])
    assert (event.get("http_status"), event["log"]) == (status, log)


def test_the_clients_own_replies_are_no_model_calls(read):
    assert read([reply(0, "m1", model="<synthetic>")]) == []


def test_a_subagent_reads_the_same_nested_or_in_its_own_file(read, tmp_path):
    inner = exchange(1, "c1", isSidechain=True, agentId="a1", cwd="/src/app/web")
    events = read(
        [prompt(0, "<local-command-stdout>"), nested(1, prompt(1, "explore")), *(nested(2, r) for r in inner)]
    )
    own = write(tmp_path / "s1" / "subagents" / "agent-a1.jsonl", inner)
    assert list(FORMAT.events(own, SkippedRecords())) == events
    assert [(event["task_id"], event["checkout"]) for event in events] == [("s1/a1", "/src/app")] * 2


def test_a_file_may_hold_two_sessions(read):
    events = read([*exchange(0, "c1"), *exchange(2, "c1", session="s2", cwd="/other")], "tool")
    assert [(event["session"], event["checkout"]) for event in events] == [("s1", "/src/app"), ("s2", "/other")]


def test_damaged_lines_are_counted_and_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "LONGEST_LINE", 5000)
    call, answer = (json.dumps(line).encode() for line in exchange(0, "c1", "cut \ud83d"))
    damaged = [b'{"type":"us', b"[1]", b"\xff\xfe", b'{"a":' + b"[" * 4000, b'{"a":"' + b"x" * 200_000 + b'"}']
    path = tmp_path / "s1.jsonl"
    path.write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + call, b"", *damaged, answer]))
    skipped_records = SkippedRecords()
    assert len(list(FORMAT.events(path, skipped_records))) == 2
    assert skipped_records.skipped == len(damaged)


def test_gzip(read, tmp_path):
    events = read(exchange(0, "c1"))
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress((tmp_path / "s1.jsonl").read_bytes()))
    assert FORMAT.detect(packed)
    assert list(FORMAT.events(packed, SkippedRecords())) == events


@pytest.mark.parametrize(
    ("line", "detected"),
    [
        (prompt(0, "hi"), True),
        ({"type": "file-history-snapshot", "messageId": "m"}, True),
        ({"status": "error", "sessionId": "s1"}, False),
        ({"type": "session_meta", "payload": {"id": "s1"}}, False),
        ({"type": "user", "id": "1", "content": "hi"}, False),
    ],
)
def test_detection(tmp_path, line, detected):
    assert FORMAT.detect(write(tmp_path / "file", [line])) is detected


def slots(value):
    for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
        yield value, key
        if isinstance(item, dict | list):
            yield from slots(item)


ODD = [None, True, -1, 10**400, float("nan"), "", "\ud800", "../\0", [], [[]], [None], {}, {"type": {}}]


def rich_session():
    return [
        prompt(0, [{"type": "text", "text": "hi"}], isSidechain=True, agentId="a2"),
        reply(1, "m1", use("c1"), usage={"input_tokens": 1}),
        record("call-started", 2, toolUseId="c1"),
        result(
            3, "c1", [{"source": {"data": "A"}}], toolUseResult={"durationMs": 1}, permissionDecision={"decision": 1}
        ),
        retry(4, 1, {"status": 500, "cause": {"code": "E"}, "error": {"error": {"message": "m"}, "request_id": "r"}}),
        gave_up(5, "API Error: 500", apiErrorStatus=500),
        nested(6, reply(6, "m2", use("c2"))),
    ]


@pytest.mark.parametrize("odd", ODD, ids=range(len(ODD)))
def test_any_one_value_may_be_odd(read, odd):
    lines = rich_session()
    for holder, key in list(slots(lines)):
        usual, holder[key] = holder[key], odd
        assert all(event["id"] and event["time"] and event["status"] for event in read(lines))
        holder[key] = usual


@given(order=st.permutations(range(7)))
def test_records_in_any_order_give_events_in_time_order(tmp_path, order):
    lines = rich_session()
    events = FORMAT.events(write(tmp_path / "s1.jsonl", [lines[at] for at in order]), SkippedRecords())
    times = [event["time"] for event in events]
    assert len(times) == 5
    assert times == sorted(times)


@pytest.mark.parametrize("name", ["PostToolUseFailure", "PostToolUseFailure.read-fail"])
def test_a_hook_payload_gives_the_transcripts_event(data, name):
    folder = data / "payloads" / "claude-code"
    payload = json.loads((folder / f"{name}.json").read_text())
    event = call_event(
        session=payload["session_id"],
        call_id=payload["tool_use_id"],
        name=payload["tool_name"],
        args=payload["tool_input"],
        result=payload["error"],
        is_error=True,
    )
    assert any(event.items() <= other.items() for other in FORMAT.events(folder / "transcript.jsonl", SkippedRecords()))
