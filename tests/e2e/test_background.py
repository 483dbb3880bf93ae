"""Commands that outlive their call in Codex, and what OpenCode and pi offer in place of them."""

import json
import re
from itertools import repeat

import pytest

from tests.e2e import test_clients
from tests.e2e.clients import PROMPT, Codex, CodexCodeMode
from tests.e2e.mock_model import MockModel
from tests.e2e.opencode import OpenCode
from tests.e2e.pi import Pi
from tests.e2e.test_clients import BUILD, ERROR, calls, import_past_sessions
from tests.support import run

project = test_clients.project
# The command cannot end before the script lets it, however slow the machine is.
HELD_BUILD = f"echo started; until [ -e go ]; do sleep 0.1; done; sleep 1; {BUILD}"
WAIT_FOR_BUILD = "until [ -e runs ]; do sleep 0.1; done; sleep 1"


def codex_call(client, tool, **arguments):
    return client.script(tool, arguments) if isinstance(client, CodexCodeMode) else (tool, arguments)


def poll(client, **arguments):
    """Waits for the command that was last left running."""

    def call(request):
        process = re.findall(r'(?:running with session ID |session_id\\":)(\d+)', request)[-1]
        return codex_call(client, "write_stdin", session_id=int(process), yield_time_ms=20_000, **arguments)

    return call


def commands(project):
    """Leaves out Codex's polls, which only an import records."""
    return [call for call in calls(project) if call["tool"] != "write_stdin"]


@pytest.mark.parametrize("polled", ["at_once", "late", "never"])
@pytest.mark.parametrize("client", [Codex, CodexCodeMode], indirect=True)
def test_a_command_that_fails_after_it_yields_counts_once(client, project, polled):
    run("init", "--agent", client.name)
    started = codex_call(client, "exec_command", cmd=HELD_BUILD, yield_time_ms=250)
    wait = client.shell(WAIT_FOR_BUILD)
    then = {"at_once": [poll(client)], "late": [wait, poll(client)], "never": [wait]}[polled]
    requests = client.session(project, [started, client.shell("touch go"), *then, client.shell("echo fine")])
    assert ERROR not in requests[2] and (ERROR in requests[-1]) == (polled != "never")

    before = commands(project)
    (build,) = [call for call in before if call["args"]["command"] == HELD_BUILD]
    assert (build["status"], build.get("exit_code")) == ("error", 1) and ERROR in build["log"]
    assert (project / "memory/ekg-events.jsonl").read_text().count(f'"id":"{build["id"]}"') == 1
    import_past_sessions(client)
    assert commands(project) == before
    assert [call for call in calls(project) if call["status"] != "success"] == [build]


@pytest.mark.parametrize("client", [Codex, CodexCodeMode], indirect=True)
def test_a_server_that_is_interrupted_or_left_running_has_not_failed(client, project):
    run("init", "--agent", client.name)
    left, stopped = (
        codex_call(client, "exec_command", cmd=f"sleep {n}", tty=True, yield_time_ms=250) for n in (98, 99)
    )
    client.session(project, [left, stopped, poll(client, chars="\x03"), *[client.shell("echo fine")] * 2])
    import_past_sessions(client)
    ended = {call["args"]["command"]: call["status"] for call in commands(project)}
    # The client may quit before it has written how the first one ended.
    assert ended.pop("sleep 98", "cancelled") == "cancelled"
    assert ended == {"sleep 99": "cancelled", "echo fine": "success"}


OPENCODE_TOOLS = {"bash", "edit", "glob", "grep", "read", "skill", "task", "todowrite", "webfetch", "write"}
OPENCODE_PARAMETERS = {
    "bash": {"command", "timeout", "workdir"},
    "task": {"command", "description", "prompt", "subagent_type", "task_id"},
}


@pytest.mark.parametrize(
    ("client", "names", "parameters"),
    [
        pytest.param(OpenCode, OPENCODE_TOOLS, OPENCODE_PARAMETERS, id="OpenCode"),
        pytest.param(Pi, {"bash", "edit", "read", "write"}, {"bash": {"command", "timeout"}}, id="Pi"),
    ],
    indirect=["client"],
)
def test_no_tool_offers_the_background(client, project, names, parameters):
    """If a new version fails this, see whether it has gained background commands or subagents."""
    (request,) = client.session(project, [])
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in json.loads(request)["tools"]}
    assert set(tools) == names
    assert {name: set(tools[name]["properties"]) for name in parameters} == parameters


@pytest.mark.parametrize("client", [OpenCode], indirect=True)
def test_a_failure_of_an_experimental_background_subagent_counts_once(client, project):
    run("init", "--agent", client.name)
    ((tool, task),) = client.delegate("Look around.")
    main = iter([(tool, task | {"background": True}), client.shell(f"{WAIT_FOR_BUILD}; sleep 2"), client.shell("true")])
    subagent = iter([client.shell(BUILD)])
    with MockModel(repeat(lambda request: next(main if PROMPT in request else subagent, None))) as model:
        arguments, variables = client.prepare(model.url, project)
        client.run(*arguments, cwd=project, OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS="true", **variables)
    assert "Background task completed" in model.requests[-1]

    before = calls(project)
    unfinished = {(call["tool"], call["status"], "task_id" in call) for call in before if call["status"] != "success"}
    assert unfinished == {("task", "suppressed", False), ("bash", "error", True)} and len(before) == 4
    assert (project / "memory/ekg-events.jsonl").read_text().count('"kind":"prompt"') == 1
    import_past_sessions(client)
    assert calls(project) == before
