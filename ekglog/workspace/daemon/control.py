"""Starts the daemon in the background, and stops it."""

import calendar
import os
import re
import sys
import tempfile
import time
from email.utils import parsedate
from typing import NamedTuple

from ekglog.core.errors import EkglogError
from ekglog.core.layout import Layout
from ekglog.core.system import end_process, process_birth, start_detached
from ekglog.core.text import one_line
from ekglog.core.times import HOUR, MINUTE
from ekglog.workspace.daemon.webhook_url import URL_VARIABLE, checked_url
from ekglog.workspace.upkeep.health import daemon_record

_PATIENCE_SEC = 20.0
_ZONE_OFFSETS = range(-12 * HOUR, 14 * HOUR + 1, 15 * MINUTE)


class RunningDaemon(NamedTuple):
    pid: int
    # Whether this call started it, rather than finding it running.
    is_new: bool


def run_command(layout: Layout) -> list[str]:
    # -P keeps a folder named `ekglog` in the user's project from standing in for this package.
    return [sys.executable, "-P", "-m", "ekglog", "daemon", "run", "--workspace", layout.root]


def environment(notify: str | None) -> dict[str, str]:
    """Return the environment for `run_command`. It carries the webhook's URL, which arguments would show to anyone."""
    inherited = {name: value for name, value in os.environ.items() if name != URL_VARIABLE}
    return inherited if notify is None else {**inherited, URL_VARIABLE: checked_url(notify)}


def start(layout: Layout, notify: str | None = None) -> RunningDaemon:
    """Start a daemon unless one is running, and return once it is watching."""
    variables = environment(notify)
    if pid := _verified_pid(layout):
        return RunningDaemon(pid, is_new=False)
    with tempfile.TemporaryFile() as stderr:
        child = start_detached([*run_command(layout), "--quiet"], stderr, variables)
        give_up = time.monotonic() + _PATIENCE_SEC
        while child.poll() is None and time.monotonic() < give_up:
            if pid := _verified_pid(layout):
                if pid != child.pid:
                    child.terminate()
                    child.wait()
                return RunningDaemon(pid, is_new=pid == child.pid)
            time.sleep(0.02)
        child.kill()
        child.wait()
        if pid := _verified_pid(layout):
            return RunningDaemon(pid, is_new=False)
        stderr.seek(0)
        last_line = stderr.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("ekglog: ")
    raise EkglogError(f"the daemon did not start: {one_line(last_line, 400) or 'try `ekglog daemon run`'}")


def stop(layout: Layout) -> int | None:
    """Stop the daemon and return its pid once it has ended, or None if none was running."""
    give_up = time.monotonic() + 2
    while not (pid := _verified_pid(layout)):
        if daemon_record(layout) is None:
            return None
        if time.monotonic() > give_up:
            raise EkglogError("the daemon runs in another container or on another machine; stop it there")
        time.sleep(0.02)
    # A pass is safe to interrupt anywhere, so a daemon that does not answer can be killed.
    for by_force in (False, True):
        try:
            end_process(pid, by_force=by_force)
        except ProcessLookupError:
            return pid
        except PermissionError:
            raise EkglogError(f"the daemon (pid {pid}) belongs to another user; stop it as that user") from None
        give_up = time.monotonic() + _PATIENCE_SEC / 2
        while time.monotonic() < give_up:
            if _verified_pid(layout) != pid:
                return pid
            time.sleep(0.02)
    raise EkglogError(f"the daemon (pid {pid}) does not end; check whether its disk is hanging")


def _verified_pid(layout: Layout) -> int | None:
    """Return the pid in a lock that is held, if the process with that pid is the one that wrote it."""
    record = daemon_record(layout) or {}
    pid = record.get("pid")
    return pid if type(pid) is int and _is_same_birth(record.get("birth"), process_birth(pid)) else None


def _is_same_birth(recorded: object, birth: str | None) -> bool:
    if not birth or not isinstance(recorded, str):
        return False
    if recorded == birth:
        return True
    # Without /proc, release 0.1 recorded the local time, in a zone that the machine may have left since.
    local, universal = _clock_seconds(recorded), _clock_seconds(birth.removesuffix(" UTC"))
    return local is not None and universal is not None and local - universal in _ZONE_OFFSETS


def _clock_seconds(text: str) -> int | None:
    """Read a time such as `Mon Mar  2 10:00:00 2026` as if it were in UTC, whatever this process's locale."""
    fields = parsedate(text) if re.fullmatch(r"\w{3} \w{3} +\d\d? \d\d:\d\d:\d\d \d{4}", text) else None
    return calendar.timegm(fields) if fields else None
