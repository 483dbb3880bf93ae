"""`ekglog-hook CLIENT`: runs inside a coding client, after each of its tool calls.

Whatever happens, it exits 0 and prints either one whole JSON object or nothing: clients replace the tool's result
with the stderr of a hook that fails. By default it ends within two seconds, unless recording alone takes longer. It
imports only what the event in hand needs.
"""

import gc
import os
import sys

from ekglog.workspace.hooks.run import Run, advice_seconds

# This is under the five seconds that a client waits, so that the fault can still be noted.
_SILENT_INPUT_SEC = 4.0
_UNCLOSED_INPUT_SEC = 0.2


def main() -> None:
    # The process is too short-lived to need its cycles collected, and collecting slows its imports.
    gc.disable()
    run = Run(advice_seconds(os.environ))
    try:
        from ekglog.core.system import outlast_stop_signals

        # A client that tires of waiting, or is closed, must not stop the record. The timers end the process.
        outlast_stop_signals()
        run.limit_recording()
        from ekglog.workspace.hooks.respond import respond

        run.print(respond(sys.argv[1:], _read_input(), run))
    except BaseException as fault:
        run.print_standby()
        run.note(fault)
    finally:
        os._exit(0)


def _read_input() -> bytes:
    """Read stdin to its end, or until it falls silent, which is soon if it has given a whole object."""
    from ekglog.core.system import wait_until_ready
    from ekglog.workspace.hooks.payload import Payload

    payload = Payload()
    while wait_until_ready(0, timeout=_UNCLOSED_INPUT_SEC) or (
        not payload.is_whole() and wait_until_ready(0, timeout=_SILENT_INPUT_SEC)
    ):
        if not (more := os.read(0, 1 << 20)):
            break
        payload.add(more)
    return payload.content()
