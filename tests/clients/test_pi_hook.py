import json
from pathlib import Path

import pytest

from ekglog.clients.pi import hook
from ekglog.clients.pi.settings import SETTINGS
from ekglog.core.events import DENIAL
from tests.clients.support import bring, calls_in, fire, pick
from tests.clients.transcripts import write
from tests.workspace.importing.samples import pi_header, pi_message


def result(tool, args, text, call_id="c1", session="p1", **more):
    content = [{"type": "text", "text": text}]
    call = {"toolName": tool, "toolCallId": call_id, "input": args, "content": content, "isError": True}
    return {"type": "tool_result", "session_id": session, **call, **more}


@pytest.mark.parametrize("ids", [["call_0", "call_0"], ["a" * 30, "b" * 30]])
def test_an_import_knows_the_calls_that_the_hook_recorded(ws, tmp_path, ids):
    lines = [pi_header()]
    for at in (1, 2):
        blocks = [{"type": "toolCall", "id": each, "name": "bash", "arguments": {"command": "make"}} for each in ids]
        asked = {"timestamp": 1_700_000_000_123 + at, "model": "m"}
        lines.append(pi_message(at, "assistant"))
        lines[-1]["message"] |= {"content": blocks, "stopReason": "toolUse", **asked}
        for number, each in enumerate(ids):
            reply = {**asked, "call_ids": ids, "occurrence": ids[: number + 1].count(each)}
            ended = result("bash", {"command": "make"}, "no rule\n\nCommand exited with code 2", each, reply=reply)
            fire("pi", ended)
            lines.append(pi_message(at, "toolResult", toolCallId=each, content=ended["content"], isError=True))
    assert bring(ws, write(tmp_path / "s.jsonl", lines)).duplicates == 4
    assert pick(calls_in(ws), "source", "exit_code", "log") == [("hook", 2, "no rule")] * 4
    assert len({call["id"] for call in calls_in(ws)}) == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{DENIAL}. It has failed.", ("cancelled", None, f"{DENIAL}. It has failed.")),
        ("bad\n\nCommand exited with code 1\n\n<ekglog>\nA remark.\n</ekglog>", ("error", 1, "bad")),
    ],
)
def test_ekglog_s_own_words_are_no_error(text, expected):
    assert pick(hook.read(result("bash", {}, text)).events, "status", "exit_code", "log") == [expected]


def test_a_missing_file_is_a_lesson_told_once_and_a_failed_edit_is_etiquette(ws):
    missing = f"ENOENT: no such file or directory, access '{ws.layout.root}/ci.yml'"
    for session in "abc":
        fire("pi", result("read", {"path": "ci.yml"}, missing, "c1", session))
        edit = {"path": "a.txt", "edits": [{"oldText": "a", "newText": "b"}]}
        fire("pi", result("edit", edit, "Could not find the exact text in a.txt.", "c2", session))
    assert sorted(lesson.kind for lesson in ws.lessons()) == ["etiquette", "path"]
    start = {"type": "session_start", "reason": "startup", "session_id": "d", "has_history": False}
    assert "`ci.yml` does not exist" in fire("pi", start)["context"]
    assert fire("pi", start | {"has_history": True}) is None


def test_past_sessions_go_by_their_header(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path))
    files = {"--a-b--/1": "/a/b", "--a-b--/2": "/a-b", "--a-b-src--/3": "/a/b/src", "--a-bc--/4": "/a/bc"}
    for name, cwd in files.items():
        (path := tmp_path / "sessions" / f"{name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"type": "session", "id": name, "cwd": cwd}) + "\n")
    found = {path.relative_to(tmp_path / "sessions") for path in SETTINGS.past_sessions("/a/b")}
    assert found == {Path("--a-b--/1.jsonl"), Path("--a-b-src--")}


def test_captured_events(ws, data):
    for path in sorted((data / "payloads/pi").iterdir()):
        fire("pi", json.loads(path.read_text()))
    expected = [("bash", "success", None), ("bash", "error", 1), ("edit", "error", None)]
    assert pick(calls_in(ws), "tool", "status", "exit_code") == expected


@pytest.mark.parametrize("payload", [{"hook_event_name": "PostToolUse", "tool_name": "Bash"}, {"type": "tool_result"}])
def test_other_input_is_not_recognised(payload):
    assert not hook.recognises(payload)
