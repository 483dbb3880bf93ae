import os
import plistlib
import pty
import select
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from ekglog.workspace.daemon import control
from tests.support import EKGLOG, error, eventually, log_of, model_call, run, run_json, write


@contextmanager
def on_terminal(*arguments, **environment):
    """Gives the process, and a function that returns all that it has shown so far."""
    reader, writer = pty.openpty()
    shown = bytearray()

    def screen():
        while select.select([reader], [], [], 0.1)[0]:
            shown.extend(os.read(reader, 65536))
        return shown.decode(errors="replace")

    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    environment = plain | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"} | environment
    with subprocess.Popen([*EKGLOG, *arguments], stdout=writer, stderr=writer, env=environment) as process:
        try:
            yield process, screen
        finally:
            process.kill()
            os.close(reader)
            os.close(writer)


@pytest.mark.parametrize("environment", [{}, {"NO_COLOR": "1"}])
def test_watch_follows_the_log_until_ctrl_c(ws, environment):
    with on_terminal("status", "--watch", **environment) as (process, screen):
        eventually(lambda: "Open chains (0)" in screen())
        write(ws, error(None, "disk [red]full") * 3, model_call(None, "alpha", "429 slow down"))
        eventually(lambda: all(text in screen() for text in ("escalate", "cooling", "disk [red]full", "slow down")))
        assert ("31m" in screen()) is not bool(environment)
        process.send_signal(signal.SIGINT)
        eventually(lambda: screen() and process.poll() is not None)
        assert process.returncode == 0


def test_help_puts_the_everyday_commands_first_each_with_an_example():
    everyday = run("--help", env=os.environ | {"COLUMNS": "100"}).stdout.partition("Everyday")[2].partition("╰")[0]
    names = ["init", "import", "brief", "audit", "status", "lessons"]
    assert [name for name in names if f"ekglog {name}" in everyday] == names


def test_shell_completion():
    def complete(line):
        asked = {"_EKGLOG_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return run(env=os.environ | asked).stdout.split()

    assert (complete("ekglog les"), complete("ekglog advise --ca")) == (["lessons"], ["--candidate"])


def test_status_shows_how_far_the_files_lag_and_a_daemon_that_is_stuck(ws):
    write(ws, error(0))
    ws.sync()
    assert run_json("status")["lag"] == 0
    pid, _ = control.start(ws.layout)
    try:
        eventually(lambda: Path(ws.layout.daemon_log).read_text())
        os.kill(pid, signal.SIGSTOP)
        write(ws, error(1), error(2))
        for path in (ws.layout.log, ws.layout.daemon_lock):
            os.utime(path, (log_of(ws).stat().st_mtime - 100,) * 2)
        report = run_json("status")
        assert report["lag"] == 2 and "ekglog daemon stop" in report["problems"][0]
    finally:
        os.kill(pid, signal.SIGCONT)
        control.stop(ws.layout)


AWKWARD = 'my "work" 100% $HOME'


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_the_systemd_unit_is_valid():
    Path("ekglog.service").write_text(run("daemon", "unit", "--format", "systemd", "-w", AWKWARD).stdout)
    checked = subprocess.run(["systemd-analyze", "verify", "./ekglog.service"], capture_output=True, text=True)
    assert checked.returncode == 0 and "ekglog" not in checked.stdout + checked.stderr
    assert r'my \"work\" 100%% $$HOME"' in Path("ekglog.service").read_text()


def test_the_launchd_plist_runs_this_python_on_this_workspace():
    job = plistlib.loads(run("daemon", "unit", "--format", "launchd", "-w", AWKWARD).stdout.encode())
    assert job["ProgramArguments"][0] == sys.executable and os.path.abspath(AWKWARD) in job["ProgramArguments"]
