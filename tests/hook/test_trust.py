"""The hook leaves alone what a repository shipped or another user planted, and goes on working everywhere else."""

import os
import shutil
from pathlib import Path

import pytest

from ekglog.core.layout import Layout
from ekglog.core.trust import accept, find_trusted_workspace, objection
from ekglog.workspace.upkeep.scaffold import make_workspace
from tests.clients.install.projects import commit, git
from tests.hook.test_hook import call, fire, pipe
from tests.support import run, run_json

LOG = "memory/ekg-events.jsonl"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")


@pytest.fixture
def here():
    git("init")
    make_workspace(layout := Layout("."))
    commit()
    return layout


def track(name, link=None):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if link:
        path.unlink(missing_ok=True)
        path.symlink_to(link)
    else:
        path.touch()
    git("add", "--force", name)


def files(folder="memory"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def give_away(*paths):
    for path in paths:
        os.lchown(path, 4321, 4321)


@pytest.mark.parametrize(
    ("name", "link"),
    [
        (LOG, None),
        (f"{LOG}.2.gz", None),
        ("memory/ekg/state.db", None),
        ("memory/ekg-forgotten/tombstones.json", None),
        ("memory/ekg/knowledge.json", None),
        ("memory/ekg/templates/deploy.json", None),
        ("memory/ekg/state.lock", "../../../elsewhere"),
        ("memory/ekg/hook-faults.log", "../../../elsewhere"),
        ("memory/2031-02-03.md", "../../elsewhere.md"),
        ("MEMORY.md", ".git/config"),
    ],
)
@pytest.mark.parametrize("has_git", [True, False])
def test_a_file_that_git_comes_to_track_makes_the_workspace_foreign_until_accepted(
    here, monkeypatch, name, link, has_git
):
    assert find_trusted_workspace(".") == here.root
    track(name, link)
    if not has_git:
        monkeypatch.setenv("PATH", "/nonexistent")
    assert find_trusted_workspace(".") is None and name in objection(here, ".").reason
    assert accept(here) and find_trusted_workspace(".") == here.root


def test_memory_as_a_link_is_foreign_only_if_tracked(tmp_path):
    git("init")
    make_workspace(Layout(tmp_path))
    os.symlink(tmp_path / "memory", "memory")
    track("README.md")
    assert find_trusted_workspace(".") == os.getcwd()
    git("add", "memory")
    assert find_trusted_workspace(".") is None


def test_a_submodule_is_judged_by_its_own_index(here):
    git("-C", "memory", "init")
    git("-C", "memory", "commit", "--allow-empty", "--message", "Start")
    git("add", "--force", "memory")
    assert objection(here, ".") is None
    git("-C", "memory", "add", "--force", "ekg-events.jsonl")
    assert LOG in objection(here, ".").reason


def test_committed_notes_and_code_are_no_reason(here):
    for name in ("memory/2031-02-03.md", "memory/.gitignore", "memory/ekg_model.py", "docs/notes.md", f"fixture/{LOG}"):
        track(name)
    track("MEMORY.md", "docs/notes.md")
    assert find_trusted_workspace("fixture") == here.root


def test_acceptance_covers_more_parts_but_no_new_or_changed_link(here):
    track(LOG)
    accept(here)
    track(f"{LOG}.1")
    assert objection(here, ".") is None
    for target in ("../../one", "../../two"):
        track(LOG, target)
        assert target in objection(here, ".").reason
        accept(here)


def test_acceptance_moves_with_the_project_and_is_not_cloned(here, tmp_path):
    track(LOG)
    accept(here)
    commit()
    git("clone", ".", str(tmp_path / "clone"))
    shutil.copytree(".", tmp_path / "moved")
    assert [bool(find_trusted_workspace(str(tmp_path / name))) for name in ("clone", "moved")] == [False, True]


def test_a_worktree_that_ships_a_log_uses_the_main_checkouts(here, tmp_path, monkeypatch):
    git("worktree", "add", str(tmp_path / "branch"))
    monkeypatch.chdir(tmp_path / "branch")
    track(LOG)
    assert find_trusted_workspace(".") == here.root


def test_git_is_asked_once_for_an_index_and_runs_nothing_of_the_repository(here, tmp_path, monkeypatch):
    track("README.md")
    git("config", "core.fsmonitor", f"touch {tmp_path}/ran; false")
    (spy := tmp_path / "git").write_text(f'#!/bin/sh\necho >> {tmp_path}/asked\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert [objection(here, ".") for _ in range(3)] == [None] * 3
    assert (tmp_path / "asked").read_text() == "\n" and not (tmp_path / "ran").exists()


def test_the_hook_writes_nothing_and_brief_warns_until_it_is_named_or_initialised(here, monkeypatch):
    track(LOG)
    before = files()
    fire("UserPromptSubmit", prompt="private")
    pipe(b"not json", "claude-code")
    assert files() == before
    assert LOG in run("brief").stderr
    assert LOG not in run("brief", "-w", ".").stderr
    with monkeypatch.context() as named:
        named.setenv("EKGLOG_WORKSPACE", here.root)
        call("ls")
    assert LOG in run("init").stderr
    call("pwd")
    assert (run_json("status")["events"], run("status").stderr) == (2, "")


@needs_root
def test_a_workspace_of_another_user_counts_only_inside_the_project():
    make_workspace(layout := Layout("."))
    os.mkdir("project")
    give_away(layout.memory, layout.log)
    assert (find_trusted_workspace("project"), find_trusted_workspace(".")) == (None, layout.root)
    os.chmod(".", 0o1777)
    os.mkdir(".git")
    give_away(".git")
    assert (find_trusted_workspace("project"), find_trusted_workspace(".")) == (None, None)
    accept(layout)
    assert find_trusted_workspace("project") == layout.root and os.listdir(".git") == []


@needs_root
def test_a_checkout_that_a_group_shares_needs_no_step(here):
    track("src/main.py")
    give_away(".", ".git", here.memory, here.log)
    assert find_trusted_workspace("src") == here.root
    assert not os.path.exists(".git/ekglog-trust")


def test_recording_resumes_after_git_clean_until_the_hooks_are_removed():
    git("init")
    run("init", "--agent", "claude-code")
    commit()
    git("clean", "-fdx")
    call("ls")
    assert len(Path(LOG).read_text().splitlines()) == 1 and git("status", "--porcelain") == ""
    run("init", "--purge", "--yes")
    call("ls")
    assert os.listdir() == [".git"]


@pytest.mark.parametrize("options", [("--purge", "--yes"), ("--agent", "auto", "--remove")])
def test_hooks_in_a_file_that_cannot_be_parsed_stop_their_removal(options):
    git("init")
    run("init", "--agent", "claude-code")
    (settings,) = Path(".claude").glob("settings*.json")
    settings.write_text(settings.read_text() + ",")
    before = files()
    assert settings.name in run("init", *options, code=1).stderr
    assert files() == before


def test_purging_asks_first_and_deletes_only_what_ekglog_made():
    git("init")
    os.makedirs("memory/ekg")
    for name in (".gitignore", "ekg-ideas.md", "2031-02-03.md", "ekg/leads.csv", "ekg-events.jsonl.notes"):
        Path("memory", name).write_bytes(b"mine\r\n")
    mine = files()
    run("init", "--agent", "codex")
    run("record", "--status", "error", "--log", "boom")
    run("forget", "--text", "boom", "--yes")
    fire("SessionStart")
    for command in ("sync", "report"):
        run(command)
    Path(f"{LOG}.1").touch()
    assert LOG in run("init", "--purge", input="", code=1).stderr and os.path.exists(LOG)
    assert os.path.abspath(LOG) in run_json("init", "--purge", "--yes")["deleted"]
    assert files() == mine and not os.path.exists(".codex")
