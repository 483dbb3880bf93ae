"""The daemon answers hooks. Whatever befalls it, each event is recorded once."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ekglog import Workspace
from ekglog.core import hook_socket
from ekglog.core.system import locked
from ekglog.state.fold.builds import daemon_record
from ekglog.workspace.daemon import control
from ekglog.workspace.daemon.sockets import socket_path
from ekglog.workspace.upkeep.health import daemon_state
from tests.faults.processes import Processes
from tests.hook.test_hook import HOOK, call, fire, logged
from tests.support import eventually, run

# This hook cannot do the work itself, and waits for the greeting however slow the machine is.
THIN = """
import sys, ekglog.hook
ekglog.core.hook_socket._GREETING_SEC = 120
if {helpless}:
    sys.modules["ekglog.workspace"] = None
ekglog.hook.main()
"""
# A worker of the daemon signals itself just before or just after it appends.
DISTURBED = """
import os, signal, sys
from ekglog.workspace.daemon import hook_server
from ekglog.workspace.sessions import recorder
append = recorder.write_lines
def disturbed(*given):
    {steps}
recorder.write_lines = disturbed
hook_server.serve(sys.argv[1])
"""


def use_hook(monkeypatch, *, helpless):
    monkeypatch.setattr("tests.hook.test_hook.HOOK", [sys.executable, "-c", THIN.format(helpless=helpless)])


def await_socket():
    eventually(lambda: os.path.exists(hook_socket.signpost()))


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def daemon(ws):
    pid = control.start(ws.layout).pid
    await_socket()
    yield pid
    control.stop(ws.layout)


@pytest.fixture
def automatic(ws, monkeypatch):
    monkeypatch.delenv("EKGLOG_AUTO_DAEMON")
    yield
    control.stop(ws.layout)


def test_the_daemon_records_and_advises(ws, daemon, monkeypatch):
    use_hook(monkeypatch, helpless=True)
    assert [bool(call("make", "no rule")) for _ in range(4)] == [False, False, True, False]
    assert [bool(call("cat a.py", output="x", session="s2")) for _ in range(5)] == [False, False, False, True, False]
    assert os.stat(socket_path(ws.layout.root)).st_mode & 0o777 == 0o600


def test_the_daemon_heeds_the_callers_variables(ws, daemon, monkeypatch, tmp_path):
    use_hook(monkeypatch, helpless=True)
    for project in (tmp_path, ws.layout.root, None):
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project)) if project else monkeypatch.delenv("CLAUDE_PROJECT_DIR")
        fire("UserPromptSubmit", prompt=f"in {bool(project)}", cwd=str(tmp_path))
    assert [event["summary"] for event in logged(ws)] == ["in True"]


def test_a_hook_in_a_subfolder_finds_the_daemon_from_its_second_call(ws, daemon, monkeypatch):
    (deep := Path("a" * 150, "b" * 150)).mkdir(parents=True)
    monkeypatch.chdir(deep)
    call("ls")
    use_hook(monkeypatch, helpless=True)
    call("pwd")
    assert len(logged(ws)) == 2


def test_the_daemon_leaves_another_workspace_to_the_hook(ws, daemon, monkeypatch, tmp_path):
    run("init", "--workspace", str(tmp_path))
    for helpless in (True, False):
        use_hook(monkeypatch, helpless=helpless)
        fire("UserPromptSubmit", prompt="go", cwd=str(tmp_path))
    assert (len(logged(ws)), len(logged(Workspace(tmp_path)))) == (0, 1)


def test_a_hook_does_not_wait_for_a_backlog(ws, daemon, monkeypatch):
    use_hook(monkeypatch, helpless=True)
    monkeypatch.setenv("EKGLOG_HOOK_SECONDS", "600")
    with locked(ws.layout.fold_lock), locked(ws.layout.backlog_lock):
        assert call("make", "boom") is None
    assert len(logged(ws)) == 1


def test_another_installation_is_not_asked(ws, daemon, monkeypatch):
    request = (["claude-code"], b"{}", hook_socket.time.monotonic())
    monkeypatch.setattr(hook_socket, "_GREETING_SEC", 120)
    assert hook_socket.ask_daemon(*request) == (b"", [])
    monkeypatch.setattr(hook_socket, "__version__", "9")
    assert hook_socket.ask_daemon(*request) == (None, [])


def test_a_folder_that_others_can_enter_is_not_used(ws, monkeypatch, tmp_path):
    monkeypatch.setattr(hook_socket, "FOLDER", str(tmp_path / "sockets"))
    socket_path(ws.layout.root)
    os.chmod(hook_socket.FOLDER, 0o777)
    with pytest.raises(PermissionError, match="delete it"):
        socket_path(ws.layout.root)
    os.chmod(hook_socket.FOLDER, 0o700)
    (tmp_path / "link").symlink_to(hook_socket.FOLDER)
    monkeypatch.setattr(hook_socket, "FOLDER", str(tmp_path / "link"))
    assert not hook_socket.is_folder_private()


def test_a_suspended_daemon_loses_and_repeats_nothing(ws, daemon):
    for process in (suspended := family(daemon)):
        process.suspend()
    try:
        call("ls")
    finally:
        for process in suspended:
            process.resume()
    call("pwd")
    assert [event["args"]["command"] for event in logged(ws)] == ["ls", "pwd"]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
@pytest.mark.parametrize("steps", ["{fall}; append(*given)", "append(*given); {fall}"], ids=["before", "after"])
def test_a_worker_that_falls_while_it_appends(ws, monkeypatch, name, steps):
    script = DISTURBED.format(steps=steps.format(fall=f"open('fell', 'w'); os.kill(os.getpid(), signal.{name})"))
    use_hook(monkeypatch, helpless=False)
    monkeypatch.setenv("EKGLOG_HOOK_SECONDS", "2")
    with subprocess.Popen([sys.executable, "-c", script, ws.layout.root], stdin=subprocess.PIPE) as server:
        await_socket()
        # A prompt has no id by which the store could tell a repeat.
        fire("UserPromptSubmit", prompt="go")
        for worker in family(server.pid)[1:]:
            with suppress(psutil.NoSuchProcess):
                if worker.status() == psutil.STATUS_STOPPED:
                    worker.resume()
                    eventually(lambda worker=worker: has_ended(worker))
    assert os.path.exists("fell") and [event["summary"] for event in logged(ws)] == ["go"]


def start_hooks(count):
    one_core = [shutil.which("taskset"), "-c", str(min(os.sched_getaffinity(0)))] if shutil.which("taskset") else []
    hooks = [subprocess.Popen([*one_core, *HOOK, "claude-code"], stdin=subprocess.PIPE) for _ in range(count)]
    for number, hook in enumerate(hooks):
        payload = {"hook_event_name": "PostToolUse", "session_id": f"s{number}", "tool_name": "Read"}
        hook.stdin.write(json.dumps(payload | {"tool_input": {}, "tool_response": "x"}).encode())
        hook.stdin.close()
    return hooks


def assert_each_recorded_once(ws, hooks):
    assert {hook.wait(300) for hook in hooks} == {0}
    assert sorted(event["session"] for event in logged(ws)) == sorted(f"s{number}" for number in range(len(hooks)))


@pytest.mark.parametrize("is_killed", [False, True])
def test_sixty_hooks_at_once_with_a_daemon(ws, daemon, is_killed):
    processes = family(daemon)
    hooks = start_hooks(60)
    if is_killed:
        eventually(lambda: os.path.getsize(ws.layout.log))
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
    assert_each_recorded_once(ws, hooks)


def test_sixty_hooks_at_once_with_none_start_one_daemon(ws, automatic):
    assert_each_recorded_once(ws, start_hooks(60))
    await_socket()
    assert Path(ws.layout.daemon_log).read_text().count("watching") == 1


@pytest.mark.parametrize("ending", ["removed", "turned off", "asked for", "stopped"])
def test_a_daemon_that_a_hook_started_ends(ws, automatic, ending):
    # This returns only when nothing holds the hook's pipes.
    call("ls")
    await_socket()
    processes, path = family(daemon_state(ws.layout).pid), socket_path(ws.layout.root)
    if ending == "removed":
        os.rename("memory", "elsewhere")
    elif ending == "turned off":
        Path("ekglog.toml").write_text("auto_daemon = false")
    elif ending == "asked for":
        assert control.start(ws.layout).is_new and not daemon_record(ws.layout)["automatic"]
    else:
        control.stop(ws.layout)
    eventually(lambda: all(map(has_ended, processes)))
    assert os.path.exists("memory") == (ending != "removed")
    assert ending == "asked for" or not os.path.exists(path)


def test_it_ends_when_idle(ws, monkeypatch):
    monkeypatch.setenv("EKGLOG_AUTO_DAEMON", "1")
    monkeypatch.setenv("EKGLOG_DAEMON_AUTOMATIC", "1")
    processes = Processes()
    try:
        daemon = processes.daemon(prelude="from ekglog.workspace.daemon import loop; loop._IDLE_SEC = 0.5")
        assert daemon.wait(120) == 0 and os.path.exists(ws.layout.advice_json)
    finally:
        processes.end_all()


def test_the_setting_keeps_a_hook_from_starting_one(ws, automatic):
    Path("ekglog.toml").write_text("auto_daemon = false")
    call("ls")
    assert not daemon_state(ws.layout).running
