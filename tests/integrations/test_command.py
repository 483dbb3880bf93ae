import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.support import EKGLOG, T0, eventually, line, log_of, run, shell, write

RUN = [*EKGLOG, "run", "--"]


def last(ws):
    return json.loads(log_of(ws).read_bytes().splitlines()[-1])


def test_bytes_pass_through_apart(ws):
    data = bytes(range(256)) * 2000
    done = subprocess.run([*RUN, "sh", "-c", "cat; printf 'a\\377' >&2"], input=data, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, data, b"a\xff")
    assert (last(ws)["status"], last(ws)["kind"]) == ("success", "task")


def test_merged_streams_keep_their_order(ws):
    script = "for n in $(seq 200); do echo $n; echo $n >&2; done"
    output = subprocess.check_output([*RUN, "sh", "-c", script], stderr=subprocess.STDOUT, text=True)
    assert output.split() == [str(n) for n in range(1, 201) for _ in "12"]


def test_the_log_has_the_head_and_the_tail(ws):
    run("run", "sh", "-c", "echo first; seq 300000; echo 'error: disk full' >&2; exit 7", code=7)
    log = last(ws)["log"]
    assert log.startswith("first\n") and log.endswith("300000\nerror: disk full") and last(ws)["exit_code"] == 7


@pytest.mark.parametrize("extra", ["plain", "--token=" + "ghp_" + "a1B2" * 9, "word " * 1000])
def test_a_command_line_finds_its_chain(ws, extra):
    command = ["run", "--", "sh", "-c", "test -e ok || { echo disk full; exit 3; }", extra]
    assert ["escalate" in run(*command, code=3).stderr for _ in range(3)] == [False, False, True]
    assert "a1B2" not in log_of(ws).read_text()
    Path("ok").touch()
    assert run(*command).stderr == "" and ws.overview()["tasks"] == {}


def test_a_weekly_job_escalates(ws):
    for days in (14, 7):
        write(ws, line(time.time() - T0 - days * 86400, task_id="backup", status="error", log="disk full"))
    assert "escalate" in run("run", "--task", "backup", "sh", "-c", "echo disk full; exit 1", code=1).stderr


def test_a_fix_that_agents_found_is_given(ws):
    for number in range(2):
        at, session = time.time() - T0 - 100 + number * 10, f"s{number}"
        failed = shell(at, "pythoon x.py", "bash: pythoon: command not found", session=session)
        write(ws, failed, shell(at + 1, "python3 x.py", session=session))
    assert "`python3 x.py` worked instead" in run("run", "pythoon", "x.py", code=127).stderr


def test_commands_that_cannot_start(ws):
    Path("script").write_text("exit 5\n")
    assert "not found" in run("run", "no-such-program", code=127).stderr
    assert "Permission denied" in run("run", "./script", code=126).stderr
    Path("script").chmod(0o755)
    run("run", "./script", code=5)


def test_a_search_with_no_match_is_no_error_and_keeps_its_options(ws):
    assert run("run", "grep", "-w", "x", os.devnull, code=1).stderr == ""
    assert last(ws)["status"] == "success"


def test_death_by_a_signal(ws):
    assert "signal 9" in run("run", "sh", "-c", "kill -9 $$", code=137).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_output_streams_and_signals_reach_the_command(ws, number):
    script = f"import signal; signal.signal({number}, signal.SIG_DFL); print(flush=True); signal.pause()"
    with subprocess.Popen([*RUN, sys.executable, "-c", script], stdout=PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
    assert process.returncode == 128 + number


def test_ctrl_c_arrives_once_and_is_no_strike(ws):
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {2, 15})
        for _ in range(2):
            print("ready", flush=True)
            number = signal.sigwait({2, 15})
        raise SystemExit(number)"""
    keyboard, terminal = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.login_tty(terminal)

    attached = [*RUN, "sh", "-c", 'exec "$@"', "sh", sys.executable, "-c", script]
    with subprocess.Popen(attached, preexec_fn=take_terminal) as process, open(keyboard, "r+b", 0) as screen:
        screen.readline()
        screen.write(b"\x03")
        screen.readline()
        process.terminate()
        assert process.wait() == 15
    os.close(terminal)
    assert last(ws)["status"] == "cancelled"


def test_a_reader_that_leaves_ends_the_command(ws):
    with subprocess.Popen([*RUN, "yes"], stdout=PIPE) as process:
        process.stdout.readline()
    assert (process.returncode, last(ws)["status"]) == (128 + signal.SIGPIPE, "cancelled")


def test_a_background_process_neither_hangs_it_nor_dies(ws):
    script = "(for n in $(seq 2000); do test -e go && break; sleep 0.1; done; echo late; touch alive) & echo early"
    try:
        assert run("run", "sh", "-c", script).stdout == "early\n"
    finally:
        Path("go").touch()
    eventually(Path("alive").exists)


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams(ws, closing):
    done = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *RUN, "sh", "-c", "exit 4"], capture_output=True)
    assert (done.returncode, done.stdout, last(ws)["exit_code"]) == (4, b"", 4)


def test_with_no_workspace():
    done = run("run", "sh", "-c", "echo hello; exit 4", code=4)
    assert done.stdout == "hello\n" and "ekglog init" in done.stderr and os.listdir() == []


def test_with_a_broken_workspace(ws):
    Path(ws.layout.settings).write_text("nonsense")
    assert "Failed once" in run("run", "false", code=1).stderr
    assert "not recorded" in run("run", "-w", ws.layout.log, "true").stderr
