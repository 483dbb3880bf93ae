"""What only Copilot CLI does: it runs Claude Code's hooks too, and reads a background command's output unasked."""

import pytest

from tests.e2e.clients import ClaudeCode
from tests.e2e.copilot_cli import CopilotCli
from tests.e2e.test_clients import BUILD, ERROR, calls, import_past_sessions, project  # noqa: F401
from tests.support import run, run_json

# ruff: noqa: F811
pytestmark = pytest.mark.parametrize("client", [CopilotCli], indirect=True)


def test_claude_s_hooks_record_nothing_for_it(client, project):
    run("init", "--agent", "claude-code")
    client.session(project, [client.shell(BUILD)])
    assert (project / "memory/ekg-events.jsonl").read_text() == ""
    fault = run_json("status")["hook_fault"]
    assert "ekglog init --agent copilot-cli" in fault["error"]

    run("init", "--agent", client.name)
    run("init", "--agent", client.name, "--scope", "user")
    client.session(project, [client.shell(BUILD), *client.delegate("Look around."), client.shell(BUILD), None])
    assert [(call["agent"], call["status"], "task_id" in call) for call in calls(project)] == [
        (client.name, "error", False),
        (client.name, "error", True),
        (client.name, "success", False),
    ]
    assert "claude-code" not in (project / "memory/ekg-events.jsonl").read_text()
    # Its own hooks have mended the fault, and Claude Code's have noted no other.
    assert run_json("status")["hook_fault"] is None
    assert (project / "memory/ekg/hook-faults.log").read_text().count("\n") == 1
    import_past_sessions(client)
    # Only the call of the first session is new.
    assert len(calls(project)) == 4


def test_claude_code_with_its_variables_is_still_claude_code(client, project):
    run("init", "--agent", "claude-code")
    claude = ClaudeCode(client.program.parent, client.home, client.environment["PATH"])
    claude.environment |= {"COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": str(project)}
    claude.session(project, [claude.shell(BUILD)])
    assert [(call["agent"], call["status"]) for call in calls(project)] == [("claude-code", "error")]
    assert run_json("status")["hook_fault"] is None


def test_background_failures_count_once_whether_polled_or_not(client, project):
    run("init", "--agent", client.name)
    slow, poll = f"sleep 2; {BUILD}", ("read_bash", {"shellId": "0", "delay": 10})
    client.session(project, [client.background(slow), poll, client.background(BUILD), *[client.shell("sleep 1")] * 2])
    before = calls(project)
    for command in (slow, BUILD):
        builds = [call for call in before if call["args"].get("command") == command]
        assert [(call["status"], call.get("exit_code")) for call in builds] == [("suppressed", None), ("error", 1)]
        assert ERROR in builds[1]["log"]
    import_past_sessions(client)
    assert calls(project) == before
