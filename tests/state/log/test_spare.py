"""The history survives `git clean`, and what was erased does not."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.state.log.lasting import lasting_files
from tests.support import error, eventually, held_in, line, log_of, run, run_json, shell, write

SECRET = "marmalade-otter"


def git(*arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(params=["linked", "copied"])
def ws(request):
    """A workspace in a repository whose git folder is beside it, or on another file system."""
    if request.param == "linked":
        git("init")
    else:
        if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == os.stat(".").st_dev:
            pytest.skip("there is no second file system")
        elsewhere = tempfile.mkdtemp(dir="/dev/shm")
        request.addfinalizer(lambda: shutil.rmtree(elsewhere))
        git("init", f"--separate-git-dir={elsewhere}")
    run("init")
    workspace = Workspace(Path.cwd())
    yield workspace
    workspace.close()


def record(ws, *logs):
    for log in logs:
        ws.record(task_id="t1", status="error", log=log)


def contents(ws):
    return {name: Path("memory", name).read_bytes() for name in lasting_files(ws.layout.memory)}


def holders(text):
    """Return the files of the workspace and of git's folder that hold the text."""
    files = [path for top in (".", git("rev-parse", "--git-dir").strip()) for path in Path(top).rglob("*")]
    return [path for path in files if path.is_file() and text.encode() in held_in(path)]


def fill(ws):
    """Make a compressed part, a live log, a template and an incident, each with the secret."""
    write(ws, shell(0, f"echo {SECRET}"), shell(1, "make"), shell(2, "make test"))
    ws.rotate()
    Path("ekglog.toml").write_text("compress_parts = true\n")
    ws.sync()
    ws.template.create("s1", name="build")
    record(ws, *[f"cannot open {SECRET}"] * 3)
    ws.sync()


@pytest.mark.parametrize("flags", ["-fdx", "-fdX", "-ffdx"])
def test_every_lasting_file_comes_back(ws, flags):
    fill(ws)
    record(ws, "a passing remark")
    ws.forget(text="passing remark")
    before = contents(ws)
    assert {"ekg/templates/build.json", "ekg-forgotten/tombstones.json"} < before.keys()
    assert {".gz", ".md"} < {Path(name).suffix for name in before}
    git("clean", flags)
    assert not log_of(ws).exists()
    assert Workspace().layout.root == ws.layout.root
    assert contents(ws) == before
    assert run_json("status")["events"] == 7
    assert "memory" not in git("status", "--porcelain")


def test_a_workspace_that_is_open_carries_on(ws):
    for round_ in range(1, 4):
        record(ws, "one", "two")
        git("clean", "-fdx")
        assert ws.status().events == 2 * round_


def test_a_log_that_a_plain_writer_began_meanwhile_is_joined_to_the_old_one(ws):
    record(ws, "one", "two")
    git("clean", "-fdx")
    write(ws, error(0))
    assert run_json("status")["events"] == 3
    assert log_of(ws).stat().st_mode & 0o777 == 0o600
    git("clean", "-fdx")
    assert run_json("status")["events"] == 3


def test_a_backup_that_was_put_back_is_not_counted_twice(ws):
    record(ws, "one", "two")
    backup = log_of(ws).read_bytes()
    git("clean", "-fdx")
    write(ws, backup, error(0))
    assert run_json("status")["events"] == 3


def test_writers_that_all_find_the_workspace_swept_lose_nothing(ws):
    record(ws, "one")
    git("clean", "-fdx")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: record(Workspace(ws.layout.root), f"fault {number}"), range(6)))
    git("clean", "-fdx")
    assert ws.status().events == 7


def test_a_worktree_finds_the_swept_workspace_of_its_main_checkout(tmp_path):
    git("init")
    run("init")
    record(Workspace(), "one")
    git("commit", "--allow-empty", "-m", "x")
    git("worktree", "add", str(tmp_path / "other"))
    git("clean", "-fdx")
    assert run_json("status", cwd=tmp_path / "other")["events"] == 1


@pytest.mark.parametrize("swept", [False, True])
def test_forgetting_reaches_the_spares(ws, swept):
    fill(ws)
    if swept:
        git("clean", "-fdx")
    ws.forget(text=SECRET)
    assert holders(SECRET) == []
    git("clean", "-fdx")
    assert ws.status().events == 6
    assert holders(SECRET) == []


