"""Copilot CLI's hook, history and settings."""

import itertools
import json
import os
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.clients.copilot_cli import hook, lookup
from ekglog.clients.copilot_cli.settings import SETTINGS
from ekglog.clients.copilot_cli.transcript import FORMAT
from ekglog.clients.install import Installation, remove_hooks
from ekglog.core.layout import Layout
from ekglog.core.times import parse_time
from tests.clients.support import bring, calls_in, fire, pick, read_file

MAKE = {"command": "make"}
FAILED = "make: no rule for all\n<shellId: 4 completed with exit code 2>"
STARTED = "<command started in background with shellId: 4>"
_ticks = itertools.count(1)


@pytest.fixture(autouse=True)
def copilot_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path / "copilot"))


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (root := tmp_path / "work").mkdir()
    monkeypatch.chdir(root)
    (root / "memory").mkdir()
    (root / "memory/ekg-events.jsonl").touch()
    return Workspace(root)


def given(**fields):
    return {"sessionId": "s1", "timestamp": next(_ticks), "cwd": os.getcwd()} | fields


def after(text, tool="bash", args=MAKE, kind="success", **fields):
    return given(toolName=tool, toolArgs=args, toolResult={"resultType": kind, "textResultForLlm": text}, **fields)


def record(kind, data, **fields):
    tick = next(_ticks)
    at = f"2026-03-01T10:{tick // 60 % 60:02}:{tick % 60:02}Z"
    return {"type": kind, "data": data, "id": f"r{tick}", "timestamp": at} | fields


def ran(text, tool="bash", args=MAKE, *, asked=True, error=None, **fields):
    start = {"toolCallId": "call_0", "toolName": tool, "arguments": args} | ({"model": "m"} if asked else {})
    end = {"success": False, "error": error} if error else {"success": True, "result": {"content": text}}
    return [
        record("tool.execution_start", start, **fields),
        record("tool.execution_complete", {"toolCallId": "call_0"} | end, **fields),
    ]


def history(*records, session="s1", folder="/app"):
    (path := Path(lookup.history_path(session))).parent.mkdir(parents=True, exist_ok=True)
    opening = record("session.start", {"sessionId": session, "context": {"cwd": str(folder)}})
    path.write_text("".join(json.dumps(each) + "\n" for each in (opening, *records)))
    return path


@pytest.mark.parametrize(
    "payload, expected",
    [
        (after(FAILED), ("error", 2, "make: no rule for all")),
        (after(FAILED, args=json.dumps(MAKE)), ("error", 2, "make: no rule for all")),
        (after(f"{FAILED}\n<shellId: 5 completed with exit code 0>"), ("success", 0, FAILED)),
        (after(STARTED), ("suppressed", None, None)),
        (after(FAILED, tool="view"), ("success", None, FAILED)),
        (after("Not now", kind="rejected"), ("cancelled", None, "Not now")),
        (given(toolName="edit", toolArgs=MAKE, error="No match"), ("error", None, "No match")),
    ],
)
def test_the_outcome_of_a_call(payload, expected):
    assert hook.recognises(payload)
    assert pick(hook.read(payload).events, "status", "exit_code", "log", "args") == [(*expected, MAKE)]


def test_the_fields_tell_the_event():
    inputs = [
        given(source="new", initialPrompt="Go."),
        given(agentName="a", agentId="a1", parentAgentId="s1"),
        given(prompt="Go."),
        given(sessionId="a1", prompt="Help.", agentId="a1", parentAgentId="s1"),
        given(toolName="bash", toolArgs=MAKE),
        given(stopReason="end_turn", agentName="a"),
        given(reason="error", error={"message": "gone"}),
    ]
    assert [(read.stage, read.task) for read in map(hook.read, inputs)] == [
        ("start", "s1"),
        ("start", "s1/a1"),
        ("prompt", "s1"),
        ("other", "s1/a1"),
        ("before", "s1"),
        ("other", "s1"),
        ("end", "s1"),
    ]


def test_a_subagent_of_a_subagent_belongs_to_the_session():
    history(record("subagent.started", {}, agentId="a1"))
    assert hook.read(after(FAILED, sessionId="a2", agentId="a2", parentAgentId="a1")).task == "s1/a2"


def test_calls_of_one_reply_share_a_batch():
    requests = [{"name": "bash", "arguments": args} for args in (MAKE, {"command": "ls"})]
    history(record("assistant.message", {"messageId": "m1", "toolRequests": requests}))
    inputs = after(FAILED), after(FAILED, args={"command": "pwd"})
    assert [hook.read(each).events[0].get("batch") for each in inputs] == ["m1", None]


