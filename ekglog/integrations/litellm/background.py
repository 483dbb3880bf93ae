"""Runs ekglog's work beside a request, which waits for it only briefly and never sees it fail."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import NamedTuple

from ekglog.integrations.rare_warning import RareWarning

WAIT_SEC = 0.1


class _Running(NamedTuple):
    thread: threading.Thread
    # When it started, by the monotonic clock.
    started: float
    done: Future[None]


class BackgroundCalls:
    """Runs each call in its own thread. A pool would not survive a fork, and a stuck one would block the exit."""

    def __init__(self, warning: str, limit: int) -> None:
        """`warning` says what a fault costs. No call starts while `limit` of them are running."""
        self.warn = RareWarning(warning)
        self._limit = limit
        self._running: list[_Running] = []

    def run(self, work: Callable[[], object]) -> None:
        if done := self.start(work):
            wait([done], WAIT_SEC)

    async def run_async(self, work: Callable[[], object]) -> None:
        if done := self.start(work):
            await asyncio.wait([asyncio.wrap_future(done)], timeout=WAIT_SEC)

    def start(self, work: Callable[[], object]) -> Future[None] | None:
        """Start the work and return what to wait for, or None while earlier work is overdue, to delay few requests."""
        now = time.monotonic()
        running = self._running = [
            entry for entry in self._running if entry.thread.is_alive() and not entry.done.done()
        ]
        is_stalled = bool(running) and now - running[0].started > WAIT_SEC
        if len(running) >= self._limit:
            if is_stalled:
                self.warn("the workspace is slow to answer")
            return None if is_stalled else running[-1].done
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        thread = threading.Thread(target=self._attempt, args=(work, done), name="ekglog", daemon=True)
        try:
            thread.start()
        except RuntimeError:
            # The interpreter is exiting, and the program's last call is still to be recorded.
            self._attempt(work, done)
        self._running.append(_Running(thread, now, done))
        return None if is_stalled else done

    def _attempt(self, work: Callable[[], object], done: Future[None]) -> None:
        try:
            work()
        except Exception as fault:
            self.warn(fault)
        finally:
            done.set_result(None)
