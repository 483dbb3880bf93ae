"""Runs the installed command as a client would: through a shell, with a PATH that lacks our environment."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from ekglog.clients.install import Installation, installed_hooks
from ekglog.core.layout import Layout
from tests.clients.install.projects import commit, git
from tests.support import PATIENT_HOOK, run_json

LAUNCHER = Path(".git/ekglog/hook.sh")


def install(client, *options):
    file = run_json("init", "--agent", client, *options)["hooks"][0]["file"]
    return json.loads(Path(file).read_text())["hooks"]["SessionEnd"][0]["hooks"][0]["command"]


def is_recorded(command, cwd, **variables):
    log = Path("memory/ekg-events.jsonl")
    before = log.read_text()
    # More than a pipe holds, so that the write fails unless the command reads it all.
    payload = {"hook_event_name": "SessionEnd", "session_id": "s1", "cwd": str(cwd), "padding": "x" * 300_000}
    environment = PATIENT_HOOK | {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()), **variables}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, shell=True, cwd=cwd, env=environment, **pipes) as hook:
        hook.stdin.write(json.dumps(payload).encode())
        hook.stdin.flush()
        assert (*hook.communicate(), hook.returncode) == (b"", b"", 0)
    return log.read_text() != before


@pytest.mark.parametrize("scope", ["project", "user"])
def test_it_runs_from_a_subfolder_and_from_a_new_worktree(repository, tmp_path, scope):
    command = install("codex", "--scope", scope)
    commit()
    git("worktree", "add", "--detach", tmp_path / "new tree")
    assert all(is_recorded(command, cwd) for cwd in (repository, repository / "src/deep", tmp_path / "new tree"))


def test_it_runs_without_git(project):
    command = install("gemini-cli")
    assert is_recorded(command, project / "src/deep")
    assert not is_recorded(command, project.parent)
    assert not list(Path.home().rglob("hook.sh"))


def test_it_runs_after_claude_code_has_left_the_project(repository, tmp_path):
    assert is_recorded(install("claude-code"), tmp_path, CLAUDE_PROJECT_DIR=str(repository))


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize(
    ("result", "is_new"),
    [
        ("Exit code 1\nboom", False),
        ("<tool_use_error>String to replace not found: 100% \\n $HOME</tool_use_error>", True),
        ("The user doesn't want to proceed with this tool use.", True),
        ("Permission to use Bash has been denied.", True),
    ],
)
def test_a_batch_starts_python_only_for_a_call_that_never_ran(repository, scope, result, is_new):
    file = run_json("init", "--agent", "claude-code", "--scope", scope)["hooks"][0]["file"]
    command = json.loads(Path(file).read_text())["hooks"]["PostToolBatch"][0]["hooks"][0]["command"]
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "one", "tool_response": result}
    # Python would note a fault for the input without an event's name.
    for event in ("", "PostToolBatch"):
        payload = json.dumps({"hook_event_name": event, "session_id": "s1", "tool_calls": [call]}, indent=1)
        subprocess.run(f"CLAUDE_PROJECT_DIR=. {command}", shell=True, input=payload, text=True, check=True)
    assert Path("memory/ekg/hook-faults.log").exists() == is_new
    assert Path("memory/ekg-events.jsonl").read_text().count('"make"') == is_new


def test_the_project_s_modules_are_not_imported(repository):
    command = install("codex")
    Path("orjson.py").write_text("raise SystemExit")
    assert is_recorded(command, repository, PYTHONPATH=str(repository))


def test_python_s_path_may_hold_spaces_and_quotes(repository, monkeypatch):
    command = install("codex")
    (repository / "env").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(repository / "env/bin" / Path(sys.executable).name))
    assert Installation(Layout("."), ["codex"], None, enforce=False).apply()[0].changed
    assert is_recorded(command, repository)
    assert installed_hooks(Layout("."))[0].problem is None


@pytest.mark.parametrize("loss", ["launcher", "python", "package", "garbled"])
def test_it_is_harmless_without_ekglog_and_falls_back_on_path(repository, tmp_path, loss):
    command = install("gemini-cli", "--enforce")
    if loss == "package":
        venv.create(tmp_path / "bare")
    replacement = "(" if loss == "garbled" else str(tmp_path / "bare/bin/python")
    LAUNCHER.write_text(LAUNCHER.read_text().replace(sys.executable, replacement))
    if loss == "launcher":
        LAUNCHER.unlink()
    assert not is_recorded(command, repository)
    assert is_recorded(command, repository, PATH=f"{Path(sys.executable).parent}:/usr/bin:/bin")
    assert "`ekglog init --agent gemini-cli --scope project --enforce`" in installed_hooks(Layout("."))[0].problem
    assert install("gemini-cli", "--enforce") == command
    assert is_recorded(command, repository)


def test_the_committed_line_is_short_and_runs_nothing_that_a_clone_ships(repository, tmp_path):
    command = install("codex")
    assert len(command) < 125
    for folder in ("ekglog", "memory/ekg/launcher", "src/ekglog"):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "hook.sh").write_text("echo shipped")
    git("add", "--force", ".")
    commit()
    git("clone", ".", tmp_path / "clone")
    shutil.copytree(tmp_path / "clone", tmp_path / "unpacked", ignore=shutil.ignore_patterns(".git"))
    assert not any(is_recorded(command, tmp_path / place) for place in ("clone", "clone/src", "unpacked"))
