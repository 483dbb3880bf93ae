"""Answers within a time limit. A thread does the catching up, and goes on with it after the limit has passed."""

import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from ekglog.core.errors import EkglogError
from ekglog.core.files import stamp
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings, load_settings
from ekglog.core.text import safe_name
from ekglog.state.fold.engine import Engine
from ekglog.state.fold.follower import Behind, Follower, StoreBusy, open_store, store_version
from ekglog.state.fold.stage import Stage
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.tail import Tail
from ekglog.state.store.database import StageProgress, Store, is_damage
from ekglog.state.store.ownership import is_foreign

T = TypeVar("T")

_ATTEMPTS = 3


class _Stopped(Exception):
    """The engine was closed, so the catching up ends after the batch that it has committed."""


class _Pass:
    """One catching up, shared by all who asked for one before it began."""

    def __init__(self) -> None:
        self.ended = threading.Event()
        self.stopped = False
        self.slow_sec = 0.0
        self.error: Exception | None = None

    def end_if_stopped(self, *_: int) -> None:
        if self.stopped:
            raise _Stopped


class TimelyEngine(Engine):
    """An engine that can also answer without waiting for the log, the fold's lock or another thread's query."""

    def __init__(self, layout: Layout, slow: Stage, after_fold: Callable[[Follower, Settings], None]) -> None:
        # It guards the three fields below, and is never held for long.
        self._state = threading.Condition()
        self._running: _Pass | None = None
        self._next: _Pass | None = None
        self._side_readers = 0
        # A query found its store damaged. Replacing that needs the fold's lock, so it is left to the next pass.
        self._damaged: Follower | None = None
        super().__init__(layout, slow, after_fold)

    def read_within(
        self,
        query: Callable[[Store], T],
        timeout: float | None,
        slow_sec: float = math.inf,
        *,
        about: str | None = None,
    ) -> tuple[T, bool]:
        """Return the answer, and whether it is behind the log. `timeout` bounds all waiting, but not `query` itself.

        A query that does not read the slow stage gives it no seconds, and is not behind on its account.
        With no timeout, one that is only `about` a task (or, if that is empty, providers) skims a long backlog.
        """

        def ask(store: Store) -> tuple[T, bool]:
            return query(store), self.lags and slow_sec > 0

        if timeout is None:
            with self._mutex:
                with suppress(Behind):
                    return self.read(ask, slow_sec=slow_sec, can_skim=about is not None)
                # The usual way meets the same faults again, and knows what to do about them.
                with suppress(sqlite3.Error, OSError, StoreBusy):
                    if skimmed := self._shared.skim(safe_name(about or ""), query):
                        return skimmed[0], True
                return self.read(ask, slow_sec=slow_sec)
        deadline = time.monotonic() + checked_timeout(timeout)
        if self.is_level(slow_sec) and (answers := self._answer_as_caught_up(ask, deadline=0)):
            return answers[0]
        for _ in range(_ATTEMPTS):
            # Another thread's query may hold the mutex for long, with nothing left to fold.
            if self.is_level(slow_sec) and (found := self._read_on_the_side(query, slow_sec))[1] is False:
                return found
            if not self._wait_for_pass(deadline, slow_sec) or not self.has_log():
                break
            if answers := self._answer_as_caught_up(ask, deadline):
                return answers[0]
        return self._read_on_the_side(query, slow_sec)

    def close(self) -> None:
        self._stop_passes()
        super().close()

    def pause(self) -> None:
        self._stop_passes()
        super().pause()
        self._state.acquire()
        self._state.wait_for(lambda: not self._side_readers)
        # No thread crosses a fork, so the next query must start its own.
        self._stop_passes()

    def resume(self) -> None:
        self._state.release()
        super().resume()

    def _stop_passes(self) -> None:
        with self._state:
            for each in filter(None, (self._running, self._next)):
                each.stopped = True
                each.ended.set()
            self._running = self._next = None

    def _wait_for_pass(self, deadline: float, slow_sec: float) -> bool:
        """Have all that is in the log by now folded, and tell whether that was done in time."""
        with self._state:
            wanted = self._next or _Pass()
            wanted.slow_sec = max(wanted.slow_sec, slow_sec)
            if self._running:
                self._next = wanted
            else:
                threading.Thread(target=self._run, args=(wanted,), name="ekglog-catch-up", daemon=True).start()
                self._running = wanted
        if not wanted.ended.wait(_left(deadline)) or wanted.stopped:
            return False
        if wanted.error:
            raise wanted.error
        return True

    def _run(self, current: _Pass | None) -> None:
        while current:
            try:
                with suppress(_Stopped), self._mutex:
                    current.end_if_stopped()
                    if damaged := self._damaged:
                        self._damaged = self._caught_up = self._stamps = None
                        damaged.discard()
                    self.read(lambda _: None, progress=current.end_if_stopped, slow_sec=current.slow_sec)
            except Exception as error:
                current.error = error
            with self._state:
                if current.stopped:
                    return
                current.ended.set()
                current = self._running = self._next
                self._next = None

    def _answer_as_caught_up(self, query: Callable[[Store], T], deadline: float) -> list[T]:
        """Return the answer from the store that was last brought level, or nothing if that cannot be used."""
        if not self._mutex.acquire(timeout=_left(deadline)):
            return []
        try:
            if follower := self._caught_up:
                with follower.store.reading():
                    if follower.store.progress.get("generation") == follower.generation:
                        return [query(follower.store)]
            self._stamps = None
        except sqlite3.Error as error:
            self._stamps = None
            if not is_damage(error):
                raise self._explained(error) from error
            self._damaged, self._caught_up = follower, None
        finally:
            self._mutex.release()
        return []

    def _read_on_the_side(self, query: Callable[[Store], T], slow_sec: float) -> tuple[T, bool]:
        """Answer from the last commit, through a connection that waits for nobody."""
        if stamp(self.layout.settings) != self._settings_stamp:
            self.settings = load_settings(self.layout.settings)
        if not self.has_log():
            return query(self._empty_store()), False
        path = self.layout.store
        with self._state:
            self._side_readers += 1
        try:
            with suppress(sqlite3.Error, OSError, LogMoved):
                if os.path.isfile(path) and not is_foreign(path):
                    with closing(open_store(path, self._slow, patience=0, read_only=True)) as store:
                        if store.version() == store_version(self.settings):
                            with store.reading():
                                if (behind := self._is_behind(store, slow_sec)) is not None:
                                    return query(store), behind
        finally:
            with self._state:
                self._side_readers -= 1
                self._state.notify_all()
        return query(self._empty_store()), True

    def _is_behind(self, store: Store, slow_sec: float) -> bool | None:
        """Tell whether the log has more than the store, or return None if the store must not answer at all.

        Half way through a rebuild, it holds the distant past, with escalations that were resolved long ago.
        """
        progress = store.progress
        needed: StageProgress = progress["slow"] if slow_sec == math.inf else progress
        if (progress["is_rebuild"] and not needed["is_built"]) or progress["version"] != store_version(self.settings):
            return None
        with closing(Tail(self.layout.log, (progress["slow"] if slow_sec else progress)["position"])) as tail:
            return None if tail.edited else tail.unread_bytes() > 0


def checked_timeout(timeout: object) -> float:
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout >= 0:
        raise EkglogError(f"the timeout must be a number of seconds, 0 or more, not {timeout!r:.60}")
    return min(timeout, threading.TIMEOUT_MAX / 2)


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.0)
