"""The privacy settings hold for what is imported or run, as they do for the hook."""

import json
from pathlib import Path

import pytest

from tests.support import log_of, run

PYTEST_FAILURE = "FAILED tests/test_a.py::test_a - assert 1 == 2\n===== 1 failed in 0.10s ====="


@pytest.fixture(autouse=True)
def private():
    Path("ekglog.toml").write_text("record_prompts = false\nrecord_excerpts = false\n")


def imported(ws, *records):
    Path("past.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    run("import", "past.jsonl")
    return [json.loads(line) for line in log_of(ws).read_text().splitlines()]


def test_events_lose_their_content_and_keep_their_failures(ws):
    call = {"time": 1_700_000_000, "session": "s", "tool": "Bash", "status": "success"}
    events = imported(
        ws,
        call | {"args": {"command": "cat a"}, "log": "PRIVATE output", "summary": "PRIVATE prompt"},
        call | {"tool": "Write", "args": {"file_path": "a.py", "content": "PRIVATE source"}},
        call | {"args": {"command": "pytest | tail"}, "log": PYTEST_FAILURE},
        {"time": 1_700_000_001, "session": "s", "kind": "task", "status": "success", "log": "PRIVATE answer"},
    )
    assert "PRIVATE" not in json.dumps(events) and events[1]["args"]["file_path"] == "a.py"
    assert (events[2]["status"], events[2]["log"]) == ("error", PYTEST_FAILURE)


def test_a_conversation_loses_its_prompt_and_results(ws):
    function = {"name": "bash", "arguments": json.dumps({"command": "cat a"})}
    messages = [
        {"role": "user", "content": "PRIVATE prompt"},
        {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "c1", "content": "PRIVATE output"},
    ]
    kept = json.dumps(imported(ws, {"messages": messages}))
    assert "cat a" in kept and "PRIVATE" not in kept


def test_a_run_keeps_its_command_and_not_its_passing_output(ws):
    Path("a").write_text("PRIVATE output")
    run("run", "cat", "a")
    event = json.loads(log_of(ws).read_text())
    assert event["args"] == {"command": "cat a"} and "log" not in event
