"""Keeps a daemon running beside the server.

The daemon is a child process: in a thread, its folding would take the interpreter from the requests, and
`ekglog daemon stop` would end the server too.
"""

import logging
import subprocess
import threading
import time
from contextlib import suppress

from ekglog.core.layout import Layout
from ekglog.core.system import is_locked
from ekglog.workspace.daemon.automatic import run_command
from ekglog.workspace.daemon.lifeline import LIFELINE_VARIABLE

POLL_SEC = 0.5
_FIRST_REST_SEC = 1.0
_LONGEST_REST_SEC = 60.0
_STOP_SEC = 5.0

log = logging.getLogger("ekglog")


def keep_daemon(layout: Layout, variables: dict[str, str], ended: threading.Event) -> None:
    """Start a daemon whenever none runs, until the server has `ended` or the daemon is stopped on purpose."""
    rest = 0.0
    while not ended.is_set():
        if is_locked(layout.daemon_lock):
            ended.wait(POLL_SEC)
            continue
        started = time.monotonic()
        if not (fault := _run_daemon(layout, variables, ended)):
            return
        has_lasted = time.monotonic() - started > _LONGEST_REST_SEC
        rest = _FIRST_REST_SEC if has_lasted or not rest else min(2 * rest, _LONGEST_REST_SEC)
        log.warning("%s; trying again in %g s", fault, rest)
        ended.wait(rest)


def _run_daemon(layout: Layout, variables: dict[str, str], ended: threading.Event) -> str | None:
    """Run a daemon to its end or the server's, and return its fault if it had one."""
    try:
        # In a session of its own, so that Ctrl-C reaches only the server, which first finishes its requests.
        child = subprocess.Popen(
            [*run_command(layout), "--quiet"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env={**variables, LIFELINE_VARIABLE: "1"},
            start_new_session=True,
        )
    except OSError as error:
        return f"cannot start the daemon: {error}"
    with child:
        while child.poll() is None:
            if ended.wait(POLL_SEC):
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_STOP_SEC)
                child.kill()
                return None
    if child.returncode:
        return f"the daemon ended with status {child.returncode}"
    log.warning("the daemon was stopped; requests are still answered, and `ekglog daemon start` starts one")
    return None
