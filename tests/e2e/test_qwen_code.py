"""What differs in Qwen Code: its subagents, background commands and reused ids. Also settings with comments."""

from pathlib import Path

import pytest

from tests.e2e import test_clients
from tests.e2e.clients import Gemini
from tests.e2e.mock_model import MockModel
from tests.e2e.qwen_code import QwenCode
from tests.e2e.test_clients import BUILD, ERROR, calls, import_past_sessions
from tests.support import run

project = test_clients.project


@pytest.mark.parametrize("client", [QwenCode], indirect=True)
def test_background_subagent_invalid_and_reused_calls_all_count_once(client, project):
    run("init", "--agent", client.name)
    started = ("run_shell_command", {"command": BUILD, "is_background": True})
    reused = [(*client.shell(f"{BUILD} {word}"), "call_0") for word in ("one", "two", "helper")]
    script = [started, *reused[:2], ("edit", {}), *client.delegate("Look around."), reused[2], None]
    with MockModel(script) as model:
        arguments, variables = client.prepare(model.url, project)
        client.run(*arguments, cwd=project, **variables)
    before = calls(project)
    builds = [call for call in before if call.get("args", {}).get("command") == BUILD]
    assert [(call["status"], call.get("exit_code")) for call in builds] == [("suppressed", None), ("error", 1)]
    assert ERROR in builds[1]["log"]
    others = [(call["status"], "task_id" in call, "batch" in call) for call in before if call not in builds]
    assert others == [*[("error", False, True)] * 3, ("error", True, True), ("success", False, True)]
    import_past_sessions(client)
    assert calls(project) == before


@pytest.mark.parametrize(("client", "folder"), [(Gemini, ".gemini"), (QwenCode, ".qwen")], indirect=["client"])
def test_the_client_runs_hooks_from_settings_with_comments(client, folder, project):
    Path(folder).mkdir()
    Path(folder, "settings.json").write_bytes(b'/* top */ {\r\n  "hooks": { // none yet\r\n  }\r\n}\r\n')
    run("init", "--agent", client.name)
    client.session(project, [client.shell(BUILD)])
    assert [call["status"] for call in calls(project)] == ["error"]
