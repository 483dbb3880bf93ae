"""What may happen to a workspace under a running daemon, or under a long rebuild."""

import fcntl
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from ekglog.core.system import locked
from ekglog.workspace.upkeep.health import daemon_state
from tests.faults.processes import advice_for, await_strikes
from tests.support import EKGLOG, error, eventually, log_of, published, run_json, write


def in_shell(script):
    """In another process, since closing a file drops every SQLite lock that this one holds on it."""
    return lambda store: subprocess.run(["sh", "-c", script, store], check=True)


def in_sql(*statements):
    def harm(store):
        with closing(sqlite3.connect(store, isolation_level=None, timeout=30)) as connection:
            for statement in statements:
                connection.execute(statement)

    return harm


HARMS = {
    "deleted": os.unlink,
    "deleted with its log": in_shell('rm -f "$0" "$0-wal" "$0-shm"'),
    "emptied": in_shell(': > "$0"'),
    "overwritten": in_shell('yes | head -c 300000 > "$0"'),
    "replaced": in_shell('yes | head -c 300000 > junk && mv junk "$0"'),
    "garbled log": in_shell('yes | head -c 2000000 | dd of="$0-wal" conv=notrunc 2>/dev/null'),
    "garbled rows": in_sql("UPDATE chains SET value = 'junk'"),
    "another version": in_sql(
        "DROP TABLE chains", """UPDATE meta SET value = '{"version": ["99.0"]}' WHERE key = 'progress'"""
    ),
}


def test_a_harmed_store_heals_under_the_daemon_and_under_an_open_workspace(ws, processes):
    daemon = processes.daemon(watching=ws)
    strikes = 0
    for name, harm in HARMS.items():
        write(ws, error(strikes := strikes + 1))
        await_strikes(ws, strikes)
        eventually(lambda strikes=strikes: ws.advise("t1").strikes == strikes and ws.engine.is_level())
        with locked(ws.layout.fold_lock):
            harm(ws.layout.store)
        assert ws.advise("t1").strikes == strikes, name
        write(ws, error(strikes := strikes + 1))
        await_strikes(ws, strikes)
        assert ws.advise("t1").strikes == run_json("advise", "--task", "t1")["strikes"] == strikes, name
    eventually(lambda: not daemon_state(ws.layout).error)
    assert daemon.poll() is None


def test_memory_can_be_removed_and_made_again(ws, processes):
    daemon = processes.daemon(watching=ws)
    for task in ("t1", "t2", "t3"):
        write(ws, error(0, task_id=task), error(1, task_id=task))
        await_strikes(ws, 2, task)
        assert list(ws.overview()["tasks"]) == list(published(ws.layout.advice_json)["tasks"]) == [task]
        eventually(lambda: daemon_state(ws.layout).pid == daemon.pid)
        # In one step, since a folder in which anything still writes may resist being emptied.
        os.rename("memory", task)
        shutil.rmtree(task, ignore_errors=True)


def test_deleted_files_are_published_again(ws, processes):
    files = (ws.layout.advice_json, ws.layout.advice_md, ws.layout.snapshot, ws.layout.insights_md)
    processes.daemon(watching=ws)
    eventually(lambda: all(map(os.path.exists, files)))
    for path in files:
        os.unlink(path)
    eventually(lambda: all(map(os.path.exists, files)))


def test_the_daemon_needs_no_file_events(ws, processes):
    # A write through a name in another folder sends the log's own folder no event.
    os.link(ws.layout.log, "elsewhere")
    processes.daemon(watching=ws)
    for strikes in (1, 2, 3):
        with open("elsewhere", "ab") as log:
            log.write(error(strikes))
        await_strikes(ws, strikes)


SHIFTED_CLOCK = """
import os, time
real = time.time
time.time = lambda: real() + int(os.readlink("shift"))
time.time_ns = lambda: int(time.time() * 1e9)
"""


def shift_clock(seconds):
    os.symlink(str(seconds), "next")
    os.replace("next", "shift")


def test_the_files_follow_a_clock_that_steps_back(ws, processes):
    def states():
        return [rank["state"] for rank in published(ws.layout.advice_json).get("providers", ())]

    # The whole test keeps to one date, since a new date alone has the files written again.
    noon = time.time() // 86400 * 86400 - 43200
    shift_clock(shift := int(noon - time.time()))
    ws.record(provider="alpha", status="error", log="429", retry_after_sec=600, time=noon - 900)
    processes.daemon(watching=ws, prelude=SHIFTED_CLOCK)
    eventually(lambda: states() == ["ok"] and os.path.exists(ws.layout.insights_md))
    shift_clock(shift - 850)
    eventually(lambda: states() == ["cooling"])
    for strikes, stepped_back in enumerate((0, 7200, 7100), 1):
        ws.record(task_id="t1", status="error", log="disk full", time=noon - stepped_back)
        await_strikes(ws, strikes)
    assert advice_for(ws)["should_escalate"]