def test_an_import_adds_only_what_hooks_at_two_scopes_missed(workspace):
    inputs = [after(FAILED, cwd=workspace.layout.root) for _ in range(3)]
    said = [fire("copilot-cli", each) for each in inputs for _ in range(2)]
    assert [bool(each and each["additionalContext"]) for each in said] == [False] * 4 + [True, False]
    denied = ran("", "view", {"path": "/x"}, error={"message": "No.", "code": "denied"})
    path = history(*(each for _ in range(4) for each in ran(FAILED)), *denied)
    for _ in range(2):
        bring(workspace, path)
        unique = {call["id"]: call["status"] for call in calls_in(workspace)}
        assert sorted(unique.values()) == ["cancelled"] + ["error"] * 4


def test_a_call_that_was_imported_before_its_hook_ran_counts_once(workspace):
    start, end = ran(FAILED)
    bring(workspace, history(start, end))
    began, ended = (round(parse_time(each["timestamp"]) * 1000) for each in (start, end))
    for at, expected in ((began + 1, 1), (ended + 1, 2)):
        fire("copilot-cli", after(FAILED, timestamp=at))
        assert len({call["id"] for call in calls_in(workspace)}) == expected
    twin = start | {"id": "twin", "data": start["data"] | {"toolCallId": "call_1"}}
    history(start, twin, end)
    assert hook.read(after(FAILED, timestamp=began + 1)).events[0]["id"].startswith("hook:")


def test_a_background_failure_has_one_id_however_it_is_seen():
    started, poll = ran(STARTED), {"shellId": "4"}
    history(*started)
    polled = hook.read(after(FAILED, "read_bash", poll)).recovered
    notice = record("system.notification", {"kind": {"type": "shell_completed"}})
    path = history(*started, notice, *ran(FAILED, "read_bash", poll, asked=False))
    imported, _ = read_file(FORMAT, path)
    assert pick(imported, "status", "args") == [("suppressed", MAKE), ("error", MAKE)]
    for seen in (polled, hook.read(after("", "view")).recovered, hook.read(given(reason="complete")).recovered):
        assert pick(seen, "id", "exit_code") == [(imported[1]["id"], 2)]


def test_failed_model_calls_are_imported():
    limited = {"errorType": "rate_limit", "message": "Slow down.", "statusCode": 429}
    path = history(
        record("session.error", {"errorType": "query", "message": "No connection."}),
        record("session.usage_record", {"usage": {"model": "m", "isByok": True, "providerType": "azure"}}),
        record("session.error", {"errorType": "persistence", "message": "The disk is full."}),
        record("session.error", limited),
        record("session.error", limited, agentId="a1"),
        record("session.model_change", {"newModel": "n"}),
        record("session.error", limited),
    )
    assert pick(read_file(FORMAT, path)[0], "kind", "status", "provider", "model", "http_status", "log") == [
        ("llm", "error", None, None, None, "No connection."),
        ("llm", "success", "azure", "m", None, None),
        ("llm", "error", "azure", "m", 429, "Slow down."),
        ("llm", "error", None, None, 429, "Slow down."),
        ("llm", "error", None, "n", 429, "Slow down."),
    ]


def test_past_sessions_are_those_of_the_project(tmp_path):
    ours = [history(folder=tmp_path / "app"), history(session="s2", folder=tmp_path / "app/src")]
    history(session="other", folder=tmp_path / "apple")
    assert SETTINGS.past_sessions(str(tmp_path / "app")) == ours


THEIRS = '{\r\n\t"version": 1,\r\n\t"hooks": {"postToolUse": [{"type": "command", "bash": "lint"}]}\r\n}'


@pytest.mark.parametrize("text", [None, "", "{ }", '{"version":1}', '{"version": 1, "hooks": {}}\n', THEIRS])
def test_removal_restores_every_byte(tmp_path, text):
    (project := tmp_path / "app").mkdir()
    layout, file = Layout(str(project)), project / ".github/hooks/ekglog.json"
    if text is not None:
        file.parent.mkdir(parents=True)
        file.write_bytes(text.encode())
    Installation(layout, ["copilot-cli"], "project", enforce=True).apply()
    content = json.loads(file.read_text())
    assert content["version"] == 1 and content["hooks"]["preToolUse"][0]["bash"].endswith("copilot-cli --enforce")
    remove_hooks(layout, ["copilot-cli"], None)
    assert not (project / ".github").exists() if text is None else file.read_bytes() == text.encode()
