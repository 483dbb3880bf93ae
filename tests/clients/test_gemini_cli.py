import gzip
import hashlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.clients.gemini_cli import hook as gemini_cli_hook
from ekglog.clients.gemini_cli.transcript import FORMAT
from ekglog.core.events import DENIAL
from ekglog.core.times import format_time
from ekglog.state.log.append import append, encode
from tests.clients.support import bring, calls_in, damaged, fire, payload, pick, read_file
from tests.clients.transcripts import EPOCH, write
from tests.support import log_of

SHELL, MAKE = "run_shell_command", {"command": "make"}
HEADER = {"sessionId": "s1", "projectHash": hashlib.sha256(b"/src/app").hexdigest(), "startTime": format_time(EPOCH)}
FAILED = "<untrusted_context>\nOutput: boom\nExit Code: 2\nProcess Group PGID: 71\n</untrusted_context>"


def call(call_id, status="success", name=SHELL, args=MAKE, **response):
    result = [{"functionResponse": {"response": response or {"output": FAILED}}}]
    return {"id": call_id, "name": name, "args": args, "status": status} | (
        {} if status == "scheduled" else {"result": result}
    )


def reply(at, *calls):
    return {"id": f"m{at}", "type": "gemini", "timestamp": format_time(EPOCH + at), "toolCalls": list(calls)}


def after(path="", name=SHELL, args=MAKE, **response):
    return payload("AfterTool", path, tool_name=name, tool_input=args, tool_response=response or {"llmContent": FAILED})


@pytest.fixture
def chat(tmp_path):
    return lambda *records: write(tmp_path / "chat.jsonl", [HEADER, *records])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (FAILED, ("error", 2, "boom")),
        ([{"text": f"{FAILED}\n\n<hook_context>advice</hook_context>"}], ("error", 2, "boom")),
        ("Output: (empty)\nExit Code: 3\nProcess Group PGID: 7", ("error", 3, None)),
        ("Output: a\nExit Code: 1\nError: b\nProcess Group PGID: 7", ("success", 0, "a\nExit Code: 1\nError: b")),
        ("Output: half\nSignal: 9\nProcess Group PGID: 7", ("error", None, "half")),
        ("Command: ls\nDirectory: (root)\nOutput: a\nError: (none)\nExit Code: 0\nSignal: 0", ("success", 0, "a")),
        ("Command: ls\nOutput: (empty)\nError: spawn failed\nExit Code: (none)", ("error", None, "spawn failed")),
        ("Command was cancelled by user", ("cancelled", None, "Command was cancelled by user")),
    ],
)
def test_shell_results(content, expected):
    assert pick(gemini_cli_hook.read(after(llmContent=content)).events, "status", "exit_code", "log") == [expected]


def test_advice_after_an_error_keeps_the_whole_message():
    response = [{"functionResponse": {"response": {"content": [{"text": "locked"}]}}}]
    message = f"MCP tool 'get' reported tool error for function call: {{}} with response: {json.dumps(response)}"
    failed = after(name="mcp_db_get", error={"message": message})
    assert pick(gemini_cli_hook.read(failed).events, "status", "log") == [("error", "locked")]
    assert gemini_cli_hook.tell(failed, "advice") == {"decision": "deny", "reason": f"{message}\nadvice"}
    assert gemini_cli_hook.tell(after(), "advice")["hookSpecificOutput"]["additionalContext"] == "advice"
    assert not gemini_cli_hook.HOOK.is_heard_at(gemini_cli_hook.read(payload("BeforeTool")).stage)


def test_a_call_that_finished_before_its_hook_ran_has_the_id_of_its_import(chat):
    def id_given(at, *calls):
        late = after(chat(reply(10, *calls))) | {"timestamp": format_time(EPOCH + at)}
        return gemini_cli_hook.read(late).events[0].get("id", "")

    done = call("a") | {"timestamp": format_time(EPOCH + 20)}
    imported = read_file(FORMAT, chat(reply(10, done)))[0][-1]["id"]
    assert id_given(15, done) == imported
    for given_id in (id_given(5, done), id_given(25, done), id_given(15, done, call("b", "scheduled"))):
        assert not given_id.startswith("gemini-cli")


def test_the_prompt_is_what_the_user_typed():
    assert gemini_cli_hook.read(payload("BeforeAgent", prompt="<hook_context>a</hook_context>\n\nfix")).prompt == "fix"


