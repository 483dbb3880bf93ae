import os
import time
from pathlib import Path

from ekglog.workspace.daemon import control
from ekglog.workspace.upkeep.health import daemon_state
from tests.faults.processes import advice_for, await_strikes
from tests.support import error, eventually, log_of, run, write


def test_the_daemon_erases_old_events_and_compresses_a_new_part(ws):
    Path(ws.layout.settings).write_text("keep_days = 30\ncompress_parts = true\nwrite_snapshot = false\n")
    ws.layout.create()
    ws.forget(keep_days=30)
    write(ws, error(log="ancient", task_id="old", time=time.time() - 90 * 86400), error(time=time.time()))
    run("daemon", "start")
    try:
        eventually(lambda: b"ancient" not in log_of(ws).read_bytes())
        run("rotate")
        eventually(lambda: list(Path(ws.layout.memory).glob("*.gz")))
        write(ws, error(time=time.time()))
        await_strikes(ws, 2)
        assert not advice_for(ws, "old") and not os.path.exists(ws.layout.snapshot)
        assert daemon_state(ws.layout).error is None
    finally:
        control.stop(ws.layout)
