"""Runs ekglog's work beside a request, which waits for it only briefly and never sees it fail."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

PATIENCE_SEC = 0.1
_WARNING_GAP_SEC = 60


class Errands:
    """A thread for each errand, not a pool: a pool would not survive a fork, and a stuck one would block the exit."""

    def __init__(self, loss: str, most: int) -> None:
        """`loss` says what a fault costs. Beyond `most` at a time, no errand starts."""
        self._loss = loss
        self._most = most
        self._running: list[tuple[threading.Thread, float, Future[None]]] = []
        self._warned = -float("inf")

    def run(self, errand: Callable[[], object]) -> None:
        if done := self.start(errand):
            wait([done], PATIENCE_SEC)

    async def run_async(self, errand: Callable[[], object]) -> None:
        if done := self.start(errand):
            await asyncio.wait([asyncio.wrap_future(done)], timeout=PATIENCE_SEC)

    def start(self, errand: Callable[[], object]) -> Future[None] | None:
        """What to wait for; None while an earlier errand is overdue, so that a stall delays few requests."""
        now = time.monotonic()
        running = self._running = [entry for entry in self._running if entry[0].is_alive() and not entry[2].done()]
        is_stalled = bool(running) and now - running[0][1] > PATIENCE_SEC
        if len(running) >= self._most:
            if is_stalled:
                self.warn("the workspace is slow to answer")
            return None if is_stalled else running[-1][2]
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        thread = threading.Thread(target=self._attempt, args=(errand, done), name="ekglog", daemon=True)
        try:
            thread.start()
        except RuntimeError:
            # The interpreter is exiting, and the program's last call is still to be recorded.
            self._attempt(errand, done)
        self._running.append((thread, now, done))
        return None if is_stalled else done

    def _attempt(self, errand: Callable[[], object], done: Future[None]) -> None:
        try:
            errand()
        except Exception as fault:
            self.warn(fault)
        finally:
            done.set_result(None)

    def warn(self, fault: object) -> None:
        if time.monotonic() - self._warned > _WARNING_GAP_SEC:
            self._warned = time.monotonic()
            logging.getLogger("ekglog").warning("%s: %s", self._loss, fault)
