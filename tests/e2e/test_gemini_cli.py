"""What differs in Gemini CLI: its background commands and its subagents."""

import pytest

from tests.e2e import test_clients
from tests.e2e.clients import PROMPT, Gemini
from tests.e2e.test_clients import BRIEF, BUILD, DENIAL, ERROR, ESCALATION, calls, import_past_sessions, teach
from tests.support import run

project = test_clients.project
pytestmark = pytest.mark.parametrize("client", [Gemini], indirect=True)


def test_a_background_failure_is_recorded_once_when_it_is_listed(client, project):
    run("init", "--agent", client.name)
    slow = f"until [ -e go ]; do sleep 0.1; done; {BUILD}"
    at_once = ("run_shell_command", {"command": BUILD, "is_background": True, "delay_ms": 20_000})
    started = ("run_shell_command", {"command": slow, "is_background": True})
    listing = ("list_background_processes", {})
    client.session(project, [at_once, started, listing, client.shell("touch go; sleep 2"), listing, listing])
    before = calls(project)
    quick, builds = ([call for call in before if call.get("args", {}).get("command") == c] for c in (BUILD, slow))
    assert [call["status"] for call in quick] == ["suppressed"]
    assert [(call["status"], call.get("exit_code")) for call in builds] == [("suppressed", None), ("error", 1)]
    assert ERROR in builds[1]["log"]
    import_past_sessions(client)
    assert calls(project) == before


def test_a_subagent_has_the_brief_and_strikes_of_its_own(client, project):
    run("init", "--agent", client.name, "--enforce")
    run("init", "--agent", client.name, "--scope", "user")
    teach(project)
    build, done = client.shell(BUILD), ("complete_task", {"result": {"response": "done"}})
    own = [client.shell("echo one"), client.shell("echo two"), *[build] * 4, done]
    requests = client.session(project, [build, *client.delegate("Look around."), *own])
    heard = [request for request in requests if PROMPT not in request]
    assert [request.count(BRIEF) for request in heard] == [0] + [1] * 6
    assert "`ci.yml` does not exist" in heard[1]
    assert [ESCALATION in request.partition(ERROR)[2] for request in heard[3:6]] == [0, 0, 1]
    assert [DENIAL in request for request in heard] == [False] * 6 + [True]
    before = calls(project)
    builds = [(call["status"], "task_id" in call) for call in before if call["args"].get("command") == BUILD]
    assert builds == [("error", False), *[("error", True)] * 3, ("cancelled", True)]
    assert len({call["task_id"] for call in before if "task_id" in call}) == 1
    import_past_sessions(client)
    assert calls(project) == before
