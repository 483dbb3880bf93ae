"""Answers a hook in its own process, when no daemon has, and sees to it that a daemon answers the next."""

import os
from collections.abc import Callable
from contextlib import suppress

from ekglog.core.layout import Layout
from ekglog.core.system import is_locked, wait_until_ready
from ekglog.workspace.daemon.automatic import start_automatically
from ekglog.workspace.daemon.sockets import put_up_signpost
from ekglog.workspace.hooks.payload import MOST_BYTES, Payload
from ekglog.workspace.hooks.run import Run

# This is under the five seconds that a client waits, so that the fault can still be noted.
_SILENT_INPUT_SEC = 4.0
_UNCLOSED_INPUT_SEC = 0.2


class _OwnRun(Run):
    def enter(self, layout: Layout) -> None:
        with suppress(OSError):
            start_automatically(layout)
            if is_locked(layout.daemon_lock):
                put_up_signpost(layout.root)


def answer_alone(
    arguments: list[str],
    stdin: bytes,
    started: float,
    announced: list[bytes],
    write: Callable[[bytes], None],
    *,
    has_ended: bool,
) -> None:
    """Print the answer. `stdin` is the input so far, and `announced` the lines that a daemon may have appended."""
    run = _OwnRun(started, write, announced)
    with run.noting_faults():
        run.limit_recording()
        # Imported here, so that a broken installation shows in `ekglog status`.
        from ekglog.workspace.hooks.respond import respond

        run.print(respond(arguments, stdin if has_ended else _with_rest(stdin), run))


def _with_rest(head: bytes) -> bytes:
    """Read stdin to its end, or until it falls silent, which is soon if it has given a whole object."""
    payload = Payload()
    payload.add(head)
    # A small input has been waited for already.
    patience = _UNCLOSED_INPUT_SEC if len(head) > MOST_BYTES else 0
    while wait_until_ready(0, timeout=patience) or (
        not payload.is_whole() and wait_until_ready(0, timeout=_SILENT_INPUT_SEC)
    ):
        if not (more := os.read(0, 1 << 20)):
            break
        payload.add(more)
        patience = _UNCLOSED_INPUT_SEC
    return payload.content()
