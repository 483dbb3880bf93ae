"""The whole loop, through the real clients. Each test is a story, because a session takes seconds to start."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog.core.events import DENIAL
from tests.clients.install.projects import commit, git
from tests.e2e.clients import ClaudeCode, Codex, CodexCodeMode, Gemini
from tests.e2e.copilot_cli import CopilotCli
from tests.e2e.mock_model import MockModel
from tests.e2e.opencode import OpenCode
from tests.e2e.pi import Pi
from tests.e2e.qwen_code import QwenCode
from tests.support import file_call, run, run_json

BUILD = "sh build.sh"
ERROR = "libfrob.so"
ESCALATION = "ekglog: "
BRIEF = "record of earlier sessions"


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "checkouts" / "my app"
    (folder / "src").mkdir(parents=True)
    (folder / "src/main.c").touch()
    (folder / "notes.txt").write_text("hello\n")
    (folder / ".gitignore").write_text("runs\n")
    (folder / "build.sh").write_text(f"echo >> runs\necho 'error: cannot load {ERROR}: not found' >&2\nexit 1\n")
    monkeypatch.chdir(folder)
    git("init")
    commit()
    return folder


def calls(project):
    """The log's tool calls. Of events with the same id, only the first counts."""
    unique = {}
    for line in (project / "memory/ekg-events.jsonl").read_text().splitlines():
        if "tool" in (event := json.loads(line)):
            unique.setdefault(event.get("id", len(unique)), event)
    return list(unique.values())


