"""A workspace is its owner's alone, unless it was shared on purpose."""

import os
from pathlib import Path

import pytest

from ekglog import Workspace
from tests.support import error, log_of, run, write


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def files():
    return [path for path in Path("memory").rglob("*") if path.is_file() and not path.name.startswith(".")]


def modes():
    return {path.stat().st_mode & 0o777 for path in files()}


def use():
    for _ in range(3):
        run("record", "--status", "error", "--log", "disk full")
    for command in ("sync", "report", "rotate"):
        run(command)


def open_up(mode):
    run("init")
    use()
    for path in files():
        path.chmod(mode)


def test_a_new_workspace_is_private():
    run("init")
    use()
    assert modes() == {0o600}


def test_a_log_that_another_program_began_is_made_private():
    workspace = Workspace(Path.cwd())
    write(workspace, error(0))
    run("sync")
    assert log_of(workspace).exists() and modes() == {0o600}


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664)])
def test_a_workspace_that_is_open_by_default_is_closed(umask, mode):
    os.umask(umask)
    open_up(mode)
    run("status")
    assert modes() == {0o600}


@pytest.mark.parametrize(
    ("mode", "folder_mode"), [(0o640, 0o755), (0o660, 0o775), (0o664, 0o775), (0o666, 0o777), (0o644, 0o2755)]
)
def test_a_workspace_that_was_shared_stays_so(mode, folder_mode):
    open_up(mode)
    os.chmod("memory", folder_mode)
    run("status")
    assert modes() == {mode}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file to any group")
def test_a_log_that_was_given_to_a_group_stays_open():
    open_up(0o644)
    os.chown("memory/ekg-events.jsonl", -1, 4242)
    run("status")
    assert modes() == {0o644}
