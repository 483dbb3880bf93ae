"""Finishes a long catching up in a detached process, when no daemon will. Run as a module, this is that process."""

import os
import sys

from ekglog.advice.slow_stage import SLOW
from ekglog.core.files import file_size
from ekglog.core.layout import Layout
from ekglog.core.system import FileLock, is_locked, start_detached
from ekglog.state.fold.builds import has_other_daemon
from ekglog.state.fold.engine import Engine
from ekglog.state.log.parts import rotated_parts
from ekglog.workspace.publish.incidents import write_incidents

_LOCK_NAME = "catch-up.lock"
# The next hook reads a log of this size by itself.
_SMALL_LOG_BYTES = 1 << 18


def is_catching_up(layout: Layout) -> bool:
    return is_locked(layout.own(_LOCK_NAME))


def catch_up_in_background(layout: Layout) -> None:
    """Start the process, unless the log is small or another process is seeing to it."""
    if is_catching_up(layout) or (is_locked(layout.daemon_lock) and not has_other_daemon(layout)):
        return
    if file_size(layout.log) > _SMALL_LOG_BYTES or rotated_parts(layout.log):
        # It must load the same build as this process, so it heeds PYTHONPATH only if this one does.
        flags = "-EP" if sys.flags.ignore_environment else "-P"
        with open(os.devnull, "wb") as nowhere:
            start_detached([sys.executable, flags, "-m", __name__, layout.root], nowhere)


def _catch_up(layout: Layout) -> None:
    lock = FileLock(layout.own(_LOCK_NAME), layout.file_mode())

    def end_if_removed(done: int, total: int) -> None:
        if not lock.is_intact():
            sys.exit()

    # Whoever asks whether the lock is held takes it for an instant.
    if os.path.isdir(layout.derived) and lock.acquire(0.2):
        engine = Engine(layout, SLOW, write_incidents)
        engine.read(lambda _: None, progress=end_if_removed, must_store=True)
        engine.close()


if __name__ == "__main__":
    _catch_up(Layout(sys.argv[1]))
