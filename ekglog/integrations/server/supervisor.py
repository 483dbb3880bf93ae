"""Keeps a daemon running beside the server.

The daemon is a child process: in a thread, its folding would take the interpreter from the requests, and
`ekglog daemon stop` would end the server too.
"""

import logging
import subprocess
import time

from ekglog.core.layout import Layout
from ekglog.core.system import is_locked
from ekglog.workspace.daemon.automatic import run_command
from ekglog.workspace.daemon.lifeline import LIFELINE_VARIABLE

_FIRST_REST_SEC = 1.0
_LONGEST_REST_SEC = 60.0
_STOP_SEC = 5.0

log = logging.getLogger("ekglog")


class Supervisor:
    """Starts a daemon whenever none runs, until the one that it started is stopped on purpose."""

    def __init__(self, layout: Layout, variables: dict[str, str]) -> None:
        """`variables` is the daemon's environment."""
        self._variables = variables
        self._layout = layout
        self._child: subprocess.Popen[bytes] | None = None
        self._was_stopped = False
        self._started = self._next_start = time.monotonic()
        self._rest = _FIRST_REST_SEC

    def poll(self) -> None:
        """Reap the child if it has ended, and start one if that is due. It never waits."""
        if self._child and (code := self._child.poll()) is not None:
            self._child.communicate()
            self._child = None
            self._was_stopped = code == 0
            if self._was_stopped:
                log.warning("the daemon was stopped; requests are still answered, and `ekglog daemon start` starts one")
            else:
                self._retry_later(f"the daemon ended with status {code}")
        is_due = not self._child and not self._was_stopped and time.monotonic() >= self._next_start
        if is_due and not is_locked(self._layout.daemon_lock):
            self._start()

    def stop(self) -> None:
        if self._child:
            self._child.terminate()
            try:
                self._child.communicate(timeout=_STOP_SEC)
            except subprocess.TimeoutExpired:
                self._child.kill()
                self._child.wait()
            self._child = None

    def _start(self) -> None:
        self._started = time.monotonic()
        try:
            # In a session of its own, so that Ctrl-C reaches only the server, which first finishes its requests.
            self._child = subprocess.Popen(
                [*run_command(self._layout), "--quiet"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                env={**self._variables, LIFELINE_VARIABLE: "1"},
                start_new_session=True,
            )
        except OSError as error:
            self._retry_later(f"cannot start the daemon: {error}")

    def _retry_later(self, cause: str) -> None:
        now = time.monotonic()
        if now - self._started > _LONGEST_REST_SEC:
            self._rest = _FIRST_REST_SEC
        log.warning("%s; trying again in %g s", cause, self._rest)
        self._next_start, self._rest = now + self._rest, min(2 * self._rest, _LONGEST_REST_SEC)
