"""Ends a run of the hook on time. The deadline cuts the advice, and never the record."""

from __future__ import annotations

import _thread
import os
import time
from collections.abc import Callable

_CATCH_UP_SEC = 1.0
_ADVICE_SEC = 1.6
# Only a disk that hangs takes this long to record.
_RECORD_SEC = 25
TOO_LATE = f"recorded, but gave no advice within {_ADVICE_SEC} s; check the machine's load"


class Run:
    """Holds what the main thread and the timers share."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        # The time, on the monotonic clock, after which the store reads no more of the log.
        self.deadline = self._started + _CATCH_UP_SEC
        # The folder from which to look for the workspace in which a fault is noted.
        self.place = "."
        self._owed: Callable[[], object] | None = None
        # The timer can end the process only while this is free, which it is while advice is being worked out.
        self._busy = _thread.allocate_lock()
        self._busy.acquire()

    def limit_recording(self) -> None:
        _thread.start_new_thread(self._give_up, ())

    def is_too_late_to_advise(self) -> bool:
        return time.monotonic() - self._started >= _ADVICE_SEC

    def allow_cut(self, owed: Callable[[], object]) -> None:
        """Let the timer end the process from here on. It first calls `owed`, which records what is still unrecorded."""
        self._owed = owed
        _thread.start_new_thread(self._cut_advice, ())
        self._busy.release()

    def forbid_cut(self) -> None:
        """Keep the timer from ending the process. If it has begun to, this never returns."""
        self._busy.acquire()

    def note(self, fault: BaseException | str) -> None:
        """Note a fault for `ekglog status`, if that is possible."""
        try:
            from ekglog.base.faults import note_fault

            is_worded = isinstance(fault, str) or type(fault).__module__.startswith("ekglog")
            note_fault(self.place, str(fault) if is_worded else repr(fault))
        except BaseException:
            return

    def _cut_advice(self) -> None:
        time.sleep(max(self._started + _ADVICE_SEC - time.monotonic(), 0))
        self._busy.acquire()
        fault: BaseException | str = TOO_LATE
        try:
            if self._owed:
                self._owed()
        except BaseException as error:
            fault = error
        self._exit(fault)

    def _give_up(self) -> None:
        time.sleep(_RECORD_SEC)
        self._exit(f"could not record within {_RECORD_SEC} s; check the disk")

    def _exit(self, fault: BaseException | str) -> None:
        # The disk may be what hangs, so even the note gets only a moment.
        _thread.start_new_thread(self.note, (fault,))
        time.sleep(0.1)
        os._exit(0)
