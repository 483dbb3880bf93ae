import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.clients.codex import hook as codex_hook
from ekglog.clients.codex.transcript import FORMAT
from ekglog.core.events import DENIAL
from ekglog.core.times import format_time
from ekglog.state.log.append import encode
from tests.clients.support import bring, calls_in, damaged, fire, payload, pick, read_file
from tests.clients.transcripts import EPOCH, write

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch\n"
NO_MATCH = "apply_patch verification failed: Failed to find expected lines in a.py"


def meta(thread="s1", **extra):
    return "session_meta", {"id": thread, "cwd": "/src/app", "model_provider": "acme", **extra}


def ask(call_id, name="exec_command", **args):
    arguments = json.dumps(args or {"cmd": "make"})
    return "response_item", {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}


def custom(call_id, name="apply_patch", text=PATCH):
    return "response_item", {"type": "custom_tool_call", "call_id": call_id, "name": name, "input": text}


def answer(call_id, text, state=None):
    output = f"Chunk ID: 1\nWall time: 1 seconds\nProcess {state}\nOutput:\n{text}" if state else text
    return "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}


def item(call_id, kind, **fields):
    return "event_msg", {"type": "item_completed", "item": {"type": kind, "id": call_id, **fields}}


def ran(call_id, code, text=""):
    return item(call_id, "CommandExecution", command=["/bin/sh", "-lc", "make"], exit_code=code, aggregated_output=text)


def count(total):
    return "event_msg", {"type": "token_count", "info": {"total_token_usage": {"input_tokens": total}}}


def lines(records, since=0):
    return [
        {"timestamp": format_time(EPOCH + at), "type": kind, "payload": body}
        for at, (kind, body) in enumerate(records, since)
    ]


@pytest.fixture
def rollout(tmp_path):
    return lambda *records: write(tmp_path / "rollout.jsonl", lines([meta(), *records]))


def after(path, call_id, tool="Bash", response="", command="make"):
    call = {"tool_name": tool, "tool_input": {"command": command}, "tool_use_id": call_id, "tool_response": response}
    return payload("PostToolUse", path, **call)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Chunk ID: 1\nProcess exited with code 2\nOutput:\nboom\n", ("error", 2, "boom")),
        ("Chunk ID: 1\nProcess exited with code 3\nOutput:", ("error", 3, None)),
        ("Command: echo '\nOutput:\n'\nChunk ID: 1\nProcess exited with code 1\nOutput:\nx", ("error", 1, "x")),
        ("Exit code: 0\nOutput:\nProcess exited with code 1", ("success", 0, "Process exited with code 1")),
        ("Exit code: 1\nOutput:\nTotal output lines: 900\n\nboom", ("error", 1, "boom")),
        ('{"output":"boom","metadata":{"exit_code":1}}', ("error", 1, "boom")),
        ("exec_command failed: no such folder", ("error", None, "exec_command failed: no such folder")),
        ("aborted by user after 2s", ("cancelled", None, "aborted by user after 2s")),
        (f"Blocked: {DENIAL}", ("cancelled", None, f"Blocked: {DENIAL}")),
    ],
)
def test_results(rollout, output, expected):
    events, _ = read_file(FORMAT, rollout(ask("c1"), answer("c1", output)))
    assert pick(events, "status", "exit_code", "log") == [expected]


def test_a_polled_command_gets_its_own_exit_code_and_all_its_output(rollout):
    path = rollout(
        *(ask("c1"), answer("c1", "a\n", "running with session ID 7")),
        *(ask("c2", "write_stdin", session_id=7), answer("c2", "b\n", "exited with code 4")),
        *(ask("c3"), answer("c3", "", "running with session ID 8"), answer("lost", "x")),
    )
    events, skipped_records = read_file(FORMAT, path)
    assert pick(events, "tool", "status", "log") == [("write_stdin", "success", None), ("Bash", "error", "a\nb")]
    assert (skipped_records.unfinished, skipped_records.skipped) == (1, 1)


def script(call_id, code, *inner, error=None):
    output = f"Script failed\nOutput:\n\nScript error:\n{error}" if error else "Script completed\nOutput:\n"
    return custom(call_id, "exec", code), *inner, answer(call_id, output)


CODE_MODE = (
    *script("c1", "…", ran("e1", 1, "boom"), ran("e2", 0)),
    *script("c2", f"await tools.apply_patch({json.dumps(PATCH)})", error=NO_MATCH),
    *script("c3", "…", item("e3", "McpToolCall", server="db", tool="get", error={"message": "locked"}), error="locked"),
    *script("c4", "…", item("e4", "FileChange", changes={"a.py": {"type": "update"}}), error="ReferenceError: x"),
)


def test_in_code_mode_the_script_s_own_calls_count(rollout):
    events, _ = read_file(FORMAT, rollout(*CODE_MODE))
    assert pick(events, "tool", "status", "batch") == [
        ("Bash", "error", "c1"),
        ("Bash", "success", "c1"),
        ("apply_patch", "error", "c2"),
        ("mcp__db__get", "error", "c3"),
        ("apply_patch", "success", "c4"),
        ("exec", "error", "c4"),
    ]
    assert events[2]["args"] == {"command": PATCH}


