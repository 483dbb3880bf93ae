"""Runs copies of the package, with other versions, against one workspace."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import ekglog
from ekglog.core.system import locked
from ekglog.state.fold.builds import daemon_record
from ekglog.version import FOLD_VERSION
from ekglog.workspace.upkeep.health import daemon_state
from tests.faults.processes import await_strikes
from tests.support import EKGLOG, error, eventually, run, shell, write

PACKAGE = Path(ekglog.__file__).parent
RELEASE_0_1 = "f293fd8"
UPGRADES = int(os.environ.get("SOAK_UPGRADES", "1"))


def install(site, suffix="", fold_step=0):
    shutil.rmtree(site / "ekglog", ignore_errors=True)
    # A process that is starting may have cached a module there meanwhile.
    shutil.copytree(PACKAGE, site / "ekglog", ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    with (site / "ekglog/version.py").open("a") as version:
        version.write(f"__version__ += {suffix!r}\nFOLD_VERSION += {fold_step}\n")
    return {**os.environ, "PYTHONPATH": str(site)}


def install_0_1(site):
    archive = subprocess.run(["git", "archive", RELEASE_0_1, "ekglog"], cwd=PACKAGE.parent, capture_output=True)
    if archive.returncode:
        pytest.skip("release 0.1 is not in the git history")
    subprocess.run(["tar", "-x", "-C", site], input=archive.stdout, check=True)
    return {**os.environ, "PYTHONPATH": str(site)}


def stored(path):
    with closing(sqlite3.connect(path, timeout=30)) as store:
        return json.loads(store.execute("SELECT value FROM meta WHERE key = 'progress'").fetchone()[0])


def teach(ws):
    for session in "abc":
        write(ws, shell(None, "python x.py", "sh: 1: python: not found", session, time=time.time()))
        write(ws, shell(None, "python3 x.py", None, session, time=time.time()))


def brief(client_env=None):
    payload = json.dumps({"session_id": "new", "cwd": os.getcwd(), "hook_event_name": "SessionStart"})
    command = [sys.executable, "-m", "ekglog.hook", "claude-code"]
    return subprocess.run(command, input=payload, capture_output=True, text=True, env=client_env).stdout


def incident_count(ws):
    return sum(notes.read_text().count("errsig=") for notes in Path(ws.layout.memory).glob("*.md"))


def test_a_daemon_restarts_after_each_upgrade_and_counts_every_event_once(ws, processes, tmp_path):
    daemon = processes.start([*EKGLOG, "daemon", "run"], env=install(tmp_path))
    write(ws, *[error(time=time.time())] * (strikes := 3))
    await_strikes(ws, strikes)
    generation = stored(ws.layout.store)["generation"]
    for number in range(UPGRADES):
        before = daemon_record(ws.layout)["build"]
        install(tmp_path, f".post{number}")
        # The install is caught halfway, with a module still to come.
        late = tmp_path / "ekglog/workspace/daemon/watcher.py"
        late.rename(tmp_path / "late")
        for _ in range(10):
            write(ws, error(time=time.time()))
            await_strikes(ws, strikes := strikes + 1)
            time.sleep(0.3)
        assert daemon_record(ws.layout)["build"] == before
        (tmp_path / "late").rename(late)
        eventually(lambda before=before: daemon_record(ws.layout)["build"] != before)
        write(ws, error(time=time.time()))
        await_strikes(ws, strikes := strikes + 1)
        progress = stored(ws.layout.store)
        assert (progress["generation"], progress["events"]) == (generation, strikes)
    assert (daemon_state(ws.layout).pid, daemon_state(ws.layout).error, incident_count(ws)) == (daemon.pid, None, 1)
    run("daemon", "stop")
    assert daemon.wait(30) == 0
    print(f"{UPGRADES} upgrades, {strikes} events, none lost or repeated")


def test_it_works_beside_a_daemon_of_release_0_1(ws, processes, tmp_path):
    daemon = processes.start([*EKGLOG, "daemon", "run"], env=install_0_1(tmp_path))
    teach(ws)
    eventually(lambda: os.path.exists(ws.layout.insights_md))
    generation = stored(ws.layout.own("state.db"))["generation"]
    for strikes in range(1, 5):
        write(ws, error(time=time.time()))
        assert ws.advise("t1").strikes == strikes
        await_strikes(ws, strikes)
    assert "python3" in eventually(brief)
    eventually(lambda: os.path.exists(ws.layout.insights_md))
    assert (stored(ws.layout.own("state.db"))["generation"], incident_count(ws)) == (generation, 1)
    assert (daemon.poll(), daemon_state(ws.layout).error) == (None, None)
    assert ["another version" in problem for problem in ws.status().problems] == [True]
    run("daemon", "stop")
    write(ws, error(time=time.time()))
    assert (ws.status().problems, ws.advise("t1").strikes, incident_count(ws)) == ([], 5, 1)


@pytest.mark.parametrize("install_other", [install_0_1, lambda site: install(site, ".post1", 1)])
def test_two_fold_versions_have_a_store_each(ws, tmp_path, install_other):
    other, generations = install_other(tmp_path), []
    for strikes in range(1, 4):
        write(ws, error(strikes))
        assert json.loads(run("advise", "--task", "t1", "--json", env=other).stdout)["strikes"] == strikes
        assert ws.advise("t1").strikes == strikes
        generations.append({stored(path)["generation"] for path in Path(ws.layout.derived).glob("state*.db")})
    assert generations[0] == generations[2] and len(generations[2]) == 2


def test_the_last_brief_is_given_while_a_rebuild_goes_on_in_the_background(ws, tmp_path):
    write(ws, error(0, task_id="old") * 5000)
    teach(ws)
    os.chmod(ws.layout.log, 0o600)
    ws.status()
    before = eventually(brief)
    assert {path.stat().st_mode & 0o777 for path in Path(ws.layout.derived).glob("last-brief*")} == {0o600}
    upgraded = install(tmp_path, ".post1", 1) | {"EKGLOG_HOOK_SECONDS": "5"}
    with locked(ws.layout.fold_lock):
        briefs = [brief(upgraded | {"EKGLOG_AUTO_DAEMON": "1"})]
    try:
        assert briefs == [before]
        eventually(lambda: os.path.exists(ws.layout.advice_json))
    finally:
        run("daemon", "stop")
    progress = stored(ws.layout.own(f"state-{FOLD_VERSION + 1}.db"))
    # Each brief is recorded as shown.
    assert progress["events"] == 5006 + 1 + len(briefs)
