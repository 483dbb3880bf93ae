"""`ekglog-hook CLIENT`: runs inside a coding client, after each of its tool calls.

It hands its input to the workspace's daemon and prints the answer. If none comes, it loads the rest of ekglog and does
the same work itself. Whatever happens, it exits 0 and prints either one whole JSON object or nothing: clients replace
the tool's result with the stderr of a hook that fails. It imports only modules that Python has built in or loaded.
"""

import _signal  # type: ignore[import-not-found]
import gc
import os
import select
import sys
import time

from ekglog.core.hook_socket import ask_daemon

# A larger input has to be shortened as it arrives.
_HANDED_BYTES = 4 << 20
_UNCLOSED_INPUT_SEC = 0.2


def main() -> None:
    started = time.monotonic()
    # The process is too short-lived to need its cycles collected, and collecting slows its imports.
    gc.disable()
    try:
        # A client that tires of waiting, or is closed, must not stop the record.
        for number in (_signal.SIGHUP, _signal.SIGINT, _signal.SIGTERM):
            _signal.signal(number, lambda *_: None)
        stdin, has_ended = _read_input()
        answer, announced = ask_daemon(sys.argv[1:], stdin, started) if has_ended else (None, [])
        if answer is None:
            from ekglog.hook.alone import answer_alone

            answer_alone(sys.argv[1:], stdin, started, announced, _print, has_ended=has_ended)
        else:
            _print(answer)
    finally:
        os._exit(0)


def _read_input() -> tuple[bytes, bool]:
    """Read stdin until it ends, falls silent or grows large. Return it, and whether it has ended."""
    received = bytearray()
    while len(received) <= _HANDED_BYTES and select.select([0], [], [], _UNCLOSED_INPUT_SEC)[0]:
        if not (more := os.read(0, 1 << 16)):
            return bytes(received), True
        received += more
    return bytes(received), False


def _print(output: bytes) -> None:
    while output:
        output = output[os.write(1, output) :]