def test_only_a_call_of_the_waiting_reply_gets_its_batch(chat):
    path = chat(reply(1, call("a")), reply(2, call("b", "scheduled"), call("c", "scheduled")))
    hook_inputs = [gemini_cli_hook.read(after(path, args=args)) for args in (MAKE, {"command": "a subagent's"})]
    assert [pick(hook_input.events + hook_input.recovered, "batch") for hook_input in hook_inputs] == [
        [("m2",)],
        [(None,)],
    ]


def test_calls_that_fire_no_hook_are_picked_up_once(ws, chat):
    stopped = reply(1, call("a", "error", error=f"{DENIAL}: no"), call("b", "error", error="params must have x"))
    fire("gemini-cli", after(chat(stopped, reply(2, call("c", "scheduled")))))
    path = chat(stopped, reply(2, call("c")))
    fire("gemini-cli", payload("AfterAgent", path))
    assert bring(ws, path).tool_calls == 0
    assert pick(calls_in(ws), "status") == [("cancelled",), ("error",), ("error",)]


def test_both_forms_of_a_chat_give_the_same_events(chat, tmp_path):
    asked = {"type": "user", "content": [{"text": "fix it"}]}
    done = reply(1, call("a", "error", "read_file", {"file_path": "/src/app/x/a.py"}, error="File not found"))
    waiting = reply(2, call("b", "scheduled"))
    document = tmp_path / "chat.json"
    document.write_text(json.dumps(HEADER | {"messages": [asked, done, waiting]}, indent=2))
    events, skipped_records = read_file(FORMAT, chat(asked, reply(1), reply(1, call("a", "scheduled")), done, waiting))
    assert (events, skipped_records) == read_file(FORMAT, document)
    assert pick(events, "kind", "status", "summary", "checkout") == [
        ("llm", "success", "fix it", "/src/app"),
        ("tool", "error", None, "/src/app"),
        ("llm", "success", None, "/src/app"),
    ]
    assert skipped_records.unfinished == 1


@pytest.mark.parametrize("hooked", [(), (10,), (20,), (30,), (10, 30), (10, 20, 30)])
def test_an_import_adds_just_the_repeats_that_the_hook_missed(ws, chat, hooked):
    event = gemini_cli_hook.read(after()).events[0]
    append(ws.layout, [event | {"time": EPOCH + at - 0.3} for at in hooked])
    path = chat(*(reply(at, call("a")) for at in (10, 20, 30)))
    result = bring(ws, path)
    assert (result.tool_calls, result.duplicates) == (3 - len(hooked), len(hooked))
    assert {event["batch"] for event in calls_in(ws) if "id" in event} == {f"m{n}" for n in {10, 20, 30} - set(hooked)}
    assert bring(ws, path).imported == 0


def test_matching_survives_withheld_arguments_rotation_and_an_earlier_import(ws, chat):
    Path("ekglog.toml").write_text("record_excerpts = false")
    args = {"file_path": "a.py", "content": "x" * 9000}
    replies = [reply(at, call("a", name="write_file", args=args, output="ok")) for at in (1, 2)]
    assert bring(ws, chat(replies[0])).tool_calls == 1
    fire("gemini-cli", after(name="write_file", args=args, llmContent="ok"))
    Path(f"{log_of(ws)}.1.gz").write_bytes(gzip.compress(log_of(ws).read_bytes()))
    log_of(ws).write_bytes(b"")
    assert bring(ws, chat(*replies)).tool_calls == 0


def test_a_subagent_s_calls_are_matched_under_its_session(ws, tmp_path):
    header = HEADER | {"sessionId": "sub", "kind": "subagent"}
    path = write(tmp_path / "chats/s1/sub.jsonl", [header, reply(1, call("a")), reply(2, call("b"))])
    fire("gemini-cli", after())
    bring(ws, path)
    assert pick(calls_in(ws), "session", "task_id") == [("s1", None), ("s1", "s1/sub")]


@given(st.data())
def test_no_record_crashes_it(chat, choices):
    records = [reply(1, call("a"), call("b", "error", error=DENIAL)) | {"tokens": {"input": 1}}, reply(2, call("c"))]
    path = chat(*damaged(choices.draw, records))
    hook_input = gemini_cli_hook.read(damaged(choices.draw, after(path, llmContent=FAILED, error={"message": "x"})))
    assert all(map(encode, read_file(FORMAT, path)[0] + hook_input.events + hook_input.recovered))
