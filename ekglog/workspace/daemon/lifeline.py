"""Ends a child when the process that started it has gone, however that died."""

import os
import signal
import threading
from collections.abc import Callable

# It says that stdin is a pipe whose other end only the server holds. Both outlast the `exec` of an upgrade.
LIFELINE_VARIABLE = "EKGLOG_DAEMON_LIFELINE"


def end_with_parent(end: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `end` when stdin closes. Only the parent may hold its other end."""

    def wait() -> None:
        os.read(0, 1)
        end()

    threading.Thread(target=wait, daemon=True).start()


def watch_lifeline() -> None:
    if os.environ.get(LIFELINE_VARIABLE):
        end_with_parent(lambda: os.kill(os.getpid(), signal.SIGTERM))
