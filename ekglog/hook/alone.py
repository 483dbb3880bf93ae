"""Answers a hook in its own process, when no daemon has, and sees to it that a daemon answers the next."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Timer

from ekglog.clients.readers.values import parse_object
from ekglog.core.errors import EkglogError
from ekglog.core.hook_socket import advice_seconds
from ekglog.core.layout import Layout
from ekglog.core.system import is_locked, wait_until_ready
from ekglog.workspace.daemon.automatic import start_automatically
from ekglog.workspace.daemon.sockets import put_up_signpost
from ekglog.workspace.hooks.payload import MOST_BYTES, gathered
from ekglog.workspace.hooks.run import Run

# This is under the five seconds that a client waits, so that the fault can still be noted.
_SILENT_INPUT_SEC = 4.0
# Only a disk that hangs takes this long to record.
_RECORD_SEC = 25


class _OwnRun(Run):
    def enter(self, layout: Layout) -> None:
        with suppress(OSError):
            start_automatically(layout)
            if is_locked(layout.daemon_lock):
                put_up_signpost(layout.root)

    def give_up(self, waited_sec: float) -> None:
        # The disk may be what hangs, so even the note is not waited for long.
        Timer(1, os._exit, [0]).start()
        self.note(EkglogError(f"could not record within {waited_sec:g} s; check the disk"))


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
    record_sec = max(_RECORD_SEC, 2 * advice_seconds())
    with run.noting_faults():
        Timer(record_sec, run.give_up, [record_sec]).start()
        # Imported here, so that a broken installation shows in `ekglog status`.
        from ekglog.workspace.hooks.respond import respond

        run.print(respond(arguments, stdin if has_ended else gathered(_with_rest(stdin)), run))


def _with_rest(head: bytes) -> Iterator[bytes]:
    """Yield stdin until it ends or falls silent. A client may leave it open after a whole object."""
    yield head
    is_whole = len(head) <= MOST_BYTES and parse_object(head)
    while not is_whole and wait_until_ready(0, timeout=_SILENT_INPUT_SEC) and (more := os.read(0, 1 << 20)):
        yield more
