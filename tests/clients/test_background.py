"""Work that goes on after its call has returned, in Codex and OpenCode."""

import pytest

from ekglog.clients.codex import hook as codex_hook
from ekglog.clients.codex.transcript import FORMAT
from ekglog.clients.opencode import hook as opencode_hook
from tests.clients import test_codex
from tests.clients.support import payload, pick, read_file
from tests.clients.test_codex import after, answer, ask, custom, item, ran, script

rollout = test_codex.rollout
STARTS = {"direct": (ask("bg"), answer("bg", "", "running with session ID 7")), "script": script("c0", "…")}
TURN_END = "event_msg", {"type": "task_complete"}


def ended(code):
    return item("bg", "CommandExecution", command="make", process_id="7", exit_code=code, duration={"secs": 2})


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(("code", "status"), [(2, "error"), (0, "success")])
def test_a_command_that_nobody_polls_is_recorded_by_the_next_hook(rollout, start, code, status):
    path = rollout(*STARTS[start], ask("c1"), ended(code), ran("c1", 0))
    expected = [("codex:s1:bg", status), ("codex:s1:c1", "success")]
    assert pick(codex_hook.read(after(path, "c1")).recovered, "id", "status") == expected
    assert pick(codex_hook.read(payload("Stop", path)).recovered, "id", "status") == expected[:1]
    # A late poll runs the command's own hook, which must not add it again.
    assert codex_hook.read(after(path, "bg")).events == []


def test_a_script_s_command_that_ends_in_time_is_not_looked_for_again(rollout):
    path = rollout(custom("c0", "exec", "…"), ran("e1", 0), ran("e2", 0), ended(1))
    assert codex_hook.read(after(path, "bg")).recovered == []


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(
    ("then", "code", "status"),
    [
        (TURN_END, -1, "cancelled"),
        (TURN_END, 1, "cancelled"),
        (TURN_END, 2, "error"),
        (ask("c1", "write_stdin", session_id=7), -1, "error"),
        (ask("c1", "write_stdin", session_id=7, chars="\x03"), 1, "cancelled"),
        (ask("c1", "write_stdin", session_id=77, chars="\x03"), 1, "error"),
        (custom("c1", "exec", r"await tools.write_stdin({session_id: 7, chars: '\x03'})"), 130, "cancelled"),
    ],
)
def test_a_command_that_was_stopped_has_not_failed(rollout, start, then, code, status):
    events, _ = read_file(FORMAT, rollout(*STARTS[start], then, ended(code)))
    assert pick(events, "id", "status") == [("codex:s1:bg", status)]


@pytest.mark.parametrize(("synthetic", "stage"), [(True, "other"), (False, "prompt")])
def test_opencode_s_notice_of_an_ended_subagent_is_no_prompt(synthetic, stage):
    part = {"type": "text", "synthetic": synthetic, "text": '<task id="ses_2" state="completed">'}
    assert opencode_hook.read({"input": {"sessionID": "ses_1"}, "output": {"parts": [part]}}).stage == stage


@pytest.mark.parametrize(("metadata", "status"), [({"background": True}, "suppressed"), ({}, "success")])
def test_an_opencode_subagent_that_runs_on_has_not_passed(metadata, status):
    given = {"sessionID": "ses_1", "tool": "task", "callID": "c1", "args": {}}
    (event,) = opencode_hook.read({"input": given, "output": {"output": "…", "metadata": metadata}}).events
    assert event["status"] == status
