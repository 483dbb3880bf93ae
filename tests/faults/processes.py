"""Starts real daemons, and looks at them through their files alone: a query would do their work for them."""

import shutil
import subprocess
import sys

import pytest

from ekglog.workspace.upkeep.health import daemon_state
from tests.support import eventually, published

# A job rests in proportion to how long it took, which on a loaded machine could outlast a test's patience.
_SHORT_RESTS = "from ekglog.workspace.daemon import jobs; jobs._REST_FACTOR, jobs._SHORTEST_REST_SEC = 0, 1"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


class Processes:
    def __init__(self):
        self._started = []

    def start(self, command, **options):
        self._started.append(subprocess.Popen([*map(str, command)], **options))
        return self._started[-1]

    def daemon(self, *, prefix=(), prelude="", watching=None):
        """`prelude` is Python that it runs first. With `watching`, a workspace, this waits until it has started."""
        program = f"{prelude}\n{_SHORT_RESTS}\nfrom ekglog.cli import main\nmain()"
        daemon = self.start([*prefix, sys.executable, "-c", program, "daemon", "run"])
        if watching:
            eventually(lambda: daemon.poll() is not None or daemon_state(watching.layout).pid == daemon.pid)
            assert daemon.poll() is None
        return daemon

    def end_all(self):
        for process in reversed(self._started):
            with process:
                process.kill()


def advice_for(ws, task="t1"):
    try:
        return published(ws.layout.advice_json).get("tasks", {}).get(task, {})
    except FileNotFoundError:
        return {}


def await_strikes(ws, strikes, task="t1"):
    eventually(lambda: advice_for(ws, task).get("strikes", 0) >= strikes)
    assert advice_for(ws, task)["strikes"] == strikes
