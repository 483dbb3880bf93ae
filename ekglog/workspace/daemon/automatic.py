"""Starts a daemon on a hook's behalf, without waiting for it. Such a daemon ends by itself when it is not needed."""

import os
import sys
import time

from ekglog.core.files import stamp
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings, load_settings
from ekglog.core.system import FileLock, is_locked, start_detached

# It names the descriptor of the lock, which a daemon is handed by a hook, or keeps while it restarts.
LOCK_VARIABLE = "EKGLOG_DAEMON_LOCK_FD"
AUTOMATIC_VARIABLE = "EKGLOG_DAEMON_AUTOMATIC"
_RETRY_SEC = 60


def run_command(layout: Layout) -> list[str]:
    # -P keeps a folder named `ekglog` in the user's project from standing in for this package.
    return [sys.executable, "-P", "-m", "ekglog", "daemon", "run", "--workspace", layout.root]


def is_wanted(settings: Settings) -> bool:
    """Tell whether hooks may start a daemon. `EKGLOG_AUTO_DAEMON` overrides the setting."""
    given = os.environ.get("EKGLOG_AUTO_DAEMON", "").strip().lower()
    return given not in ("0", "false", "no", "off") if given else settings.auto_daemon


def start_automatically(layout: Layout) -> None:
    """Start a daemon if one is wanted and none runs. It is handed the lock, so many hooks at once start only one."""
    if not layout.exists() or is_locked(layout.daemon_lock) or not is_wanted(load_settings(layout.settings)):
        return
    lock = FileLock(layout.daemon_lock, layout.file_mode())
    if _has_just_failed(layout) or not lock.acquire(0):
        return
    fd = lock.bequeath()
    try:
        os.ftruncate(fd, 0)
        variables = _environment() | {LOCK_VARIABLE: str(fd), AUTOMATIC_VARIABLE: "1"}
        with open(os.devnull, "wb") as nowhere:
            start_detached([*run_command(layout), "--quiet"], nowhere, variables, keep=(fd,))
    finally:
        os.close(fd)


def _has_just_failed(layout: Layout) -> bool:
    """Tell whether the last daemon was started a moment ago, and died before it had written to its lock."""
    known = stamp(layout.daemon_lock)
    return known is not None and not known.size and 0 <= time.time() - known.mtime_ns / 1e9 < _RETRY_SEC


def _environment() -> dict[str, str]:
    """Return the daemon's variables. It loads the same code as this process, and posts to no webhook unasked."""
    dropped = ("EKGLOG_DAEMON_", "EKGLOG_NOTIFY_", *(["PYTHON"] if sys.flags.ignore_environment else []))
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
