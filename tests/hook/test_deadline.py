"""The deadline cuts the advice, and never the record."""

import json
import os
import subprocess
import sys

import pytest

from ekglog.core.hook_socket import advice_seconds
from tests.hook.test_hook import HOOK, logged

# This runs the hook with something done to it when a module is first imported.
DISTURBED = """
import os, signal, sys, time
import ekglog.hook, ekglog.hook.alone
os.environ["EKGLOG_HOOK_SECONDS"] = "{advice_sec}"
sys.addaudithook(lambda event, args: event == "import" and args[0] == {module!r} and {action})
ekglog.hook.main()
"""
CALL = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "one"}
FAILED = {"hook_event_name": "PostToolUseFailure", "error": "Exit code 2\nboom", **CALL}
REFUSED = CALL | {"tool_response": "<tool_use_error>InputValidationError: no such field</tool_use_error>"}
RECOVERED = {"hook_event_name": "PostToolBatch", "tool_calls": [REFUSED]}


def as_input(payload):
    return json.dumps({"session_id": "s1", "cwd": os.getcwd(), **payload}).encode()


@pytest.mark.parametrize("payload", [FAILED, RECOVERED], ids=["failed", "recovered"])
@pytest.mark.parametrize(
    ("module", "action", "advice_sec"),
    [
        ("ekglog.workspace.sessions.session", "time.sleep(0.4)", 0.05),
        ("ekglog.workspace.sessions.advisor", "time.sleep(600)", 0.5),
        ("ekglog.workspace.sessions.advisor", "1 / 0", 120),
        ("ekglog.workspace.sessions.session", "os.kill(os.getpid(), signal.SIGTERM)", 120),
    ],
    ids=["slow start", "advice hangs", "advice breaks", "client's timeout"],
)
def test_the_event_is_recorded_once(ws, payload, module, action, advice_sec):
    script = DISTURBED.format(module=module, action=action, advice_sec=advice_sec)
    command = [sys.executable, "-c", script, "claude-code"]
    done = subprocess.run(command, input=as_input(payload), capture_output=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [event["args"] for event in logged(ws)] == [{"command": "make"}]
    assert bool(ws.status().hook_fault) == ("SIGTERM" not in action)


@pytest.mark.parametrize(
    ("given", "seconds"), [("4", 4), ("0", 0), ("", 1.6), ("soon", 1.6), ("nan", 1.6), ("-1", 1.6)]
)
def test_the_time_for_advice_can_be_set(monkeypatch, given, seconds):
    monkeypatch.setenv("EKGLOG_HOOK_SECONDS", given)
    assert advice_seconds() == seconds


def test_input_that_is_never_closed_is_recorded(ws):
    with subprocess.Popen([*HOOK, "claude-code"], stdin=subprocess.PIPE, bufsize=0) as hook:
        hook.stdin.write(as_input(FAILED))
        assert hook.wait(300) == 0
    assert len(logged(ws)) == 1


def test_it_gives_up_on_a_disk_that_hangs(ws):
    script = DISTURBED.format(module="ekglog.workspace.sessions.session", action="time.sleep(600)", advice_sec=0)
    script = script.replace("ekglog.hook.main()", "ekglog.hook.alone._RECORD_SEC = 0.1; ekglog.hook.main()")
    done = subprocess.run([sys.executable, "-c", script, "codex"], input=b"{}", capture_output=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