def import_past_sessions(client):
    """With the very command that `init` offers."""
    command = run_json("init", "--agent", client.name)["hooks"][0]["import_command"]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(f"{command} --json", shell=True, env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["duplicates"] >= 3


def test_escalation_then_a_lesson_in_a_new_worktree(client, project):
    run("init", "--agent", client.name)
    commit()
    build, edit = client.shell(BUILD), client.failing_edit(project / "notes.txt")

    requests = client.session(project, [build, build, build, *edit, client.shell("echo fine")])
    assert [request.count(ESCALATION) for request in requests[:4]] == [0, 0, 0, 1]
    recorded = calls(project)
    assert ERROR in requests[3].partition(ESCALATION)[2][:600]
    assert [call.get("exit_code") for call in recorded[:3]] == [1, 1, 1]
    assert [call["status"] for call in recorded if call["tool"] == client.edit_tool] == ["error"]
    assert len(recorded) == 4 + len(edit)

    client.session(project, [build])
    worktree = project.with_name("new tree")
    git("worktree", "add", "--detach", worktree)
    first, *_ = client.session(worktree, [client.shell("cd src"), client.shell("echo later")])
    (lesson,) = run_json("lessons")["lessons"]
    assert BRIEF in first and ERROR in lesson["message"]
    assert lesson["message"] in first
    assert calls(project)[-1]["args"]["command"] == "echo later"
    assert not (worktree / "memory").exists()

    before = calls(project)
    import_past_sessions(client)
    assert calls(project) == before
    assert run_json("status")["hook_fault"] is None


def teach(project):
    with (project / "memory/ekg-events.jsonl").open("ab") as log:
        log.writelines(file_call(None, "Read", "ci.yml", "File does not exist.", session) for session in "ab")
    run("sync")


@pytest.mark.parametrize("client", [ClaudeCode, CodexCodeMode, CopilotCli, OpenCode], indirect=True)
def test_a_subagent_hears_the_brief(client, project):
    run("init", "--agent", client.name)
    teach(project)
    first, *_ = client.subagent_requests(project)
    assert first.count(BRIEF) == 1 and "`ci.yml` does not exist" in first


@pytest.mark.parametrize("client", [ClaudeCode, Codex, Gemini, CopilotCli, OpenCode, Pi, QwenCode], indirect=True)
def test_the_model_has_the_brief_once_with_two_scopes_and_after_a_resume_or_a_fork(client, project):
    run("init", "--agent", client.name)
    run("init", "--agent", client.name, "--scope", "user")
    teach(project)
    requests = client.session(project, []) + client.session(project, [], client.resume)
    if hasattr(client, "fork"):
        last = json.loads((project / "memory/ekg-events.jsonl").read_text().splitlines()[-1])
        requests += client.session(project, [], client.fork(last["session"]))
    assert [request.count(BRIEF) for request in requests] == [1] * len(requests)


def test_enforcing_denies_the_fourth_call(client, project):
    run("init", "--agent", client.name, "--scope", "local", "--enforce")
    requests = client.session(project, [client.shell(BUILD)] * 4)
    assert [DENIAL in request for request in requests] == [False] * 4 + [True]
    assert (project / "runs").read_text() == "\n" * 3
    assert git("status", "--porcelain", "--", ":!memory") == ""

    before = [call for call in calls(project) if call["status"] != "cancelled"]
    import_past_sessions(client)
    assert [call for call in calls(project) if call["status"] != "cancelled"] == before
    assert len(before) == 3 and len(calls(project)) <= 4


def test_user_scope_records_and_is_harmless_once_ekglog_is_gone(client, project):
    run("init", "--agent", client.name, "--scope", "user")
    client.session(project, [client.shell(BUILD)])
    assert [call["status"] for call in calls(project)] == ["error"]

    launcher = client.home / ".local/share/ekglog/hook.sh"
    launcher.write_text(launcher.read_text().replace(sys.executable, str(project / "gone/python")))
    _, after = client.session(project, [client.shell(BUILD)])
    assert ERROR in after and "ekglog-hook" not in after
    assert len(calls(project)) == 1


@pytest.mark.parametrize("client", [ClaudeCode], indirect=True)
def test_a_background_failure_is_recorded_when_it_is_told(client, project):
    run("init", "--agent", client.name)
    started = ("Bash", {"command": BUILD, "run_in_background": True})
    client.session(project, [started, client.shell("sleep 1; sleep 1"), client.shell("echo fine")])
    before = calls(project)
    builds = [call for call in before if call["args"]["command"] == BUILD]
    assert [(call["status"], call.get("exit_code")) for call in builds] == [("suppressed", None), ("error", 1)]
    assert ERROR in builds[1]["log"]
    assert "task-notification" not in (project / "memory/ekg-events.jsonl").read_text()
    import_past_sessions(client)
    assert calls(project) == before


@pytest.mark.parametrize("client", [ClaudeCode, Codex, CopilotCli, OpenCode, Pi], indirect=True)
def test_calls_that_share_an_id_all_count_once(client, project):
    run("init", "--agent", client.name)
    # Only the transcript tells such calls apart, and it is written ten times a second. The mock is faster than that.
    (project / "slow.sh").write_text(f"sleep 0.4\n{BUILD}\n")
    client.session(project, [(*client.shell("sh slow.sh"), "call_0")] * 4)
    before = calls(project)
    assert [call["status"] for call in before] == ["error"] * 4
    import_past_sessions(client)
    assert calls(project) == before


@pytest.mark.parametrize("client", [Codex, CodexCodeMode], indirect=True)
def test_the_printed_output_of_a_recorded_run_adds_nothing(client, project, tmp_path):
    run("init", "--agent", client.name)
    patch = "*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch\n"
    edit = client.script("apply_patch", patch) if isinstance(client, CodexCodeMode) else ("apply_patch", patch)
    with MockModel([*[client.shell(BUILD)] * 2, client.shell("echo \"it's\" '$1'\necho `pwd`"), edit]) as model:
        arguments, variables = client.prepare(model.url, project)
        (output := tmp_path / "run.jsonl").write_text(client.run(*arguments, cwd=project, **variables))
    totals = run_json("import", str(output))
    assert (totals["imported"], totals["duplicates"]) == (0, 5)


def test_a_teammates_clone_hears_a_shared_lesson_and_obeys_a_rule(client, project, monkeypatch):
    run("init", "--agent", client.name, "--enforce")
    teach(project)
    run("lessons", "share")
    run("lessons", "add", "Use the build server.", "--when", BUILD, "--deny")
    commit()
    git("clone", project, clone := project.with_name("their clone"))
    monkeypatch.chdir(clone)
    assert not (clone / "memory/ekg-events.jsonl").exists()
    # The teammate has installed ekglog, and has run nothing in the clone.
    tools = Path(client.environment["PATH"].partition(":")[0])
    (tools / "ekglog-hook").symlink_to(Path(sys.executable).with_name("ekglog-hook"))

    first, denied, _ = client.session(clone, [client.shell(f"true && {BUILD}"), client.shell(f"echo '{BUILD}' > said")])
    assert "`ci.yml` does not exist" in first and "repository" in first
    assert DENIAL in denied and not (clone / "runs").exists()
    assert (clone / "said").exists()
