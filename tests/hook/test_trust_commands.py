"""Every way in refuses a history that came from elsewhere, and none asks a step of the user's own."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
from ekglog.core.trust import find_trusted_workspace
from ekglog.integrations.mcp import _Tools
from ekglog.integrations.runs.options import Setup
from tests.clients.install.projects import commit, git
from tests.hook.test_trust import LOG, files, here, track  # noqa: F401
from tests.support import error, run, run_json, shell

HISTORY = error() + b"".join(
    shell(1_700_000_000 + 100 * number + step, command, log, session=f"s{number}")
    for number in range(3)
    for step, (command, log) in enumerate([("python x.py", "bash: python: command not found"), ("python3 x.py", None)])
)


def write_history(name=LOG):
    os.makedirs("memory", exist_ok=True)
    Path(name).write_bytes(gzip.compress(HISTORY) if name.endswith(".gz") else HISTORY)


def assert_refused_until_accepted(cause):
    before = files()
    for command in ("brief", "advise", "sync", "record --status success"):
        assert cause in run(*command.split(), code=1).stderr
    ran = run("run", "echo", "hello")
    assert ran.stdout == "hello\n" and cause in ran.stderr
    for way_in in (Workspace, _Tools(None).advise, Setup({}).layout):
        with pytest.raises(EkglogError, match=cause):
            way_in()
    assert files() == before and find_trusted_workspace(".") is None
    run("init")
    assert "python3" in Workspace().brief().text


def assert_answers_but_briefs_only_once_accepted():
    advised = run("advise", "--task", "t1")
    assert "disk full" in advised.stdout and advised.stderr == ""
    run("sync")
    printed = run("brief")
    assert "python3" not in printed.stdout and "ekglog init" in printed.stderr
    assert find_trusted_workspace(".") is None
    run("init")
    assert "python3" in run("brief").stdout and find_trusted_workspace(".")


@pytest.mark.parametrize("name", [LOG, f"{LOG}.1", f"{LOG}-20240101T000000Z.gz"])
def test_a_cloned_history_is_refused(name, tmp_path, monkeypatch):
    git("init")
    write_history(name)
    commit()
    git("clone", ".", str(tmp_path / "clone"))
    monkeypatch.chdir(tmp_path / "clone")
    assert_refused_until_accepted("git tracks")


def test_an_unpacked_history_is_refused(tmp_path, monkeypatch):
    write_history()
    run("init")
    archive = shutil.make_archive(str(tmp_path / "download"), "tar")
    shutil.unpack_archive(archive, tmp_path / "unpacked")
    monkeypatch.chdir(tmp_path / "unpacked")
    os.utime(LOG, (1_710_000_000,) * 2)
    assert_refused_until_accepted("archive")


def test_a_copied_store_vouches_for_nothing(tmp_path, monkeypatch):
    write_history()
    run("init")
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "copy"))
    assert_answers_but_briefs_only_once_accepted()


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_log_that_a_program_wrote_needs_no_step_for_advice(is_committed):
    write_history()
    if is_committed:
        git("init")
        commit()
    assert_answers_but_briefs_only_once_accepted()


def test_a_workspace_that_was_used_in_place_needs_no_record(tmp_path, monkeypatch):
    write_history()
    run("sync", "--workspace", ".")
    os.mkdir(tmp_path / "moved")
    os.rename("memory", tmp_path / "moved/memory")
    monkeypatch.chdir(tmp_path / "moved")
    assert "python3" in run_json("brief")["text"]


def test_a_workspace_that_ekglog_began_needs_no_step():
    Workspace(".").record(status="success")
    assert find_trusted_workspace(".")


@pytest.mark.usefixtures("here")
def test_a_running_server_writes_through_no_link_that_comes_later(tmp_path):
    tools = _Tools(None)
    assert tools.record("success")["recorded"] == 1
    (mine := tmp_path / "notes").write_text("mine")
    track(LOG, mine)
    with pytest.raises(EkglogError, match="a link to"):
        tools.record("success")
    assert mine.read_text() == "mine" and "No daemon" in run("daemon", "stop").stdout
