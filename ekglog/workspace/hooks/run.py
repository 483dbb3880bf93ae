"""Ends a run of the hook on time. The deadline cuts the advice, and never the record, a rule or the last brief."""

import _thread
import os
import time
from collections.abc import Callable, Mapping

_ADVICE_SEC = 1.6
# The store may spend this share of the time on reading the log.
_CATCH_UP_SHARE = 0.625
# Only a disk that hangs takes this long to record.
_RECORD_SEC = 25


def advice_seconds(variables: Mapping[str, str]) -> float:
    """Return the time for advice: `EKGLOG_HOOK_SECONDS` if that is a number from 0 to 600, and else the default."""
    try:
        seconds = float(variables.get("EKGLOG_HOOK_SECONDS", _ADVICE_SEC))
    except ValueError:
        return _ADVICE_SEC
    return seconds if 0 <= seconds <= 600 else _ADVICE_SEC


class Run:
    """Holds what the main thread and the timers share."""

    def __init__(self, advice_sec: float = _ADVICE_SEC) -> None:
        started = time.monotonic()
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
        self._busy = _thread.allocate_lock()
        self._busy.acquire()

    def limit_recording(self) -> None:
        _thread.start_new_thread(self._give_up, ())

    def is_too_late_to_advise(self) -> bool:
        return time.monotonic() >= self._cut_at

    def allow_cut(self, owed: Callable[[], object]) -> None:
        """Let the timer end the process from here on. It first calls `owed`, which records what is still unrecorded."""
        self._owed = owed
        _thread.start_new_thread(self._cut_advice, ())
        self._busy.release()

    def forbid_cut(self) -> None:
        """Keep the timer from ending the process. If it has begun to, this never returns."""
        self._busy.acquire()

    def print(self, output: bytes) -> None:
        self.standby = bytes
        while output:
            output = output[os.write(1, output) :]

    def print_standby(self) -> None:
        try:
            self.print(self.standby())
        except BaseException as fault:
            self.note(fault)

    def note(self, fault: BaseException | str) -> None:
        """Note a fault for `ekglog status`, if that is possible."""
        try:
            from ekglog.core.hook_faults import note_fault

            is_worded = isinstance(fault, str) or type(fault).__module__.startswith("ekglog")
            note_fault(self.place, str(fault) if is_worded else repr(fault))
        except BaseException:
            return

    def _cut_advice(self) -> None:
        time.sleep(max(self._cut_at - time.monotonic(), 0))
        self._busy.acquire()
        fault: BaseException | str = self.too_late
        try:
            if self._owed:
                self._owed()
        except BaseException as error:
            fault = error
        self.print_standby()
        self._exit(fault)

    def _give_up(self) -> None:
        time.sleep(self._record_sec)
        self._exit(f"could not record within {self._record_sec:g} s; check the disk")

    def _exit(self, fault: BaseException | str) -> None:
        noted = _thread.allocate_lock()
        noted.acquire()

        def note() -> None:
            self.note(fault)
            noted.release()

        # The disk may be what hangs, so even the note is not waited for long.
        _thread.start_new_thread(note, ())
        noted.acquire(timeout=self._record_sec / 25)
        os._exit(0)
