"""`ekglog-hook CLIENT`: runs inside a coding client, after each of its tool calls.

Whatever happens, it exits 0 within two seconds and prints either one whole JSON object or nothing: clients
replace the tool's result with the stderr of a hook that fails. It imports only what the event in hand needs.
"""

from __future__ import annotations

import _thread
import gc
import os
import sys
import time

_CATCH_UP_SEC = 1.0
_GIVE_UP_SEC = 1.6


def main() -> None:
    started = time.monotonic()
    # The process is too short-lived to need its cycles collected, and collecting slows its imports.
    gc.disable()
    # Where a fault is noted: the workspace, once the input has named it.
    places = ["."]
    try:
        _thread.start_new_thread(_give_up, (places,))
        from ekglog.hook.respond import respond

        output = respond(sys.argv[1:], sys.stdin.buffer.read(), places, deadline=started + _CATCH_UP_SEC)
        while output:
            output = output[os.write(1, output) :]
    except BaseException as fault:
        _note(places, str(fault) if type(fault).__module__.startswith("ekglog") else repr(fault))
    finally:
        os._exit(0)


def _give_up(places: list[str]) -> None:
    time.sleep(_GIVE_UP_SEC)
    # The disk may be what hangs, so even the note gets only a moment.
    _thread.start_new_thread(_note, (places, f"gave up after {_GIVE_UP_SEC} s; check the disk and the machine's load"))
    time.sleep(0.1)
    os._exit(0)


def _note(places: list[str], fault: str) -> None:
    try:
        from ekglog.base.faults import note_fault

        note_fault(places[-1], fault)
    except BaseException:
        return
