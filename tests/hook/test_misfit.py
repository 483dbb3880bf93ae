"""Input that a hook does not understand records nothing, and shows in `status`."""

import json

import pytest

from ekglog import Workspace
from ekglog.clients import hooked_clients
from ekglog.clients.install import Installation
from ekglog.core.hook_faults import last_fault
from tests.clients.support import calls_in, fire, pick
from tests.support import log_of

CALL = {"hook_event_name": "PostToolUse", "session_id": "s1", "tool_name": "Bash", "tool_input": {"command": "make"}}
STAMPED = {"session_id": "s1", "timestamp": "2026-03-01T10:00:00Z"}
COPILOT = [
    CALL | STAMPED | {"tool_result": {"result_type": "success", "text_result_for_llm": "<exited with exit code 2>"}},
    CALL | STAMPED | {"hook_event_name": "PostToolUseFailure", "error": "No match"},
    STAMPED | {"hook_event_name": "UserPromptSubmit", "prompt": "Go."},
    STAMPED | {"hook_event_name": "SessionEnd", "reason": "complete"},
    STAMPED | {"hook_event_name": "Stop", "transcript_path": "/h/.copilot/session-state/s1/events.jsonl"},
    {"sessionId": "s1", "timestamp": 1, "agentName": "helper", "agent_id": "a1", "parent_agent_id": "s1"},
]
CURSOR = {"hook_event_name": "postToolUse", "conversation_id": "c1", "tool_name": "Shell", "tool_output": "{}"}
every_hook = pytest.mark.parametrize("client", hooked_clients())


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (root := tmp_path / "work").mkdir()
    monkeypatch.chdir(root)
    (root / "memory").mkdir()
    (root / "memory/ekg-events.jsonl").touch()
    return Workspace(root)


@pytest.mark.parametrize("payload", COPILOT)
def test_copilot_s_input_to_claude_s_hook_is_a_fault(workspace, payload):
    assert fire("claude-code", payload) is None
    assert "`ekglog init --agent copilot-cli`" in last_fault(workspace.layout).error
    assert log_of(workspace).read_bytes() == b""


def test_copilot_s_input_to_claude_s_hook_is_no_fault_once_it_has_its_own(workspace):
    Installation(workspace.layout, ["copilot-cli"], None, enforce=False).apply()
    assert [fire("claude-code", payload) for payload in COPILOT] == [None] * len(COPILOT)
    assert last_fault(workspace.layout) is None and log_of(workspace).read_bytes() == b""


def test_claude_started_from_copilot_is_claude_even_if_it_gains_a_field(workspace, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    fire("claude-code", CALL | {"tool_response": "ok"})
    fire("claude-code", CALL | STAMPED | {"tool_response": "ok", "transcript_path": "/h/projects/-app/s1.jsonl"})
    assert pick(calls_in(workspace), "agent") == [("claude-code",)] * 2 and last_fault(workspace.layout) is None


@every_hook
@pytest.mark.parametrize("payload", [{}, {"colour": "red"}, CURSOR, CALL | {"outcome": "failed", "tool_output": "x"}])
def test_an_unknown_shape_records_nothing_and_is_noted_once(workspace, client, payload):
    assert [fire(client, payload), fire(client, payload)] == [None, None]
    assert log_of(workspace).read_bytes() == b""
    assert f"the {client} hook recorded nothing" in last_fault(workspace.layout).error
    with open(workspace.layout.own("hook-faults.log")) as faults:
        assert len(faults.readlines()) == 1


@every_hook
def test_an_unknown_event_is_no_fault(workspace, client):
    own = {
        "copilot-cli": {"sessionId": "s1"},
        "opencode": {"type": "TeaBreak", "properties": {}},
        "pi": {"type": "TeaBreak"},
    }.get(client, {"session_id": "s1"})
    assert fire(client, own | {"hook_event_name": "TeaBreak"}) is None
    assert last_fault(workspace.layout) is None and log_of(workspace).read_bytes() == b""


@every_hook
def test_captured_input_is_understood_by_its_own_client_and_gives_no_other_a_call(data, client):
    hook, seen = hooked_clients()[client].hook(), 0
    for sender in hooked_clients():
        for file in (data / "payloads").glob(f"{sender}*/*.json"):
            read = hook.recognises(payload := json.loads(file.read_text())) and hook.read(payload)
            if sender != client:
                assert not read or not (read.events or read.recovered), file
            elif not file.stem.endswith("-init"):  # That is a plug-in's own argument, which no hook is sent.
                assert read, file
            seen += 1
    assert seen
