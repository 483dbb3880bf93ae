"""Background commands, saved output, refusals by hooks and reused ids, in the hook and on import."""

import json
import os

import pytest

from ekglog.clients.author import Author
from ekglog.clients.claude_code.calls import OUTPUT_FOLDERS
from ekglog.clients.codex import calls as codex
from ekglog.clients.gemini_cli import calls as gemini
from ekglog.clients.readers.saved_output import saved_output
from ekglog.core.events import DENIAL
from ekglog.core.hook_faults import last_fault
from tests.clients.support import bring, calls_in, fire, payload, pick
from tests.clients.transcripts import prompt, record, reply, result, use, write
from tests.support import log_of

MAKE = {"command": "make"}


def saved(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    return str(tmp_path / name)


def ran(call_id, response, tool="Bash", args=MAKE, transcript=""):
    fields = {"tool_name": tool, "tool_input": args, "tool_use_id": call_id, "tool_response": response}
    return payload("PostToolUse", transcript, **fields)


@pytest.mark.parametrize("hooked", [False, True])
@pytest.mark.parametrize(
    ("state", "summary", "ending"),
    [
        ("failed", "failed with exit code 2", ("error", 2)),
        ("completed", "completed (exit code 0)", ("success", 0)),
        ("killed", "was stopped", ("cancelled", None)),
    ],
)
def test_a_notification_gives_the_outcome_once(ws, tmp_path, hooked, state, summary, ending):
    file = saved(tmp_path, "tasks/b1.output", "last words\n\n[exited with code 2]\n")
    notice = (
        f"<task-notification><task-id>b1</task-id><output-file>{file}</output-file><status>{state}</status>"
        f'<summary>Background command "see exit code 9" {summary}</summary></task-notification>'
    )
    if hooked:
        fire("claude-code", ran("c1", {"stdout": "", "backgroundTaskId": "b1"}))
        for _ in range(2):
            fire("claude-code", payload("UserPromptSubmit", prompt=notice))
    lines = [reply(0, "m1", use("c1")), result(1, "c1", "Command running in background with ID: b1. Wait.")]
    lines += [record("attachment", 2, attachment={"prompt": notice}), prompt(3, notice)]
    done = bring(ws, write(tmp_path / "s.jsonl", lines))
    assert (done.tool_calls, done.imported) == ((0, 1) if hooked else (1, 3))
    expected = [("suppressed", None, MAKE, None), (*ending, MAKE, "last words")]
    assert pick(calls_in(ws), "status", "exit_code", "args", "log") == expected
    assert "notification" not in log_of(ws).read_text()


@pytest.mark.parametrize("hooked", [False, True])
def test_asking_for_the_output_gives_the_outcome(ws, tmp_path, hooked):
    if hooked:
        fire("claude-code", ran("c1", {"backgroundTaskId": "b1"}))
        task = {"status": "failed", "exitCode": 2, "output": "no rule"}
        fire("claude-code", ran("c2", {"task": task}, "TaskOutput", {"task_id": "b1"}))
    lines = [reply(0, "m1", use("c1")), result(1, "c1", toolUseResult={"backgroundTaskId": "b1"})]
    told = "<status>failed</status>\n<exit_code>2</exit_code>\n<output>\nno rule\n</output>"
    lines += [reply(2, "m2", use("c2", "TaskOutput", task_id="b1")), result(3, "c2", told)]
    assert bring(ws, write(tmp_path / "s.jsonl", lines)).errors == (not hooked)
    assert pick(calls_in(ws)[2:], "tool", "status", "exit_code", "log") == [("Bash", "error", 2, "no rule")]


def test_the_ending_of_a_saved_output_is_read(ws, tmp_path):
    file = saved(tmp_path, "tool-results/a.txt", "fine\n" * 50_000 + "=== 1 failed in 2.0s ===\n")
    args = {"command": "pytest | cat"}
    fire("claude-code", ran("c1", {"stdout": "fine", "persistedOutputPath": file}, args=args))
    text = f"<persisted-output>\nOutput too large (250KB). Full output saved to: {file}\n\nfine\n</persisted-output>"
    assert bring(ws, write(tmp_path / "s.jsonl", [reply(0, "m", use("c2", **args)), result(1, "c2", text)])).errors == 1
    hooked, imported = calls_in(ws)
    assert hooked["status"] == "error" and hooked["log"] == imported["log"]


def test_only_the_client_s_own_regular_files_are_read(tmp_path):
    private = saved(tmp_path, "notes/private", "private")
    (tmp_path / "tasks/folder").mkdir(parents=True)
    os.mkfifo(tmp_path / "tasks/pipe")
    (tmp_path / "tasks/link").symlink_to(private)
    paths = [private, "\0", *(f"{tmp_path}/tasks/{name}" for name in ("folder", "pipe", "link", "absent"))]
    assert {saved_output(path, OUTPUT_FOLDERS) for path in paths} == {""}


@pytest.mark.parametrize(("reason", "status"), [("use the wrapper", "error"), (DENIAL, "cancelled")])
def test_only_another_hook_s_refusal_is_an_error(ws, tmp_path, reason, status):
    text = f"PreToolUse:Bash hook error: {reason}"
    fire("claude-code", payload("PostToolBatch", tool_calls=[ran("c1", text)]))
    refused = result(1, "c2", text, error=True, permissionDecision={"decision": "reject"})
    bring(ws, write(tmp_path / "s.jsonl", [reply(0, "m", use("c2")), refused]))
    assert pick(calls_in(ws), "status", "log") == [(status, text)] * 2
    assert codex.reported(f"Command blocked by PreToolUse hook: {reason}").status == status
    blocked = gemini.call_event(Author("g", "s"), "", gemini.SHELL, MAKE, "error", f"Tool execution blocked: {reason}")
    assert blocked["status"] == status


def test_gemini_s_background_command_has_no_outcome():
    event = gemini.call_event(
        Author("g", "s"), "", gemini.SHELL, MAKE, "success", "Command moved to background (PID: 7)."
    )
    assert pick([event], "status", "exit_code", "args") == [("suppressed", None, MAKE)]


@pytest.mark.parametrize("call_id", ["Bash:0", "functions.mcp__builder__run_make:0"])
def test_reused_ids_drop_no_call_and_no_reply(ws, tmp_path, call_id):
    lines, path = [], tmp_path / "s.jsonl"
    for at in (0, 2, 4):
        lines.append(reply(at, "msg_0", use(call_id)))
        fire("claude-code", ran(call_id, {"stdout": "fine"}, transcript=write(path, lines)))
        lines.append(result(at + 1, call_id))
    assert len(set(pick(calls_in(ws), "id"))) == len(set(pick(calls_in(ws), "batch"))) == 3
    done = bring(ws, write(path, lines))
    assert (done.tool_calls, done.model_calls) == (0, 3)
    assert bring(ws, write(tmp_path / "other.jsonl", [line | {"sessionId": "s2"} for line in lines])).tool_calls == 3


def test_a_long_counter_that_the_first_release_logged_is_not_added_again(ws, tmp_path):
    call_id = "functions.mcp__builder__run_make:0"
    ws.record(id=f"claude-code:{call_id}", session="s1", tool="Bash", status="success")
    for session, added in (("s1", 0), ("s2", 1)):
        lines = [reply(0, "m", use(call_id), session=session), result(1, call_id, session=session)]
        assert bring(ws, write(tmp_path / f"{session}.jsonl", lines)).tool_calls == added


def test_codex_calls_that_share_an_id_in_one_reply_or_several_all_count(ws, tmp_path):
    def item(kind, **fields):
        return {"type": "response_item", "payload": {"type": kind, "call_id": "call_0", **fields}}

    asks = [item("function_call", name="exec_command", arguments=json.dumps({"cmd": name})) for name in "abc"]
    ends = [item("function_call_output", output=f"Process exited with code {code}\nOutput:\nx") for code in (0, 2, 3)]
    bring(ws, write(tmp_path / "rollout.jsonl", [*asks[:2], *ends[:2], asks[2], ends[2]]))
    assert [(call["args"]["command"], call["exit_code"]) for call in calls_in(ws)] == [("a", 0), ("b", 2), ("c", 3)]


def test_codex_without_a_transcript_keeps_what_can_be_known(ws):
    missing = "cat: gone: No such file or directory"
    for command, output in (("cat gone", missing), ("tail build.log", missing), ("make", "built")):
        fire("codex", ran("call_0", output, args={"command": command}) | {"transcript_path": None})
    assert pick(calls_in(ws), "status", "log") == [("error", missing), ("suppressed", missing), ("suppressed", "built")]
    assert len(set(pick(calls_in(ws), "id"))) == 3
    assert "--ephemeral" in last_fault(ws.layout).error


def test_openclaw_s_poll_gives_the_command_its_outcome(ws, tmp_path):
    lines = [{"type": "session", "id": "s1", "cwd": "/src"}]
    for name, args, details in (
        ("exec", MAKE, {"status": "running"}),
        ("process", {}, {"status": "failed", "exitCode": 2}),
    ):
        asked = {"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": name, "arguments": args}]}
        told = {"role": "toolResult", "toolCallId": "c", "content": "text", "details": details | {"sessionId": "p"}}
        lines += [{"type": "message", "message": message} for message in (asked, told)]
    assert bring(ws, write(tmp_path / "s.jsonl", lines)).tool_calls == 2
    assert pick(calls_in(ws), "tool", "status") == [("exec", "suppressed"), ("process", "success"), ("exec", "error")]