def test_a_fork_s_copy_of_the_history_is_not_counted_again(ws, tmp_path):
    old, new = "call_" + "a" * 24, "call_" + "b" * 24
    history = [meta("p" * 36), ask(old), count(10), count(10), answer(old, "", "exited with code 1")]
    fork = meta("f" * 36, parent_thread_id="p" * 36)
    write(tmp_path / "parent.jsonl", lines(history))
    write(tmp_path / "fork.jsonl", lines([fork, *history, ask(new), count(20), ran(new, 0)], since=100))
    result = bring(ws, tmp_path)
    assert (result.tool_calls, result.model_calls, result.sessions) == (2, 2, 1)
    assert pick(calls_in(ws), "task_id") == [(None,), (f"{'p' * 36}/{'f' * 36}",)]


def test_the_hook_finds_the_exit_code_and_the_batch_past_a_long_output(rollout):
    path = rollout(ask("c1"), ask("c2"), ran("c1", 0), ran("c2", 2, "x" * 600_000))
    hook_input = codex_hook.read(after(path, "c2"))
    assert pick(hook_input.events, "status", "exit_code", "batch") == [("error", 2, "c1")] and not hook_input.recovered


def test_without_its_record_a_command_is_no_success(tmp_path):
    def status(output):
        return codex_hook.read(after(tmp_path / "none", "c1", response=output, command="pytest")).events[0]["status"]

    assert status("collected 3 items") == "suppressed"
    assert status("FAILED a.py::test_a - KeyError\n1 failed in 1s") == "error"


def test_a_failed_patch_is_picked_up_before_the_one_that_mends_it_and_only_then(ws, rollout):
    records = [custom("c1"), answer("c1", NO_MATCH), custom("c2"), item("c2", "FileChange", status="completed")]
    fire("codex", after(rollout(*records), "c2", "apply_patch", command=PATCH))
    assert pick(calls_in(ws), "status") == [("error",), ("success",)]
    assert ws.advise("s1").strikes == 0

    path = rollout(*records, answer("c2", "done"), ask("c3"), ran("c3", 0))
    assert not codex_hook.read(after(path, "c3")).recovered
    fire("codex", after(path, "c3"))
    fire("codex", payload("Stop", path))
    assert (bring(ws, path).imported, len(calls_in(ws))) == (0, 3)


def test_a_failed_turn_is_picked_up_at_the_end(ws, rollout):
    error = {"message": "too many requests", "codex_error_info": {"gave_up": {"http_status_code": 429}}}
    path = rollout(("turn_context", {"model": "m"}), ("event_msg", {"type": "task_complete", "error": error}))
    ending = payload("SessionEnd", path)
    assert pick(codex_hook.read(ending).recovered, "provider", "model", "http_status") == [("acme", "m", 429)]
    fire("codex", ending)
    assert bring(ws, path).imported == 0


def printed(path, *commands):
    """Write what `codex exec --json` prints for a run whose commands fail, and whose patch then passes."""
    items = [{"type": "command_execution", "command": f"sh -lc '{each}'", "exit_code": 1} for each in commands]
    items.append({"type": "file_change", "changes": [{"path": "/src/app/a.py", "kind": "update"}]})
    done = [{"type": "item.completed", "item": {"id": f"item_{at}", **each}} for at, each in enumerate(items)]
    return write(path, [{"type": "thread.started", "thread_id": "s1"}, *done, {"type": "turn.completed"}])


RUN = (ask("c1"), ran("c1", 1), ask("c2"), ran("c2", 1), custom("c3"), item("c3", "FileChange"))
REPLY = "token_usage_record", {"response_id": "r1"}


def test_the_printed_output_adds_only_what_the_hook_has_not_recorded(ws, rollout, tmp_path):
    fire("codex", after(rollout(*RUN[:2]), "c1"))
    fire("codex", after(rollout(*RUN[:4]), "c2"))
    fire("codex", after(rollout(*RUN), "c3", "apply_patch", command=PATCH))
    fire("codex", payload("Stop", rollout(*RUN, REPLY)))
    first = printed(tmp_path / "first.jsonl", "make", "make")
    result = bring(ws, first)
    assert (result.imported, result.duplicates) == (0, 4)
    resumed = printed(tmp_path / "resumed.jsonl", "make lint", "make")
    assert [bring(ws, first, resumed).tool_calls for _ in range(2)] == [3, 0]


@pytest.mark.parametrize("order", ["pr", "rp", ["pr"]], ids=["output first", "transcript first", "together"])
def test_the_printed_output_and_the_transcript_count_once(ws, rollout, tmp_path, order):
    files = {"p": printed(tmp_path / "out.jsonl", "make", "make"), "r": rollout(*RUN, REPLY)}
    results = [bring(ws, *map(files.get, names)) for names in [*order, *order]]
    assert [sum(each.tool_calls for each in results), sum(each.model_calls for each in results)] == [3, 1]


def test_runs_of_one_thread_that_nothing_else_recorded_all_count(ws, tmp_path):
    runs = printed(tmp_path / "a.jsonl", "make"), printed(tmp_path / "b.jsonl", "ls", "make")
    assert [bring(ws, run).tool_calls for run in runs] == [2, 3]


@given(st.data())
def test_no_record_crashes_it(tmp_path, choices):
    records = [meta(), ask("p"), answer("p", "", "running with session ID 1"), count(1), *CODE_MODE]
    path = write(tmp_path / "odd.jsonl", damaged(choices.draw, lines(records)))
    events = read_file(FORMAT, path)[0]
    assert all(event["id"] and event["time"] for event in events)
    for name in ("PostToolUse", "PreToolUse", "Stop"):
        hook_input = codex_hook.read(damaged(choices.draw, after(path, "e1") | {"hook_event_name": name}))
        events += hook_input.events + hook_input.recovered
    assert all(map(encode, events))
