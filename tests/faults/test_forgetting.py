"""Kills `forget` at each of its steps in turn, while writers that take no lock keep writing."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.faults.writers import Writers
from tests.support import error, held_in, log_of, published, write

# The log grows while each round runs, so a long soak takes a fresh workspace after every few.
ROUNDS = 4
KILLS = int(os.environ.get("SOAK_FORGETS", ROUNDS))
_KILLED = """
import os, sys, ekglog
left = int(sys.argv[1])
def fatal(call):
    def counted(*arguments, **options):
        global left
        if (left := left - 1) < 0:
            os.kill(os.getpid(), 9)
        return call(*arguments, **options)
    return counted
for name in ("replace", "link", "write", "utime", "fsync", "rename"):
    setattr(os, name, fatal(getattr(os, name)))
ekglog.Workspace(".").forget(**{sys.argv[2]: sys.argv[3]})
"""


@pytest.mark.parametrize("first", range(0, KILLS, ROUNDS))
def test_a_killed_forget_loses_nothing_and_is_completed(ws, processes, first):
    processes.daemon(watching=ws)
    writers = Writers(processes, ["api", "shell", *["node"] * bool(shutil.which("node"))])
    killed = 0
    for number in range(ROUNDS):
        what = ("text", "zanzibar") if number % 2 else ("task", f"zanzibar{number}")
        write(ws, error(task_id=f"zanzibar{number}", log="in Zanzibar " * 400), error(task_id="kept"))
        if number % 3 == 2:
            ws.rotate()
        step = str((3 + (first + number) * 3) % 17)
        killed += subprocess.run([sys.executable, "-c", _KILLED, step, *what]).returncode == -9
        ws.forget(**dict([what]))
        for path in log_of(ws).parent.rglob("*"):
            if path.is_file() and path.suffix != ".tmp":
                assert b"zanzibar" not in held_in(path).lower(), path
    rounds = writers.stop()
    assert killed
    assert {name: ws.advise(task=name).strikes for name in rounds} == rounds
    status = ws.status()
    assert (status.events, status.rejected) == (2 * sum(rounds.values()) + ROUNDS + ROUNDS // 2, 0)
    print(f"{killed} kills of forget, {status.events} events, none lost or repeated")


# This is the daemon's job, which stands still between working out its answer and writing it, until it is told to go on.
_STALLED_JOB = """
import sys
from ekglog import Workspace
from ekglog.workspace.publish.publisher import Publisher
engine = Workspace(".").engine
read = engine.read
def stalling(query):
    answer = read(query)
    print("read", flush=True)
    sys.stdin.read()
    return answer
engine.read = stalling
getattr(Publisher(engine), sys.argv[1])()
"""


@pytest.mark.parametrize(("name", "count"), [("insights", "sessions"), ("knowledge", "tasks")])
def test_a_stalled_job_holds_up_no_command_and_publishes_nothing_forgotten(ws, processes, name, count):
    write(ws, error(task_id="gone"), error(task_id="kept"))
    ws.consolidate()
    assert published(ws.layout.own(f"{name}.json"))[count] == 2
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    stalled = processes.start([sys.executable, "-c", _STALLED_JOB, f"publish_{name}"], **pipes)
    assert stalled.stdout.readline() == b"read\n"
    ws.forget(task="gone")
    stalled.communicate()
    assert (stalled.returncode, published(ws.layout.own(f"{name}.json"))[count]) == (0, 1)


def test_a_stalled_job_does_not_bring_back_a_deleted_workspace(ws, processes):
    write(ws, error())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    stalled = processes.start([sys.executable, "-c", _STALLED_JOB, "publish_insights"], **pipes)
    assert stalled.stdout.readline() == b"read\n"
    shutil.rmtree(ws.layout.memory)
    stalled.communicate()
    assert not os.path.exists(ws.layout.memory)
