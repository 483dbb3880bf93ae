"""Does ekglog's reading and writing beside a host program, which waits for it only briefly and never sees it fail.

A worker's thread lives only while there is work. A pool would not survive a fork, and a stuck one would block the exit.
"""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait

from ekglog.core.guard import Guard

# With this many jobs of a worker waiting, or this many threads stuck, the disk is taken to hang and work is dropped.
_MOST_JOBS, _MOST_STUCK = 10_000, 64
_STUCK_SEC = 10
_EXIT_SEC = 3

# The time at which each busy worker began its current job.
_busy: dict[Worker, float] = {}


class Worker:
    """Does jobs in order. A caller waits at most `wait_sec` for them, and not again until they have caught up."""

    def __init__(self, guard: Guard, wait_sec: float) -> None:
        self._guard = guard
        self._wait_sec = wait_sec
        self._jobs: deque[tuple[Callable[[], object], Future[None]]] = deque()
        self._latest: Future[None] = Future()
        self._was_late = False
        # A finalizer may submit a job at any moment, on any thread.
        self._lock = threading.RLock()

    @property
    def is_late(self) -> bool:
        return self._was_late and self in _busy

    def submit(self, job: Callable[[], object]) -> None:
        with self._guard, self._lock:
            stuck = sum(time.monotonic() - began > _STUCK_SEC for began in _busy.copy().values())
            if stuck:
                self._guard.warn("the workspace is slow to answer")
            if len(self._jobs) >= _MOST_JOBS or (stuck >= _MOST_STUCK and self not in _busy):
                return
            self._latest = Future()
            self._latest.set_running_or_notify_cancel()
            self._jobs.append((job, self._latest))
            if self not in _busy:
                _busy[self], self._was_late = time.monotonic(), False
                try:
                    threading.Thread(target=self._work, name="ekglog", daemon=True).start()
                except RuntimeError:
                    # The interpreter is exiting, and the program's last call is still to be recorded.
                    self._work()

    def wait(self) -> None:
        if self in _busy and not self._was_late and wait([self._latest], self._wait_sec).not_done:
            self._was_late = True

    async def wait_async(self) -> None:
        if self in _busy and not self._was_late:
            with self._guard:
                try:
                    async with asyncio.timeout(self._wait_sec):
                        await asyncio.wrap_future(self._latest)
                except TimeoutError:
                    self._was_late = True

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._jobs:
                    _busy.pop(self, None)
                    return
                job, done = self._jobs.popleft()
                _busy[self] = time.monotonic()
            with self._guard:
                job()
            done.set_result(None)


@atexit.register
def finish_writing() -> None:
    """Give the last events of cancelled and streamed calls, which nobody waits for, time to reach the log."""
    wait([worker._latest for worker in _busy.copy()], _EXIT_SEC)


os.register_at_fork(after_in_child=_busy.clear)
