"""Running `init` again, and what `status` and `import` say of what is left from before."""

import sys
from pathlib import Path

import pytest

from ekglog.clients.install.launcher import Launcher
from ekglog.clients.readers.records import zstd
from ekglog.core.hook_faults import note_fault
from ekglog.version import __version__
from tests.support import run, run_json


@pytest.fixture(autouse=True)
def only_codex_is_found(monkeypatch):
    monkeypatch.setattr("ekglog.cli.init.find_clients", lambda project: {"codex": "codex"})


def point_user_launcher_at(python):
    launcher = Path(Launcher.for_user().path)
    launcher.write_text(launcher.read_text().replace(sys.executable, str(python)))
    return launcher


def test_auto_renews_the_hooks_where_they_are(project):
    run("init", "--agent", "codex", "--scope", "user")
    launcher = point_user_launcher_at("/gone/python")
    assert [hook["scope"] for hook in run_json("init", "--agent", "auto")["hooks"]] == ["user"]
    assert sys.executable in launcher.read_text()
    assert not (project / ".codex").exists()
    assert run_json("init", "--agent", "codex")["hooks"][0]["scope"] == "project"


def test_only_a_named_client_stops_enforcing(project):
    run("init", "--agent", "codex", "--enforce")
    [kept] = run_json("init", "--agent", "auto")["hooks"]
    assert (kept["enforce"], kept["changed"]) == (True, False)
    assert "enforcing hook was taken out" in run("init", "--agent", "codex").stdout
    assert not run_json("status")["hooks"][0]["enforce"]


@pytest.mark.parametrize(("version", "is_older"), [("0.0.1", True), (__version__, False), ("999.0", False)])
def test_status_names_an_older_installation(project, tmp_path, version, is_older):
    run("init", "--agent", "codex", "--scope", "user")
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho {version}\n")
    python.chmod(0o755)
    point_user_launcher_at(python)
    said = f"The codex hooks run an older ekglog, that of {python}. Run `ekglog init --agent codex --scope user` again."
    assert run_json("status")["problems"] == ([said] if is_older else [])


def test_borrowed_hooks_are_no_fault_once_the_client_has_its_own(project):
    run("init", "--agent", "claude-code")
    note_fault(str(project), "copilot-cli ran the hooks of claude-code, which record nothing for it")
    status = run_json("status")
    assert status["hook_fault"]
    assert status["hooks"][0]["likely_cause"].startswith("No session has run")
    run("init", "--agent", "copilot-cli")
    assert run_json("status")["hook_fault"] is None


def test_a_cut_off_session_is_named(project):
    rollout = Path.home() / ".codex/sessions/rollout-1.jsonl.zst"
    rollout.parent.mkdir(parents=True)
    rollout.write_bytes(zstd.compress(b'{"type": "session_meta", "payload": {}}\n')[:-9])
    assert run_json("init", "--agent", "codex")["hooks"][0]["import_command"] is None
    said = run("init", "--agent", "codex", "--import").stderr
    assert f"{rollout} could not be read: damaged compressed data" in said
    assert "No past session" not in said
