"""Starts the daemon in the background, and stops it."""

import os
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import psutil

from ekglog.core.errors import EkglogError
from ekglog.core.layout import Layout
from ekglog.core.system import is_same_path, start_detached
from ekglog.core.text import one_line
from ekglog.state.fold.builds import daemon_record
from ekglog.workspace.daemon.automatic import run_command
from ekglog.workspace.daemon.webhook import URL_VARIABLE, checked_url

T = TypeVar("T")
_PATIENCE_SEC = 20.0


class RunningDaemon(NamedTuple):
    pid: int
    # Whether this call started it, rather than finding it running.
    is_new: bool


def environment(notify: str | None) -> dict[str, str]:
    """Return the environment for `run_command`. It carries the webhook's URL."""
    inherited = {name: value for name, value in os.environ.items() if name != URL_VARIABLE}
    return inherited if notify is None else {**inherited, URL_VARIABLE: checked_url(notify)}


def start(layout: Layout, notify: str | None = None) -> RunningDaemon:
    """Start a daemon unless one is running, and return once it is watching."""
    variables = environment(notify)
    stop_if_automatic(layout)
    if pid := _verified_pid(layout):
        return RunningDaemon(pid, is_new=False)
    with tempfile.TemporaryFile() as stderr:
        child = start_detached([*run_command(layout), "--quiet"], stderr, variables)
        if wait_for(lambda: _verified_pid(layout), _PATIENCE_SEC, lambda: child.poll() is None) == child.pid:
            return RunningDaemon(child.pid, is_new=True)
        child.kill()
        child.wait()
        if pid := _verified_pid(layout):
            return RunningDaemon(pid, is_new=False)
        stderr.seek(0)
        last_line = stderr.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("ekglog: ")
    raise EkglogError(f"the daemon did not start: {one_line(last_line, 400) or 'try `ekglog daemon run`'}")


def stop(layout: Layout) -> int | None:
    """Stop the daemon and return its pid once it has ended, or None if none was running."""
    _await_record(layout)
    if not (pid := wait_for(lambda: _verified_pid(layout), 2, lambda: daemon_record(layout) is not None)):
        if daemon_record(layout) is None:
            return None
        raise EkglogError("the daemon runs in another container or on another machine; stop it there")
    # A pass is safe to interrupt anywhere, so a daemon that does not answer can be killed.
    for number in (signal.SIGTERM, signal.SIGKILL):
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            return pid
        except PermissionError:
            raise EkglogError(f"the daemon (pid {pid}) belongs to another user; stop it as that user") from None
        if wait_for(lambda: _verified_pid(layout) != pid, _PATIENCE_SEC / 2):
            return pid
    raise EkglogError(f"the daemon (pid {pid}) does not end; check whether its disk is hanging")


def stop_if_automatic(layout: Layout) -> None:
    """Stop a daemon that a hook started, which gives way to one that the user asks for."""
    if _await_record(layout).get("automatic") and _verified_pid(layout):
        stop(layout)


def _await_record(layout: Layout) -> dict[str, Any]:
    """Return the daemon's record, or an empty one. A daemon that a hook has only just started has yet to write it."""
    wait_for(lambda: daemon_record(layout) != {}, _PATIENCE_SEC / 2)
    return daemon_record(layout) or {}


def wait_for(look: Callable[[], T], seconds: float, may_come: Callable[[], bool] = lambda: True) -> T:
    """Look until something is found, it can no longer come, or time is up. Return what was seen last."""
    give_up = time.monotonic() + seconds
    while not (found := look()) and may_come() and time.monotonic() < give_up:
        time.sleep(0.02)
    return found


def _verified_pid(layout: Layout) -> int | None:
    """Return the pid in a lock that is held, if the process with that pid has the lock's file open."""
    pid = (daemon_record(layout) or {}).get("pid")
    if type(pid) is not int or pid <= 0:
        return None
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        with suppress(psutil.AccessDenied):
            return pid if any(is_same_path(file.path, layout.daemon_lock) for file in process.open_files()) else None
        # Another user's process keeps its files to itself, but this user cannot signal it by mistake either.
        return pid if os.geteuid() not in (0, *process.uids()) else None
    return None
