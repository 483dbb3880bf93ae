import json
import sqlite3
from contextlib import closing

import pytest

from ekglog.clients.opencode import hook
from ekglog.clients.opencode.transcript import FORMAT
from ekglog.core.events import DENIAL
from tests.clients.support import bring, calls_in, fire, pick, read_file
from tests.support import run, run_json

START = 1_700_000_000_000


def part(number, tool="bash", args=None, call_id=None, **state):
    state = {"status": "error" if "error" in state else "completed", "input": args or {"command": "make"}, **state}
    return {"id": f"prt_{number}", "type": "tool", "tool": tool, "callID": call_id or f"{number}x" * 15, "state": state}


def updated(session, ended, **more):
    return {"type": "message.part.updated", "properties": {"sessionID": session, "part": ended}, **more}


def reply(at, **more):
    return {"role": "assistant", "modelID": "m", "time": {"created": START + at, "completed": START + at + 1}, **more}


def store(path, session, folder, messages, parent=None, at=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created)")
        database.execute("CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data)")
        database.execute("CREATE TABLE IF NOT EXISTS part (id, message_id, data)")
        database.execute("INSERT INTO session VALUES (?, ?, ?, ?)", (session, parent, str(folder), START + at))
        for number, (message, *parts) in enumerate(messages):
            name = f"msg_{session}{number}"
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (name, session, number, json.dumps(message)))
            rows = [(each.get("id", "prt"), name, json.dumps(each)) for each in parts]
            database.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
    return path


def ended_by_client(note):
    return {"output": f"(no output)\n\n<shell_metadata>\n{note}\n</shell_metadata>", "metadata": {"exit": None}}


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({"output": "ok\n", "metadata": {"exit": 0}}, ("success", 0, "ok")),
        ({"output": "bad\n\n<ekglog>\nA remark.\n</ekglog>", "metadata": {"exit": 2}}, ("error", 2, "bad")),
        (ended_by_client("timeout 5 ms"), ("error", None, "timeout 5 ms")),
        (ended_by_client("User aborted the command"), ("cancelled", None, "User aborted the command")),
        ({"error": "The user rejected permission"}, ("cancelled", None, "The user rejected permission")),
        ({"error": DENIAL}, ("cancelled", None, DENIAL)),
        ({"tool": "invalid", "args": {"tool": "go", "error": "No tool"}, "output": ""}, ("error", None, "No tool")),
    ],
)
def test_how_a_call_ended(state, expected):
    read = hook.read(updated("s", part(1, **state)))
    assert pick(read.events + read.recovered, "status", "exit_code", "log") == [expected]


@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_a_call_counts_once_between_the_hook_an_import_and_a_fork(ws, tmp_path, call_id):
    parts = [part(number, call_id=call_id, output="bad", metadata={"exit": 1}) for number in (1, 2, 3)]
    for each in parts[:2]:
        given = {"tool": "bash", "sessionID": "a", "callID": each["callID"], "args": each["state"]["input"]}
        fire("opencode", {"input": given, "output": each["state"], "part": {"id": each["id"]}})
        fire("opencode", updated("a", each))
    fire("opencode", updated("child", parts[2], root="a"))
    messages = [(reply(1), parts[0]), (reply(3), parts[1])]
    store(path := tmp_path / "opencode.db", "a", "/app", messages)
    store(path, "child", "/app", [(reply(6), parts[2])], parent="a", at=5)
    store(path, "fork", "/app", [(message, each | {"id": f"{each['id']}f"}) for message, each in messages], at=9)
    result = bring(ws, path)
    assert (result.duplicates, result.tool_calls, result.model_calls) == (3, 0, 3)
    assert pick(calls_in(ws), "session", "task_id") == [("a", None), ("a", None), ("a", "a/child")]


def test_model_calls_prompts_and_unfinished_calls(tmp_path):
    said = [{"type": "text", "text": "fix\nit"}, {"type": "text", "text": "A brief.", "synthetic": True}]
    tokens = {"input": 3, "output": 2, "reasoning": 1, "cache": {"read": 10, "write": 0}}
    error = {"name": "APIError", "data": {"statusCode": 429, "responseHeaders": {"retry-after": "7"}}}
    messages = [
        ({"role": "user"}, *said),
        (reply(1, tokens=tokens), part(1, status="running")),
        (reply(2, error=error),),
    ]
    events, skipped = read_file(FORMAT, store(tmp_path / "db", "a", "/app", [*messages, ([],)]))
    assert pick(events, "summary", "tokens_in", "tokens_out", "http_status", "retry_after_sec", "checkout") == [
        ("fix it", 13, 3, None, None, "/app"),
        (None, None, None, 429, 7, "/app"),
    ]
    assert (skipped.unfinished, skipped.skipped) == (1, 1)


def test_init_imports_only_the_sessions_of_its_project(ws, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    path, root = tmp_path / "data/opencode/opencode.db", ws.layout.root
    store(path, "other", f"{root}-other", [(reply(1), part(1, output="theirs"))])
    assert run_json("init", "--agent", "opencode")["hooks"][0]["import_command"] is None
    store(path, "own", f"{root}/src", [(reply(2), part(2, output="ours"))])
    run(*run_json("init", "--agent", "opencode")["hooks"][0]["import_command"].split()[1:])
    run("init", "--agent", "opencode", "--import")
    assert pick(calls_in(ws), "log") == [("ours",)]
    run("import", path)
    assert pick(calls_in(ws), "log") == [("ours",), ("theirs",)]


def test_a_missing_file_is_a_lesson_told_once_and_a_failed_edit_is_etiquette(ws):
    root = ws.layout.root
    mismatch = "Could not find oldString in the file. It must match exactly, including whitespace."
    for number, session in enumerate("abc"):
        read = part(number, "read", {"filePath": f"{root}/ci.yml"}, error=f"File not found: {root}/ci.yml")
        edit = part(number + 5, "edit", {"filePath": f"{root}/a", "oldString": "a", "newString": "b"}, error=mismatch)
        fire("opencode", updated(session, read))
        fire("opencode", updated(session, edit))
    assert sorted(lesson.kind for lesson in ws.lessons()) == ["etiquette", "path"]
    start = {"type": "session.created", "properties": {"sessionID": "d"}}
    assert "`ci.yml` does not exist" in fire("opencode", start)["context"]
    assert fire("opencode", start | {"type": "session.resumed"}) is None


def test_captured_events(ws, data):
    for path in sorted((data / "payloads/opencode").iterdir())[1:]:
        fire("opencode", json.loads(path.read_text()))
    expected = [("bash", "success", 0), ("bash", "error", 1), ("read", "success", None), ("edit", "error", None)]
    assert pick(calls_in(ws), "tool", "status", "exit_code")[:4] == expected and len(calls_in(ws)) == 5


@pytest.mark.parametrize(
    "payload",
    [{"hook_event_name": "PostToolUse", "tool_name": "Bash"}, {"hook_event_name": "tool.execute.after", "input": {}}],
)
def test_other_input_is_not_recognised(payload):
    assert not hook.recognises(payload)
