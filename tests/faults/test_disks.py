"""A disk that is full or read-only: a small tmpfs in a mount namespace of the test's own."""

import itertools
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.workspace.upkeep.health import daemon_state
from tests.faults.processes import advice_for, await_strikes, needs
from tests.support import error, eventually, published, run, run_json, write

pytestmark = needs("unshare", "nsenter", "setpriv")


class Disk:
    """Commands that start with `prefix` run on it. `ws` reaches its files from outside, but cannot be queried."""

    def __init__(self, processes):
        self.root = os.getcwd()
        script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
        holder = processes.start(
            ["unshare", "-rm", "sh", "-c", script, self.root], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        if not holder.stdout.readline():
            pytest.skip("this system does not allow a private mount")
        self._enter = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]
        self.prefix = [*self._enter, "env", "-C", self.root]
        self.ws = Workspace(f"/proc/{holder.pid}/root{self.root}")
        self.ws.layout.create()
        self._filler = Path(self.ws.layout.root, "filler")

    def fill(self):
        with suppress(OSError), self._filler.open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 16))

    def free(self):
        self._filler.unlink()

    def remount(self, how):
        subprocess.run([*self._enter, "mount", "-o", f"remount,bind,{how}", self.root], check=True)

    def strikes(self):
        return run_json("advise", "--task", "t1", prefix=self.prefix)["strikes"]

    def refusal(self, *arguments):
        said = run(*arguments, code=1, prefix=self.prefix).stderr
        assert said.count("\n") == 1 and "free space" in said
        return said

    def hook(self, text):
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": f"Exit code 1\n{text}"}
        payload = {"hook_event_name": "PostToolUseFailure", "session_id": "s1", "cwd": self.root, **call}
        command = [*self.prefix, sys.executable, "-m", "ekglog.hook", "claude-code"]
        done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True, timeout=60)
        return done.returncode, done.stdout, done.stderr


@pytest.fixture
def disk(processes):
    return Disk(processes)


@pytest.mark.parametrize("has_store", [False, True], ids=["no store", "store"])
def test_on_a_full_disk_queries_answer_and_writers_say_why_they_fail(disk, has_store):
    write(disk.ws, error(0))
    if has_store:
        run("sync", prefix=disk.prefix)
    write(disk.ws, error(1))
    disk.fill()
    assert disk.strikes() == 2
    disk.refusal("sync")
    assert "No space" in disk.refusal("record", "--status", "error", "--log", "no rule " * 900)
    assert disk.hook("no rule " * 900) == (0, "", "")
    disk.free()
    run("record", "--task", "t1", "--status", "error", "--log", "disk full", "--kind", "task", prefix=disk.prefix)
    status = run_json("sync", prefix=disk.prefix)
    # The line that the full disk tore is rejected, and takes no other with it.
    assert (status["events"], status["rejected"], status["problems"]) == (3, 1, [])


def test_the_daemon_outlasts_a_full_disk(disk, processes):
    write(disk.ws, error(0))
    daemon = processes.daemon(prefix=disk.prefix, watching=disk.ws)
    eventually(lambda: os.path.exists(disk.ws.layout.insights_md))
    for second in itertools.count(1):
        # Again each time, since a process that ends may give a block back. The log's last block has room.
        disk.fill()
        write(disk.ws, error(second))
        eventually(lambda n=second: daemon_state(disk.ws.layout).error or advice_for(disk.ws)["strikes"] > n)
        if complaint := daemon_state(disk.ws.layout).error:
            break
    assert "free space" in complaint
    assert published(disk.ws.layout.advice_json)["tasks"]
    assert disk.strikes() == second + 1
    disk.free()
    await_strikes(disk.ws, second + 1)
    eventually(lambda: not daemon_state(disk.ws.layout).error)
    assert daemon.poll() is None


@pytest.mark.parametrize("has_store", [False, True], ids=["no store", "store"])
def test_on_a_read_only_disk_queries_answer_and_writers_say_why_they_fail(disk, has_store):
    write(disk.ws, error(0))
    if has_store:
        run("sync", prefix=disk.prefix)
    write(disk.ws, error(1), error(2))
    disk.remount("ro")
    assert disk.strikes() == 3
    for command in (["sync"], ["rotate"]) if has_store else (["record", "--status", "ok"], ["daemon", "run"]):
        disk.refusal(*command)
    assert disk.hook("no rule") == (0, "", "")
    disk.remount("rw")
    status = run_json("sync", prefix=disk.prefix)
    assert (status["events"], status["problems"]) == (3, [])


def test_the_daemon_outlasts_losing_its_permission_to_write(ws, processes):
    # Root ignores a file's mode until it gives up these capabilities.
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    write(ws, error(0))
    processes.daemon(prefix=unprivileged, watching=ws)
    eventually(lambda: os.path.exists(ws.layout.insights_md))
    try:
        for path in (ws.layout.derived, ws.layout.fold_lock, ws.layout.store):
            os.chmod(path, 0o500)
        write(ws, error(1))
        assert "Permission denied" in eventually(lambda: daemon_state(ws.layout).error)
        status = run_json("status", prefix=unprivileged)
        assert status["events"] == 2 and any("cannot be written" in problem for problem in status["problems"])
    finally:
        for path in (ws.layout.derived, ws.layout.fold_lock, ws.layout.store):
            os.chmod(path, 0o700)
    await_strikes(ws, 2)
    eventually(lambda: not daemon_state(ws.layout).error)
