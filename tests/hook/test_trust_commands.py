"""In a workspace that the hook distrusts, commands answer but write through nothing that git tracks."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
from ekglog.integrations.mcp import _Tools
from tests.hook.test_trust import LOG, files, here, track  # noqa: F401
from tests.support import run, run_json

pytestmark = pytest.mark.usefixtures("here")
WRITERS = [
    "sync",
    "rebuild",
    "report",
    "daemon start",
    "daemon run",
    "forget --task t --yes",
    "import .",
    "consolidate",
]


@pytest.fixture
def outside(tmp_path_factory):
    Workspace(".").record(status="error", task_id="t", log="boom")
    (folder := tmp_path_factory.mktemp("outside")).joinpath("advice.md").write_text("mine")
    return folder


def test_a_linked_folder_gets_answers_and_refusals_but_no_file(outside):
    shutil.rmtree("memory/ekg")
    track("memory/ekg", outside)
    before = files(outside)
    assert run_json("status")["events"] == 1
    for command in ("advise", "lessons", "insights", "stats", "report --output page.html", "forget --task t --dry-run"):
        assert "a link to" in run(*command.split()).stderr
    for command in WRITERS:
        refusal = run(*command.split(), code=1).stderr
        assert "git tracks memory/ekg, a link to" in refusal and "nothing was written" in refusal and "init" in refusal
    assert "not recorded" not in run("run", "false", code=1).stderr
    assert _Tools(None).record("error", task_id="t", log="boom")["advice"]
    assert run_json("status")["events"] == 3
    assert files(outside) == before
    run("sync", "--workspace", ".")
    assert (outside / "state.db").exists()


def test_the_daemon_appends_through_no_linked_log(outside):
    track("memory/ekg/daemon.log", outside / "advice.md")
    assert "daemon.log, a link" in run("daemon", "start", code=1).stderr
    assert (outside / "advice.md").read_text() == "mine"


def test_a_shipped_store_is_not_believed(outside):
    run("sync")
    with closing(sqlite3.connect("memory/ekg/state.db")) as store, store:
        for (table,) in store.execute("SELECT name FROM sqlite_master WHERE name LIKE '%chain%' AND type = 'table'"):
            store.execute(f"DELETE FROM {table}")
    assert not run_json("advise")["tasks"]
    track("memory/ekg/state.db")
    before = files()
    assert "t" in run_json("advise")["tasks"] and "t" in _Tools(None).advise()["tasks"]
    assert files() == before


def test_a_committed_log_still_takes_events_with_a_warning(outside):
    track(LOG)
    assert f"git tracks {LOG}" in run("record", "--status", "success").stderr
    assert _Tools(None).record("success")["recorded"] == 1
    run("sync")
    assert json.loads(Path("memory/ekg/advice.json").read_text())["line_count"] == 3


def test_a_linked_log_takes_no_event_until_it_is_accepted(outside):
    Path(LOG).unlink()
    track(LOG, outside / "advice.md")
    tools = _Tools(None)
    assert LOG in run("record", "--status", "success", code=1).stderr
    ran = run("run", "echo", "hello")
    assert ran.stdout == "hello\n" and "not recorded: git tracks" in ran.stderr
    with pytest.raises(EkglogError, match="git tracks"):
        tools.record("success")
    assert (outside / "advice.md").read_text() == "mine"
    run("init")
    assert tools.record("success", task_id="t")["recorded"] == 1
