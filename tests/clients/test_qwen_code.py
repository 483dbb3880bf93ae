import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.clients.author import Author
from ekglog.clients.claude_code.transcript import FORMAT as CLAUDE
from ekglog.clients.qwen_code import hook
from ekglog.clients.qwen_code.calls import call_event
from ekglog.clients.qwen_code.chat import Chat
from ekglog.clients.qwen_code.settings import SETTINGS
from ekglog.clients.qwen_code.transcript import FORMAT
from ekglog.core.events import DENIAL
from ekglog.state.log.append import encode
from tests.clients.support import bring, calls_in, damaged, fire, payload, pick, read_file

SHELL = "run_shell_command"
MAKE = {"command": "make"}


def report(output, code, signal="(none)"):
    footer = f"Error: (none)\nExit Code: {code}\nSignal: {signal}\nProcess Group PGID: 7"
    return f"Command: make\nDirectory: (root)\nOutput: {output}\n{footer}"


class History:
    """Writes a conversation's file as the client does."""

    def __init__(self, path, session="s1", **common):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.records, self.common = path, [], {"sessionId": session, "cwd": os.getcwd(), **common}
        self.add("user", {"text": "Mend it."}, {"text": "<qwen:user-prompt-submit-context>x"}, provenance="real_user")

    def add(self, kind, *parts, **fields):
        number = len(self.records)
        record = {"uuid": f"u{number}", "type": kind, "timestamp": f"2025-01-01T00:00:{number:02}Z", **self.common}
        self.records.append(record | ({"message": {"parts": list(parts)}} if parts else {}) | fields)
        self.path.write_text("".join(json.dumps(record) + "\n" for record in self.records))

    def ask(self, *ids):
        self.add("assistant", *({"functionCall": {"id": each, "name": SHELL, "args": MAKE}} for each in ids))

    def answer(self, call_id, **response):
        answer = {"functionResponse": {"id": call_id, "response": response}}
        self.add("tool_result", answer, toolCallResult={"callId": call_id})

    def request(self, kind, **fields):
        call = {"event.name": f"qwen-code.{kind}", "model": "m", "auth_type": "openai", **fields}
        self.add("system", subtype="ui_telemetry", systemPayload={"uiEvent": call})


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "qwen/chats/s1.jsonl")


def failure(history, call_id, **fields):
    call = {"tool_name": SHELL, "tool_input": MAKE, "tool_call_id": call_id, "tool_use_id": "made-up"}
    return payload("PostToolUseFailure", history.path, error=report("no rule", 2), **call, **fields)


@pytest.mark.parametrize(
    ("status", "text", "outcome"),
    [
        ("success", report("ok", 0), ("success", 0, "ok")),
        ("success", report("no rule", 2), ("error", 2, "no rule")),
        ("error", report("no rule", 2) + "\n\nAnother hook's\nwords", ("error", 2, "no rule")),
        ("error", "Tool output was too large.\nTruncated part of the output:\n" + report("x", 1), ("error", 1, "x")),
        ("error", report("(empty)", "(none)", 9), ("error", None, None)),
        ("success", "Background shell started.\nid: bg_1", ("suppressed", None, None)),
        ("success", text := "Command timed out after 5ms", ("error", None, text)),
        ("error", DENIAL, ("cancelled", None, DENIAL)),
        ("error", text := 'Qwen Code requires permission to use "x"', ("cancelled", None, text)),
    ],
)
def test_outcomes(status, text, outcome):
    event = call_event(Author("qwen-code", "s1"), "c", SHELL, MAKE, status, text)
    assert pick([event], "status", "exit_code", "log") == [outcome]


@pytest.mark.parametrize("call_id", ["call_0", "functions.run_shell_command:123__qwen_dup_2"])
def test_calls_escalate_and_count_once_though_they_share_an_id(ws, history, call_id):
    replies = []
    for _ in range(3):
        history.ask(call_id)
        replies.append(fire("qwen-code", failure(history, call_id)))
        history.answer(call_id, error=report("no rule", 2))
    assert replies[:2] == [None, None] and "ekglog: " in replies[2]["hookSpecificOutput"]["additionalContext"]
    assert pick(calls_in(ws), "batch", "exit_code") == [("u1", 2), ("u3", 2), ("u5", 2)]
    assert all(call["id"].startswith("qwen-code:s1:") for call in calls_in(ws))
    result = bring(ws, history.path)
    assert (result.tool_calls, result.duplicates) == (0, 3)


def test_a_subagent_s_call_counts_once_in_its_own_task(ws, history, tmp_path):
    helper = History(tmp_path / "qwen/subagents/s1/agent-a_1.jsonl", isSidechain=True, agentId="a.1")
    helper.add("assistant", agentRound=1)
    helper.ask("c1")
    helper.ask("c2")
    for call_id in ("c1", "c2"):
        fire("qwen-code", failure(history, call_id, agent_id="a.1"))
        helper.answer(call_id, error=report("no rule", 2))
    assert pick(calls_in(ws), "task_id", "batch") == [("s1/a.1", "u1")] * 2
    assert bring(ws, tmp_path / "qwen").duplicates == 2


def test_a_batch_adds_only_the_calls_that_never_ran(history):
    def entry(call_id, state):
        parts = [{"functionResponse": {"response": {"error": "params must be whole"}}}]
        response = {"execution_status": state, "response_parts": parts}
        return {"tool_name": "edit", "tool_call_id": call_id, "status": "error", "tool_response": response}

    batch = payload("PostToolBatch", history.path, tool_calls=[entry("a", "error"), entry("b", "not_started")])
    assert pick(hook.read(batch).recovered, "id", "log") == [("qwen-code:s1:b", "params must be whole")]


