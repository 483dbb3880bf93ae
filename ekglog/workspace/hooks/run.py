"""Ends a run of the hook on time. The deadline cuts the advice, and never the record, a rule or the last brief."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ekglog.core.hook_faults import note_fault
from ekglog.core.hook_socket import advice_seconds
from ekglog.core.layout import Layout

# The store may spend this share of the time on reading the log.
_CATCH_UP_SHARE = 0.625
# Only a disk that hangs takes this long to record.
_RECORD_SEC = 25


class Declined(BaseException):
    """Says that the daemon leaves a request to the hook that sent it."""


class Run:
    """Holds what the main thread and the timers share. `started` is when the hook began, on the monotonic clock."""

    def __init__(self, started: float, write: Callable[[bytes], object], announced: Sequence[bytes] = ()) -> None:
        advice_sec = advice_seconds()
        # The lines that a daemon was about to append when it fell silent.
        self.announced = announced
        self._write = write
        # The times, on the monotonic clock, after which the store reads no more of the log, and advice is cut.
        self.deadline = started + advice_sec * _CATCH_UP_SHARE
        self._cut_at = started + advice_sec
        self._record_sec = max(_RECORD_SEC, 2 * advice_sec)
        self.too_late = f"recorded, but the store gave no advice within {advice_sec:g} s; check the machine's load"
        # This returns what to print if the run is cut short or breaks.
        self.standby: Callable[[], bytes] = bytes
        # The folder from which to look for the workspace in which a fault is noted.
        self.place = "."
        self._owed: Callable[[], object] | None = None
        # The timer can end the process only while this is free, which it is while advice is being worked out.
        self._busy = threading.Lock()
        self._busy.acquire()
        self._ended = threading.Event()

    def enter(self, layout: Layout) -> None:
        """Hear which workspace the hook is for, before anything is recorded."""

    def announce(self, lines: bytes) -> None:
        """Hear of lines that are about to be appended to the log."""

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Turn a fault into the standby answer and a note. The timers end with the block."""
        try:
            yield
        except Exception as fault:
            self.print_standby()
            self.note(fault)
        finally:
            self._ended.set()

    def limit_recording(self) -> None:
        threading.Thread(target=self._give_up, daemon=True).start()

    def is_too_late_to_advise(self) -> bool:
        return time.monotonic() >= self._cut_at

    def allow_cut(self, owed: Callable[[], object]) -> None:
        """Let the timer end the process from here on. It first calls `owed`, which records what is still unrecorded."""
        self._owed = owed
        self._busy.release()
        threading.Thread(target=self._cut_advice, daemon=True).start()

    def forbid_cut(self) -> None:
        """Keep the timer from ending the process. If it has begun to, this never returns."""
        self._busy.acquire()

    def print(self, output: bytes) -> None:
        self.standby = bytes
        self._write(output)

    def print_standby(self) -> None:
        try:
            self.print(self.standby())
        except BaseException as fault:
            self.note(fault)

    def note(self, fault: BaseException | str) -> None:
        """Note a fault for `ekglog status`, if that is possible."""
        is_worded = isinstance(fault, str) or type(fault).__module__.startswith("ekglog")
        with suppress(Exception):
            note_fault(self.place, str(fault) if is_worded else repr(fault))

    def _cut_advice(self) -> None:
        if self._ended.wait(self._cut_at - time.monotonic()) or not self._busy.acquire(blocking=False):
            return
        fault: BaseException | str = self.too_late
        try:
            if self._owed:
                self._owed()
        except BaseException as error:
            fault = error
        self.print_standby()
        self._exit(fault)

    def _give_up(self) -> None:
        if not self._ended.wait(self._record_sec):
            self._exit(f"could not record within {self._record_sec:g} s; check the disk")

    def _exit(self, fault: BaseException | str) -> None:
        # The disk may be what hangs, so even the note is not waited for long.
        noting = threading.Thread(target=self.note, args=(fault,), daemon=True)
        noting.start()
        noting.join(self._record_sec / 25)
        os._exit(0)
