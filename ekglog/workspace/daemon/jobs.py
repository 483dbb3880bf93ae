"""Does slow work in a child process, so that it never delays advice.

Run as a module, this is that child. It may be killed at any point, and it ends when the daemon does. It spares the
processor by resting. A low priority would starve it on a busy machine, and with it all who wait for a lock that it has.
"""

import logging
import math
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from ekglog.core.errors import EkglogError
from ekglog.core.settings import load_settings
from ekglog.core.text import one_line
from ekglog.workspace.daemon.lifeline import end_with_parent
from ekglog.workspace.facade import Workspace
from ekglog.workspace.publish.publisher import Publisher

_SHORTEST_REST_SEC = 3.0
# A job rests twenty times as long as it worked.
_REST_FACTOR = 20
_LONGEST_REST_SEC = 300.0
_TIDYING_SEC = 0.2
# A job that has run for this long has got over whatever ended the one before.
_WELL_SEC = 5.0


class BackgroundJob:
    """Runs a command whenever it is wanted, with a rest between runs. `options` are those of `Popen`."""

    def __init__(self, name: str, command: list[str], longest_rest: float, **options: Any) -> None:
        self._command, self._options = command, options
        self.name = name
        self._longest_rest = longest_rest
        # The daemon sets this when the log has changed.
        self.wanted = True
        self.error: str | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self.started = time.monotonic()
        self._next_start = -math.inf

    def poll(self, *, may_start: bool = True) -> None:
        """Reap the child if it has ended, and start one if that is due. It never waits."""
        now = time.monotonic()
        if self._child and self._child.poll() is not None:
            last_line = self._child.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
            error = f"{self.name}: {one_line(last_line, 300) or 'killed'}" if self._child.returncode else None
            if error and error != self.error:
                logging.getLogger("ekglog").error("%s", error)
            self.error, self.wanted, self._child = error, self.wanted or bool(error), None
            # A second is taken off for its start-up, and for being noticed late.
            worked = now - self.started - 1.0
            self._next_start = now + min(max(_REST_FACTOR * worked, _SHORTEST_REST_SEC), self._longest_rest)
        if self.wanted and may_start and not self._child and now >= self._next_start:
            self._child = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **self._options
            )
            self.wanted, self.started = False, now

    def keep_running(self, *, may_start: bool) -> None:
        """Poll a job that is meant never to end."""
        self.wanted = True
        self.poll(may_start=may_start)
        if self._child and time.monotonic() - self.started > _WELL_SEC:
            self.error = None

    @property
    def is_running(self) -> bool:
        return self._child is not None

    def cancel(self, patience: float = _TIDYING_SEC) -> None:
        if self._child:
            # This closes its stdin, on which it tidies up and ends.
            with suppress(subprocess.TimeoutExpired):
                self._child.communicate(timeout=patience)
            self._child.kill()
            self._child.wait()
            self._child = None


def daemons_job(name: str, root: str, longest_rest: float = _LONGEST_REST_SEC, module: str = __name__) -> BackgroundJob:
    return BackgroundJob(name, [sys.executable, "-P", "-m", module, name, root], longest_rest)


def run_job(name: str, root: str) -> None:
    end_with_parent()
    workspace = Workspace(root)
    try:
        if name == "relay":
            from ekglog.workspace.link.relay import relay_while_linked

            # The daemon reads stderr only at the end, so a library's remarks would fill the pipe in time.
            logging.disable()
            relay_while_linked(workspace.layout)
        elif workspace.exists() and name == "retention":
            from ekglog.workspace.forgetting import apply_retention
            from ekglog.workspace.link.erasing import erase

            apply_retention(workspace.layout, load_settings(workspace.layout.settings), erase)
        elif workspace.exists():
            publisher = Publisher(workspace.engine)
            {"insights": publisher.publish_insights, "consolidate": publisher.publish_knowledge}[name]()
    except EkglogError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    run_job(*sys.argv[1:])
