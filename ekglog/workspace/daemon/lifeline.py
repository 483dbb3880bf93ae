"""Ends a daemon when the server that started it has gone, however that died."""

import os
import threading

from ekglog.core.system import end_process

# It says that stdin is a pipe whose other end only the server holds. Both outlast the `exec` of an upgrade.
LIFELINE_VARIABLE = "EKGLOG_DAEMON_LIFELINE"


def watch_lifeline() -> None:
    if os.environ.get(LIFELINE_VARIABLE):
        threading.Thread(target=_stop_at_end_of_input, daemon=True).start()


def _stop_at_end_of_input() -> None:
    os.read(0, 1)
    end_process(os.getpid(), by_force=False)
