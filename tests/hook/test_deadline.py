"""The deadline cuts the advice, and never the record."""

import json
import os
import subprocess
import sys

import pytest

from tests.hook.test_hook import HOOK, logged

# This runs the hook with something done to it when a module is first imported.
DISTURBED = """
import os, signal, sys, time
import ekglog.hook.run
ekglog.hook.run._ADVICE_SEC = {advice_sec}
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
        ("ekglog.live.session", "time.sleep(0.4)", 0.05),
        ("ekglog.live.advising", "time.sleep(600)", 0.5),
        ("ekglog.live.advising", "1 / 0", 20),
        ("ekglog.live.session", "os.kill(os.getpid(), signal.SIGTERM)", 20),
    ],
    ids=["slow start", "advice hangs", "advice breaks", "client's timeout"],
)
def test_the_event_is_recorded_once(ws, payload, module, action, advice_sec):
    script = DISTURBED.format(module=module, action=action, advice_sec=advice_sec)
    command = [sys.executable, "-c", script, "claude-code"]
    done = subprocess.run(command, input=as_input(payload), capture_output=True, timeout=20)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [event["args"] for event in logged(ws)] == [{"command": "make"}]
    assert bool(ws.status().hook_fault) == ("SIGTERM" not in action)


def test_input_that_is_never_closed_is_recorded(ws):
    with subprocess.Popen([*HOOK, "claude-code"], stdin=subprocess.PIPE, bufsize=0) as hook:
        hook.stdin.write(as_input(FAILED))
        assert hook.wait(30) == 0
    assert len(logged(ws)) == 1
