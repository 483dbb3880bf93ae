"""Does one run's reading and writing in order, on a thread that lives only while there is work."""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait

from ekglog.integrations.runs.options import Setup

WAIT_SEC = 1.0
_SLOW = "the workspace is slow to answer"
# With this many jobs of a run waiting, or this many threads stuck, the disk is taken to hang and work is dropped.
_MOST_JOBS, _MOST_STUCK = 10_000, 64
_STUCK_SEC = 30
_EXIT_SEC = 3

# The time at which each busy worker began its current job.
_busy: dict[Worker, float] = {}


class Worker:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._jobs: deque[Callable[[], object]] = deque()
        self._lock = threading.Lock()
        # It is done when the thread has run out of jobs.
        self._idle: Future[None] | None = None
        # A run does not wait twice for a thread that has not caught up in between.
        self._given_up: Future[None] | None = None

    def submit(self, job: Callable[[], object]) -> None:
        with self._setup.guard(), self._lock:
            if len(self._jobs) >= _MOST_JOBS or (self._idle is None and _stuck_threads() >= _MOST_STUCK):
                raise TimeoutError(_SLOW)
            self._jobs.append(job)
            if self._idle is None:
                idle: Future[None] = Future()
                idle.set_running_or_notify_cancel()
                threading.Thread(target=self._work, args=(idle,), name="ekglog", daemon=True).start()
                self._idle = idle
                _busy[self] = time.monotonic()

    def wait(self) -> None:
        """Wait until the work is done, or for `WAIT_SEC`."""
        if (idle := self._idle) and idle is not self._given_up:
            wait([idle], WAIT_SEC)
            self._give_up_unless_done(idle)

    async def wait_async(self) -> None:
        if (idle := self._idle) and idle is not self._given_up:
            with self._setup.guard():
                await asyncio.wait([asyncio.wrap_future(idle)], timeout=WAIT_SEC)
                self._give_up_unless_done(idle)

    def _give_up_unless_done(self, idle: Future[None]) -> None:
        if not idle.done():
            self._given_up = idle
            self._setup.warn(_SLOW)

    def _work(self, idle: Future[None]) -> None:
        while job := self._next_job():
            with self._setup.guard():
                job()
        idle.set_result(None)

    def _next_job(self) -> Callable[[], object] | None:
        with self._lock:
            if self._jobs:
                _busy[self] = time.monotonic()
                return self._jobs.popleft()
            self._idle = None
            _busy.pop(self, None)
            return None


def _stuck_threads() -> int:
    now = time.monotonic()
    return sum(now - began > _STUCK_SEC for began in _busy.copy().values())


@atexit.register
def finish_writing() -> None:
    """Give the last events of cancelled and streamed runs, which nobody waits for, time to reach the log."""
    wait([idle for worker in _busy.copy() if (idle := worker._idle)], _EXIT_SEC)


os.register_at_fork(after_in_child=_busy.clear)
