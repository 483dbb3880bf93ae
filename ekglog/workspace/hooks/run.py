"""Ends a run of the hook on time. The deadline cuts the advice, and never the record, a rule or the last brief."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

from ekglog.core.errors import EkglogError
from ekglog.core.hook_faults import note_fault
from ekglog.core.hook_socket import advice_seconds
from ekglog.core.layout import Layout

T = TypeVar("T")

# The store may spend this share of the time on reading the log.
_CATCH_UP_SHARE = 0.625


class Declined(BaseException):
    """Says that the daemon leaves a request to the hook that sent it."""


class Run:
    """One run of the hook, in its own process or in the daemon. It was `started` at a time on the monotonic clock."""

    def __init__(self, started: float, write: Callable[[bytes], object], announced: Sequence[bytes] = ()) -> None:
        # The lines that a daemon was about to append when it fell silent.
        self.announced = announced
        self._write = write
        # The times, on the monotonic clock, after which the store reads no more of the log, and advice is cut.
        self.deadline = started + advice_seconds() * _CATCH_UP_SHARE
        self._cut_at = started + advice_seconds()
        # This returns what to print if the run is cut short or breaks.
        self.standby: Callable[[], bytes] = bytes
        # The folder from which to look for the workspace in which a fault is noted.
        self.place = "."
        self._has_stray_thread = False

    def enter(self, layout: Layout) -> None:
        """Hear which workspace the hook is for, before anything is recorded."""

    def announce(self, lines: bytes) -> None:
        """Hear of lines that are about to be appended to the log."""

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Turn a fault into the standby answer and a note. If advice was cut, the process ends with the block."""
        try:
            yield
        except Exception as fault:
            try:
                self.print(self.standby())
            except Exception as second_fault:
                self.note(second_fault)
            self.note(fault)
        finally:
            if self._has_stray_thread:
                os._exit(0)

    def in_time(self, advise: Callable[[], T]) -> T:
        """Return what `advise` does, or raise `EkglogError` and leave it running once the time for advice is up."""
        if time.monotonic() < self._cut_at:
            advice = ThreadPoolExecutor().submit(advise)
            if wait([advice], self._cut_at - time.monotonic()).done:
                return advice.result()
            self._has_stray_thread = True
        raise EkglogError(
            f"recorded, but the store gave no advice within {advice_seconds():g} s; check the machine's load"
        )

    def print(self, output: bytes) -> None:
        self.standby = bytes
        self._write(output)

    def note(self, fault: Exception) -> None:
        """Note a fault for `ekglog status`, if that is possible."""
        with suppress(Exception):
            note_fault(self.place, str(fault) if type(fault).__module__.startswith("ekglog") else repr(fault))
