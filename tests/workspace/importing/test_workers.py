"""Worker processes change nothing but the time that an import takes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.core.system import is_locked
from tests.clients.transcripts import exchange, reply, use, write

IMPORT = """
import multiprocessing, os, sys, time
from ekglog import Workspace
from ekglog.workspace.importing import import_paths, workers

root, folder, processes, mode = sys.argv[1:]
workers.WORTHWHILE_BYTES, workers.LINE_BYTES = 0, 3000

def progress(done, total):
    assert len(multiprocessing.active_children()) == int(processes) or mode == "lose"
    if not done and mode == "wait":
        print("reading", flush=True)
        time.sleep(60)
    if not done and mode == "lose":
        multiprocessing.active_children()[0].kill()

print(import_paths(Workspace(root), [folder], warn=print, progress=progress, processes=int(processes)))
"""


@pytest.fixture
def folder(tmp_path):
    for number in range(40):
        # Every tenth session has more lines than a worker may hold.
        calls = range(2 if number % 10 else 20)
        said = {"content": "password=Hn4xW8qe2Rk7Ub5d", "error": bool(number % 2), "session": f"s{number}"}
        records = [line for call in calls for line in exchange(number + 2 * call, f"call-{number}-{call}", **said)]
        path = write(
            tmp_path / f"sessions/{number}.jsonl", [*records, reply(99, "m", use("open"), session=f"s{number}")]
        )
        path.write_text(path.read_text() + "{torn\n")
    return tmp_path / "sessions"


def start(root, folder, processes, mode="run"):
    command = [sys.executable, "-c", IMPORT, root, folder, str(processes), mode]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True)


def test_workers_give_the_same_log_and_totals(tmp_path, folder):
    alone, shared = (start(tmp_path / str(processes), folder, processes).communicate() for processes in (0, 2))
    assert alone == shared
    assert "skipped=40, unfinished=40" in shared[0]
    logs = [Path(Workspace(tmp_path / name).layout.log).read_bytes() for name in "02"]
    assert logs[0] == logs[1]
    assert b"[REDACTED]" in logs[1]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_import(tmp_path, folder, how):
    process = start(tmp_path / "workspace", folder, 2, "wait")
    assert process.stdout.readline() == "reading\n"
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
    # The pipes close only when the workers have gone too.
    process.communicate(timeout=90)
    assert not is_locked(Workspace(tmp_path / "workspace").layout.import_lock)


def test_a_killed_worker_is_reported(tmp_path, folder):
    assert "import again to finish" in start(tmp_path / "workspace", folder, 2, "lose").communicate(timeout=90)[1]