@pytest.mark.parametrize("command", ["sync", "rebuild"])
def test_a_query_in_the_middle_of_a_long_fold_answers_from_the_whole_log(ws, processes, command):
    write(ws, *(error(second) for second in range(10_000)))
    if command == "rebuild":
        ws.status()
    # The command stops itself between two batches, so that the query is sure to find a half-built store.
    program = f"""
import os, signal, ekglog
from ekglog.state.fold import follower
follower._BATCH_SEC = 0
pauses = [signal.SIGSTOP]
ekglog.Workspace(".").{command}(progress=lambda *_: pauses and os.kill(os.getpid(), pauses.pop()))
"""
    folding = processes.start([sys.executable, "-c", program])
    assert os.WIFSTOPPED(os.waitpid(folding.pid, os.WUNTRACED)[1])
    others = [processes.start([*EKGLOG, "status", "--json"], stdout=subprocess.PIPE) for _ in range(2)]
    assert ws.advise("t1").strikes == 10_000
    folding.send_signal(signal.SIGCONT)
    assert all(b'"events": 10000,' in other.communicate()[0] for other in others)
    assert (folding.wait(60), ws.advise("t1").strikes) == (0, 10_000)


def test_queries_stay_right_while_the_store_is_rebuilt_again_and_again(ws, processes):
    write(ws, *(error(second) for second in range(10_000)))
    program = "import ekglog\nfor _ in range(3): ekglog.Workspace('.').rebuild()"
    rebuilding = processes.start([sys.executable, "-c", program])
    while rebuilding.poll() is None:
        assert ws.advise("t1").strikes == 10_000
        time.sleep(0.005)
    assert rebuilding.returncode == 0


def test_someone_who_is_slow_to_see_whether_a_daemon_runs_does_not_keep_it_from_starting(ws, processes):
    prelude = """
from ekglog.core.system import FileLock
acquire = FileLock.acquire
FileLock.acquire = lambda *given: acquire(*given) or open("refused", "w").close()
"""
    with open(ws.layout.daemon_lock, "w") as asking:
        fcntl.flock(asking, fcntl.LOCK_SH)
        daemon = processes.daemon(prelude=prelude)
        eventually(lambda: os.path.exists("refused"))
    eventually(lambda: daemon_state(ws.layout).pid == daemon.pid)


def parent_of(pid):
    """The parent of a process, or None if that process has ended."""
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (OSError, ValueError):
        return None
    return None if state == b"Z" else int(parent)


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="it finds the child in /proc")
def test_a_job_ends_with_a_daemon_that_is_killed(ws, processes):
    def children():
        return [pid for pid in os.listdir("/proc") if pid.isdigit() and parent_of(pid) == daemon.pid]

    # While this lock is held, the job cannot finish.
    with locked(ws.layout.insights_lock):
        daemon = processes.daemon(watching=ws)
        # The other child answers hooks.
        eventually(lambda: len(children()) > 1)
        jobs = children()
        daemon.kill()
        eventually(lambda: all(parent_of(job) is None for job in jobs))


def exposed_files():
    modes = {}
    for path in Path("memory").rglob("*"):
        with suppress(FileNotFoundError):
            modes[path.name] = path.stat().st_mode
    return [name for name, mode in modes.items() if stat.S_ISREG(mode) and mode & 0o077]


def test_the_daemons_files_are_no_more_readable_than_the_log(ws, processes):
    Path("ekglog.toml").write_text("consolidate_after_sec = 0\nrotate_at_mb = 0.0001")
    log_of(ws).chmod(0o600)
    for _ in range(3):
        ws.record(task_id="t1", status="error", log="disk full")
    processes.daemon(watching=ws, prelude="import os; os.umask(0)")
    eventually(lambda: all(map(os.path.exists, (ws.layout.knowledge, ws.layout.insights_md, ws.layout.snapshot))))
    assert list(Path("memory").glob("*.md")) and exposed_files() == []


def test_the_daemons_files_follow_a_log_that_is_made_private_later(ws, processes):
    log_of(ws).chmod(0o640)
    processes.daemon(watching=ws, prelude="import os; os.umask(0o022)")
    eventually(lambda: os.path.exists(ws.layout.insights_md) and os.path.exists(ws.layout.snapshot))
    assert os.path.basename(ws.layout.store) in exposed_files()
    log_of(ws).chmod(0o600)
    eventually(lambda: exposed_files() == [])