def test_a_spare_does_not_keep_the_log_from_shrinking(ws):
    write(ws, line(0, session="gone", status="success"), line(1, session="stays", status="success"))
    ws.sync()
    ws.forget(session="gone")
    assert len(log_of(ws).read_bytes().splitlines()) == 1


def test_a_file_that_was_deleted_on_its_own_stays_deleted(ws):
    fill(ws)
    ws.template.delete("build")
    next(Path("memory").glob("*.gz")).unlink()
    ws.status()
    git("clean", "-fdx")
    assert ws.status().events == 3
    assert not Path("memory/ekg/templates/build.json").exists()


@pytest.mark.parametrize("swept", [False, True])
def test_purging_leaves_no_spare(ws, swept):
    write(ws, error(0, SECRET))
    ws.sync()
    ws.close()
    if swept:
        git("clean", "-fdx")
    run("init", "--purge", "--yes")
    assert holders(SECRET) == []
    assert not Workspace().exists() and not Path("memory").exists()


def test_untracked_settings_and_lessons_come_back_as_they_last_were(ws):
    Path("ekglog.toml").write_text("record_prompts = false\n")
    for text in ("Build before you test.", "Lint before you push."):
        run("lessons", "add", text)
        before = {path: path.read_bytes() for path in Path().glob("*.toml")}
        git("clean", "-fdx")
        assert not any(map(Path.exists, before))
        assert text in run("brief").stdout
        assert len(before) == 2 and {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("name", ["ekglog.toml", "ekglog-lessons.toml"])
@pytest.mark.parametrize("how", ["deleted", "tracked", "removed with git"])
def test_settings_and_lessons_that_were_deleted_stay_deleted(ws, name, how):
    Path(name).write_text("# mine\n")
    run("status")
    if how != "deleted":
        git("add", name)
    if how == "removed with git":
        run("status")
        git("rm", "-f", name)
    else:
        Path(name).unlink()
    if how == "deleted":
        run("status")
    git("clean", "-fdx")
    run("status")
    assert log_of(ws).exists() and not Path(name).exists()


def test_the_first_hook_after_a_sweep_obeys_the_swept_settings(ws):
    Path("ekglog.toml").write_text("record_prompts = false\n")
    run("status")
    git("clean", "-fdx")
    payload = {"session_id": "s", "cwd": ws.layout.root, "hook_event_name": "UserPromptSubmit", "prompt": SECRET}
    hook = Path(sys.executable).with_name("ekglog-hook")
    subprocess.run([hook, "claude-code"], input=json.dumps(payload), text=True, check=True)
    assert Path("ekglog.toml").exists() and holders(SECRET) == []


def test_purging_takes_the_last_brief_and_the_held_rules(ws):
    run("lessons", "add", "Never force.", "--when", "git push --force", "--deny")
    for name in ("last-brief.json", "waiting-spans.jsonl"):
        Path(ws.layout.own(name)).write_text("")
    assert Path("memory/ekg/held-rules.json").exists()
    ws.close()
    run("init", "--purge", "--yes")
    assert not Path("memory").exists() and Path("ekglog-lessons.toml").exists()


def test_a_rule_outlasts_a_broken_file_and_a_sweep(ws):
    run("lessons", "add", "Never force.", "--when", "git push --force", "--deny")
    run("status")
    Path("ekglog-lessons.toml").write_text("<<<<<<< HEAD\n")
    git("clean", "-fdx")
    run("check", "git push --force", code=3)


def test_purging_ends_the_agreement_to_keep_days(ws):
    Path("ekglog.toml").write_text("keep_days = 30\n")
    ws.forget(keep_days=30)
    ws.close()
    run("init", "--purge", "--yes")
    run("init")
    write(ws, error(log=SECRET, time=1e9))
    run("sync")
    assert SECRET in log_of(ws).read_text()


def test_a_log_that_git_tracks_has_no_spare(ws):
    record(ws, "one")
    git("add", "-f", str(log_of(ws)))
    ws.status()
    assert "ekg-events.jsonl" not in lasting_files(ws.layout.spare())


def test_a_running_daemon_does_not_take_a_sweep_for_deletions(ws):
    record(ws, "one", "two")
    run("daemon", "start")
    try:
        for _ in range(3):
            subprocess.run(["git", "clean", "-fdx"], capture_output=True)
            eventually(lambda: os.path.exists(ws.layout.advice_json))
            assert ws.status().events == 2
    finally:
        run("daemon", "stop")
