"""What differs on macOS, as far as any POSIX system can be made to show it."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ekglog.advice.lessons.safety.steps import only_reads
from ekglog.core import system
from ekglog.core.errors import EkglogError
from ekglog.parse.calls.paths import project_path
from ekglog.workspace.daemon import control
from tests.support import log_of, run_json, shell


@pytest.fixture
def sleeper(monkeypatch, tmp_path):
    """A process on a system that has no /proc."""
    monkeypatch.setattr(system, "_PROCESSES", str(tmp_path / "absent"))
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process.pid
        process.communicate(b"\n")


def local_start(pid, zone):
    command = ["ps", "-o", "lstart=", "-p", str(pid)]
    return subprocess.check_output(command, env={"LC_ALL": "C", "TZ": zone}, text=True).strip()


def is_recognised(ws, pid, birth):
    Path(ws.layout.daemon_lock).write_text(json.dumps({"pid": pid, "birth": birth}))
    with system.locked(ws.layout.daemon_lock):
        return control._verified_pid(ws.layout) == pid


def test_a_start_time_is_the_same_in_every_zone(ws, sleeper, monkeypatch):
    real_run, births = subprocess.run, set()
    for zone in ("WEST8", "EAST-5:45"):
        # The machine's zone applies wherever the caller sets none.
        monkeypatch.setattr(
            subprocess, "run", lambda *words, env, zone=zone, **more: real_run(*words, env={"TZ": zone} | env, **more)
        )
        births.add(system.process_birth(sleeper))
    (birth,) = births
    assert birth.endswith(" UTC")
    assert is_recognised(ws, sleeper, birth)


@pytest.mark.parametrize("zone", ["UTC0", "WEST12", "EAST-5:45", "EAST-14"])
def test_a_daemon_of_the_first_release_is_recognised_from_any_zone(ws, sleeper, zone):
    assert is_recognised(ws, sleeper, local_start(sleeper, zone))


def test_a_process_that_started_at_another_time_is_a_stranger(ws, sleeper):
    an_hour_off, others = local_start(sleeper, "WEST1") + " UTC", [time.asctime(time.gmtime(0)), "1", "", None, 7]
    for birth in (an_hour_off, local_start(sleeper, "WEST0:07"), "Mon Foo 99 99:99:99 0000", *others):
        assert not is_recognised(ws, sleeper, birth)


@pytest.mark.parametrize("folder", ["/tmp/app", "/var/folders/x1/T/app"])
def test_a_checkout_under_private_is_known_by_both_its_names(folder):
    assert project_path(f"{folder}/src/a.py", f"/private{folder}") == "src/a.py"
    assert project_path(f"/private{folder}/src/a.py", folder) == "src/a.py"
    assert project_path(f"/private{folder}-2/a.py", folder) == f"/private{folder}-2/a.py"


def test_system_files_are_private_under_both_their_names():
    assert only_reads(("cat", "notes.txt"))
    assert not only_reads(("cat", "/private/etc/passwd"))


def test_no_output_may_replace_the_log_under_another_name(ws):
    os.link(ws.layout.log, "second-name")
    for name in ("memory/EKG-Events.jsonl", "second-name"):
        with pytest.raises(EkglogError, match="would replace the log"):
            ws.layout.check_not_log(name, "the report")


def test_more_parts_than_a_mac_lets_a_process_open_are_read(ws):
    for number in range(1, 301):
        Path(f"{log_of(ws)}.{number}").write_bytes(shell(1000 - number, f"echo {number}"))

    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    assert run_json("sync", preexec_fn=limit_files)["events"] == 300