@pytest.mark.parametrize(("prompt", "stage"), [("", "other"), ("<task-notification>x", "other"), ("Go on.", "prompt")])
def test_only_what_a_person_typed_is_a_prompt(prompt, stage):
    assert hook.read(payload("UserPromptSubmit", prompt=prompt)).stage == stage


@pytest.mark.parametrize(("folder", "endings"), [("background-shells", [("error", 3, "no rule")]), ("private", [])])
def test_a_background_failure_is_read_from_the_client_s_own_files(ws, history, tmp_path, folder, endings):
    (state := tmp_path / folder / "s1/shell-1.status").parent.mkdir(parents=True)
    state.with_suffix(".output").write_text("no rule\n")
    state.write_text('{"status": "running"}')
    history.ask("c")
    history.answer("c", output=f"Background shell started.\nstatus file: {state}\nMore.")
    assert hook.read(payload("PostToolBatch", history.path)).recovered == []
    state.write_text('{"status": "failed", "error": "exited with code 3"}')
    ended = hook.read(payload("PostToolBatch", history.path)).recovered
    assert pick(ended, "status", "exit_code", "log") == endings
    assert pick(read_file(FORMAT, history.path)[0][1:], "id") == pick(ended, "id")


def test_an_import_reads_model_calls_and_leaves_out_remarks_replays_and_a_fork_s_copy(history):
    history.request("api_error", status_code=429, error_message="slow down")
    history.request("api_response", input_token_count=9)
    assert pick(hook.read(payload("Stop", history.path)).recovered, "status") == [("error",), ("success",)]
    history.ask("a", "b", "unanswered")
    history.answer("a", error="no such folder\n\nekglog: try another way")
    history.answer("b", error='Duplicate provider tool call id "b" was already handled.')
    events, skipped = read_file(FORMAT, history.path)
    assert pick(events, "status", "http_status", "tokens_in", "batch", "log", "summary") == [
        ("error", 429, None, "u1", "slow down", "Mend it."),
        ("success", None, 9, "u1", None, None),
        ("error", None, None, "u3", "no such folder", None),
    ]
    assert skipped.unfinished == 1
    fork = History(history.path.with_name("s2.jsonl"), "s2")
    fork.records = [record | {"sessionId": "s2", "forkedFrom": {"sessionId": "s1"}} for record in history.records]
    fork.ask("c")
    fork.answer("c", output="fine")
    assert pick(read_file(FORMAT, fork.path)[0], "id") == [("qwen-code:s2:c",)]


def test_its_history_and_claude_s_are_told_apart_in_one_folder(ws, history):
    history.ask("a")
    history.answer("a", output="fine")
    asked = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"parts": [], "systemPayload": 1}}
    blocks = {"assistant": asked, "user": {"type": "tool_result", "tool_use_id": "t", "content": "fine"}}
    records = ({"type": kind, "sessionId": "c1", "message": {"content": [block]}} for kind, block in blocks.items())
    (claude := history.path.with_name("c1.jsonl")).write_text("".join(json.dumps(each) + "\n" for each in records))
    assert (CLAUDE.detect(history.path), FORMAT.detect(claude)) == (False, False)
    bring(ws, history.path.parent)
    assert sorted(pick(calls_in(ws), "agent", "tool")) == [("claude-code", "Bash"), ("qwen-code", SHELL)]


def test_past_sessions_include_subagents():
    folder = Path.home() / ".qwen/projects/-my-app"
    assert SETTINGS.past_sessions("/my app") == []
    History(folder / "chats/s1.jsonl")
    History(folder / "subagents/s1/agent-a.jsonl")
    assert SETTINGS.past_sessions("/my app") == [folder / "chats", folder / "subagents"]


def test_the_real_client_s_input(ws, data):
    for path in sorted((data / "payloads/qwen-code").glob("*.json")):
        fire("qwen-code", json.loads(path.read_text()) | {"cwd": os.getcwd(), "transcript_path": ""})
    assert pick(calls_in(ws), "tool", "status", "exit_code") == [
        (SHELL, "success", 0),
        (SHELL, "error", 1),
        ("read_file", "success", None),
        ("edit", "error", None),
        (SHELL, "error", None),
    ]


@given(st.data())
def test_no_odd_value_crashes_the_hook_or_the_reader(choices):
    answer = {"functionResponse": {"id": "a", "response": {"error": report("x", 1)}}}
    call = {"tool_name": SHELL, "tool_input": MAKE, "tool_call_id": "a", "error": "x", "agent_id": "b"}
    call["tool_response"] = {"llmContent": "x", "execution_status": "not_started", "response_parts": [answer]}
    events, chat = [], Chat(Author("qwen-code", "s1"), 1.0)
    for name in SETTINGS.events:
        hook_input = hook.read(damaged(choices.draw, payload(name, tool_calls=[call], **call)))
        events += hook_input.events + hook_input.recovered
    for record in (
        {"type": "assistant", "message": {"parts": [{"functionCall": {"id": "a", "name": SHELL, "args": MAKE}}]}},
        {"type": "tool_result", "message": {"parts": [answer]}, "toolCallResult": {"status": "", "durationMs": 1}},
    ):
        events += chat.take(damaged(choices.draw, record | {"timestamp": "2025-01-01T00:00:00Z"}))
    assert all(map(encode, events))
