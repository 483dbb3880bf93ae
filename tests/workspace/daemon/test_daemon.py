import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog.core.system import locked
from ekglog.workspace.daemon import control
from ekglog.workspace.upkeep.health import daemon_state
from tests.support import EKGLOG, error, eventually, log_of, published, run, run_json, write


@pytest.fixture
def daemon(ws):
    yield run_json("daemon", "start")["pid"]
    control.stop(ws.layout)


def advice_for(ws, task="t1"):
    return published(ws.layout.advice_json).get("tasks", {}).get(task, {})


def test_three_echoes_turn_the_advice_to_escalate(ws, daemon):
    for _ in range(3):
        echo = """echo '{"task_id":"t1","status":"error","log":"disk full"}' >> memory/ekg-events.jsonl"""
        subprocess.run(echo, shell=True, check=True)
    eventually(lambda: advice_for(ws).get("should_escalate"))
    eventually(lambda: published(ws.layout.snapshot).get("line_count") == 3)
    run("daemon", "stop")
    assert run_json("advise", "--task", "t1") == advice_for(ws)


def test_there_is_one_daemon_and_a_crash_frees_its_place(ws, daemon):
    assert run_json("daemon", "start")["pid"] == run_json("status")["daemon"]["pid"] == daemon
    assert "already running" in run("daemon", "run", code=1).stderr
    os.kill(daemon, signal.SIGKILL)
    eventually(lambda: not daemon_state(ws.layout).running)
    run("daemon", "status", code=3)
    assert run_json("daemon", "start")["pid"] != daemon


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly(ws, number):
    with subprocess.Popen([*EKGLOG, "daemon", "run"], stderr=subprocess.PIPE, text=True) as running:
        try:
            eventually(lambda: daemon_state(ws.layout).pid)
            running.send_signal(number)
            assert running.wait(30) == 0
            assert running.stderr.read().endswith("stopped\n")
        finally:
            running.kill()


def test_stop_never_signals_a_stranger(ws):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        Path(ws.layout.daemon_lock).write_text(json.dumps({"pid": stranger.pid, "birth": "1"}))
        assert "No daemon" in run("daemon", "stop").stdout
        with locked(ws.layout.daemon_lock):
            run("daemon", "stop", code=1)
        assert stranger.poll() is None
        stranger.communicate(b"\n")


def test_the_files_are_rewritten_when_a_cooldown_runs_out(ws, daemon):
    def state():
        return [rank["state"] for rank in published(ws.layout.advice_json).get("providers", ())]

    ws.record(provider="alpha", status="error", log="429", retry_after_sec=603, time=log_of(ws).stat().st_mtime - 598)
    eventually(lambda: state() == ["cooling"])
    eventually(lambda: state() == ["ok"])


def test_an_error_in_a_pass_is_logged_shown_and_retried(ws, daemon):
    eventually(lambda: os.path.exists(ws.layout.advice_md))
    os.unlink(ws.layout.advice_md)
    os.makedirs(ws.layout.advice_md, exist_ok=True)
    write(ws, error(0))
    assert "advice.md" in eventually(lambda: daemon_state(ws.layout).error)
    assert "advice.md" in run("daemon", "status").stdout
    os.rmdir(ws.layout.advice_md)
    eventually(lambda: advice_for(ws) and not daemon_state(ws.layout).error)
    assert "advice.md" in Path(ws.layout.daemon_log).read_text()


def test_it_heals_when_its_files_are_removed(ws, daemon):
    write(ws, error(0))
    eventually(lambda: published(ws.layout.snapshot).get("line_count") == 1)
    os.unlink(ws.layout.store)
    os.unlink(ws.layout.advice_json)
    eventually(lambda: advice_for(ws) and os.path.exists(ws.layout.store))
    shutil.move("memory", "gone")
    write(ws, error(1, task_id="t2"))
    eventually(lambda: advice_for(ws, "t2"))
    assert (advice_for(ws), daemon_state(ws.layout).pid) == ({}, daemon)


def test_start_names_a_bad_setting_and_goes_on(ws):
    Path("ekglog.toml").write_text("threshold = 'three'")
    try:
        assert "threshold must be a whole number" in run("daemon", "start").stderr
    finally:
        run("daemon", "stop")
