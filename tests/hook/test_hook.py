import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog.core.system import locked
from tests.support import error, log_of, run, shell, write

HOOK = [sys.executable, "-m", "ekglog.hook"]
# This hook has time for one chunk of the log, so a small backlog is huge to it.
HURRIED = """
import ekglog.state.fold.follower, ekglog.workspace.hooks.run, ekglog.hook
ekglog.workspace.hooks.run._CATCH_UP_SHARE = ekglog.state.fold.follower._BATCH_SEC = 0
ekglog.hook.main()
"""
NO_MODULE = "ModuleNotFoundError: No module named 'yaml'"
_ids = itertools.count()


def pipe(stdin, *arguments):
    done = subprocess.run([*HOOK, *arguments], input=stdin, capture_output=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout) if done.stdout else None


def fire(event, *arguments, session="s1", **fields):
    payload = {"hook_event_name": event, "session_id": session, "cwd": os.getcwd(), **fields}
    output = pipe(json.dumps(payload).encode(), "claude-code", *arguments)
    return output and output["hookSpecificOutput"]


def call(command, failure=None, output="", **fields):
    fields |= {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call{next(_ids)}"}
    if failure:
        said = fire("PostToolUseFailure", error=f"Exit code 1\n{failure}", **fields)
    else:
        said = fire("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **fields)
    return said and said["additionalContext"]


def brief(session="new"):
    said = fire("SessionStart", session=session, source="startup")
    return said and said["additionalContext"]


def logged(ws):
    return [json.loads(text) for text in log_of(ws).read_bytes().splitlines()]


def test_the_escalation_is_given_once(ws):
    said = [call("make", "no rule " + "x" * 900) for _ in range(5)]
    assert [bool(text) for text in said] == [False, False, True, False, False]
    assert "3 times" in said[2] and len(said[2]) < 600


def test_a_lesson_opens_the_session_and_its_fix_follows_the_first_failure(ws):
    assert brief() is None
    for session in "ab":
        write(
            ws, *(shell(None, *step, session) for step in (("pytest", NO_MODULE), ("uv sync", None), ("pytest", None)))
        )
    assert "`uv sync`" in brief()
    assert "`uv sync`" in call("pytest", NO_MODULE)
    assert call("pytest", NO_MODULE) is None


def test_an_escalation_is_handed_over_once_its_session_has_ended_and_until_it_is_solved(ws):
    for _ in range(3):
        call("make", "no rule for target")
    assert brief() is None
    fire("SessionEnd")
    assert "no rule for target" in brief()
    call("make", session="new")
    assert brief("third") is None


def test_a_loop_of_passing_calls_is_noticed(ws):
    said = [call("cat a.py", output="x = 1") for _ in range(6)]
    assert [bool(text) for text in said] == [False, False, False, True, False, False]


def test_a_passing_call_only_appends(ws):
    assert [call(f"cat {name}") for name in "abc"] == [None] * 3
    assert len(logged(ws)) == 3 and not os.path.exists(ws.layout.store)


def test_a_failure_behind_a_pipe_counts(ws):
    said = [call("pytest | tail", output="FAILED a.py::test_a - KeyError\n1 failed in 1s") for _ in range(3)]
    assert "3 times" in said[2]


def test_the_folder_of_a_link_is_no_sign_of_hooks_at_two_scopes(ws):
    Path("~/.local/share/ekglog").expanduser().mkdir(parents=True)
    call("ls")
    assert len(logged(ws)) == 1 and not Path("memory/ekg/last-brief-claims.txt").exists()


def test_hooks_at_two_scopes_record_a_call_once(ws):
    Path("~/.local/share/ekglog").expanduser().mkdir(parents=True)
    Path("~/.local/share/ekglog/hook.sh").expanduser().touch()
    payload = {"hook_event_name": "AfterTool", "session_id": "s1", "cwd": os.getcwd(), "tool_name": "read_file"}
    for second, scopes in enumerate((([], ["--user"]), (["--user"], []), ([], []))):
        stdin = json.dumps(payload | {"tool_response": {}, "timestamp": f"2026-03-01T10:00:0{second}Z"}).encode()
        for scope in scopes:
            pipe(stdin, "gemini-cli", *scope)
    assert len(logged(ws)) == 1 + 1 + 2


def test_enforcing_denies_only_an_unchanged_repeat(ws):
    def verdict(command, *arguments):
        said = fire("PreToolUse", *arguments, tool_name="Bash", tool_input={"command": command}, tool_use_id="next")
        return said and said["permissionDecision"]

    for _ in range(2):
        call("make", "no rule for target")
    assert verdict("make", "--enforce") is None
    call("make", "no rule for target")
    call("git status")
    assert [verdict("make", "--enforce"), verdict("make all", "--enforce"), verdict("make")] == ["deny", None, None]
    assert ws.advise("s1").strikes == 3
    call("cp other Makefile")
    assert verdict("make", "--enforce") is None


def test_enforcing_applies_the_written_rules_that_deny(ws):
    def answer(command, *arguments):
        return fire("PreToolUse", *arguments, tool_name="Bash", tool_input={"command": command}, tool_use_id="next")

    Path("ekglog-lessons.toml").write_text(
        '[[lesson]]\ntext = "Ask first."\nwhen = "dropdb"\ndeny = true\n'
        '[[lesson]]\ntext = "It is slow."\nwhen = "make all"\n'
        '[[lesson]]\ntext = "Not here."\nwhen = "ssh"\ndeny = true\nagents = ["codex"]\n'
    )
    denied = answer("cd db && dropdb shop", "--enforce")
    assert denied["permissionDecision"] == "deny" and denied["permissionDecisionReason"].endswith("Ask first.")
    assert answer("dropdb shop") is None
    assert [answer(command, "--enforce") for command in ("echo dropdb", "make all", "ssh db")] == [None] * 3


@pytest.mark.parametrize("settings", ["", "record_prompts = false\nrecord_excerpts = false", "not toml"])
def test_settings_keep_prompts_and_code_out_of_the_log(ws, settings):
    Path("ekglog.toml").write_text(settings)
    fire("UserPromptSubmit", prompt="PRIVATE plan " * 100)
    call("cat a.py", output="PRIVATE = 1")
    call("cat > b.py <<EOF\nPRIVATE = 2\nEOF")
    edit = {"file_path": "a.py", "old_string": "PRIVATE", "new_string": "PRIVATE2"}
    fire("PostToolUse", tool_name="Edit", tool_input=edit, tool_response={}, tool_use_id="edit")
    assert ["PRIVATE" in json.dumps(event) for event in logged(ws)] == [not settings] * 4
    assert len(logged(ws)[0].get("summary", "")) <= 300 and logged(ws)[3]["args"]["file_path"] == "a.py"


def test_outside_a_workspace_it_does_nothing():
    assert call("make", "boom") is None and os.listdir() == []


@pytest.mark.parametrize(
    ("stdin", "arguments", "fault"),
    [(b"", ["codex"], "JSON"), (b"\xff[", ["codex"], "JSON"), (b"{}", [], "argument"), (b"{}", ["--help"], "--help")],
)
def test_bad_input_is_silent_and_shows_in_status(ws, stdin, arguments, fault):
    assert pipe(stdin, *arguments) is None
    assert fault in ws.status().hook_fault.error and fault in run("status").stdout


def test_it_ends_by_itself_when_stdin_never_does(ws):
    with subprocess.Popen([*HOOK, "codex"], stdin=subprocess.PIPE) as hook:
        assert hook.wait(300) == 0


def test_a_locked_store_loses_no_event(ws, monkeypatch):
    monkeypatch.setenv("EKGLOG_HOOK_SECONDS", "0.5")
    with locked(ws.layout.fold_lock):
        assert [call("make", "boom") for _ in range(3)] == [None] * 3
    assert ws.advise("s1").strikes == 3


def test_a_broken_store_is_rebuilt(ws):
    call("make", "boom")
    call("make", "boom")
    Path(ws.layout.store).write_bytes(b"junk" * 999)
    assert "3 times" in call("make", "boom")


def test_behind_a_huge_backlog_it_is_silent_and_keeps_its_progress(ws, monkeypatch):
    if not (backlog := int(os.environ.get("SOAK_BACKLOG", 0))):
        backlog = 10_000
        monkeypatch.setitem(globals(), "HOOK", [sys.executable, "-c", HURRIED])
    else:
        monkeypatch.delenv("EKGLOG_HOOK_SECONDS")
    write(ws, error(0, task_id="other") * backlog, shell(None, "make", "boom") * 2)
    assert call("make", "boom") is None
    first_report = []
    ws.sync(progress=lambda done, total: first_report.append(total))
    assert first_report[0] < log_of(ws).stat().st_size and ws.advise("s1").strikes == 3


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini-cli"])
def test_every_captured_payload(ws, data, client):
    folder = data / "payloads" / client
    for path in sorted(folder.glob("*.json")):
        payload = json.loads(path.read_bytes()) | {"cwd": os.getcwd()}
        output = pipe(json.dumps(payload).encode(), client)
        assert output is None or output.keys() in ({"hookSpecificOutput"}, {"decision", "reason"})
    status = ws.status()
    assert (status.hook_fault, status.rejected) == (None, 0) and status.events >= 5
