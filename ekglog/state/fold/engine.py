"""Answers queries from state that is level with the log, whatever has happened to the store."""

import math
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable
from typing import TypeVar

from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.files import Stamp, stamp
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings, load_settings
from ekglog.state.fold.batch import new_progress
from ekglog.state.fold.follower import Behind, Follower, Progress, StoreBusy, Terms, open_store
from ekglog.state.fold.stage import Stage
from ekglog.state.log.parts import rotated_parts
from ekglog.state.log.spare import restore, safeguard
from ekglog.state.store.database import Store, is_damage

T = TypeVar("T")

# Modification times move in ticks, so a file that changed this recently can change again without showing it.
_TICK_NS = 20_000_000
_ATTEMPTS = 5


class Engine:
    def __init__(self, layout: Layout, slow: Stage, after_fold: Callable[[Follower, Settings], None]) -> None:
        """`after_fold` runs each time the real store has been brought up to date."""
        restore(layout)
        self.layout = layout
        self.settings = Settings()
        # Whether the last catching up left the slow stage behind.
        self.lags = False
        self._slow = slow
        self._after_fold = after_fold
        self._mutex = threading.RLock()
        self._shared = Follower(layout, slow)
        self._private = Follower(layout, slow, private=True)
        self._settings_stamp: Stamp | None = None
        self._watched: list[str] = []
        self._stamps: list[Stamp | None] | None = None
        # The follower whose last catching up ran to its end.
        self._caught_up: Follower | None = None
        _ENGINES.add(self)

    def read(
        self,
        query: Callable[[Store], T],
        *,
        deadline: float | None = None,
        progress: Progress | None = None,
        must_store: bool = False,
        slow_sec: float = math.inf,
        can_skim: bool = False,
    ) -> T:
        """Catch up, then answer. If the store cannot be written, a temporary one serves, unless `must_store`.

        Once the quick stage is level, the slow one gets `slow_sec` seconds for a long backlog. A caller that
        `can_skim` gets `Behind` if the quick stage has a long one.
        """
        with self._mutex:
            try:
                return self._read(self._shared, query, Terms(deadline, progress, slow_sec, can_skim))
            except (OSError, sqlite3.Error, StoreBusy) as error:
                if must_store or deadline is not None:
                    raise self._explained(error) from error
            try:
                # Nothing else will ever bring the slow stage of this store level.
                return self._read(self._private, query, Terms(None, progress, math.inf if slow_sec else 0))
            except (OSError, sqlite3.Error) as error:
                raise self._explained(error) from error

    def start_over(self) -> None:
        with self._mutex:
            self._stamps = self._caught_up = None
            restore(self.layout)
            try:
                self._load_settings()
                try:
                    self._shared.start_over(self.settings)
                except sqlite3.Error as error:
                    if not is_damage(error):
                        raise
                    self._shared.discard()
            except (OSError, sqlite3.Error) as error:
                raise self._explained(error) from error

    @property
    def store_path(self) -> str:
        return self.layout.store

    def is_level(self, slow_sec: float = math.inf) -> bool:
        """Tell whether catching up would find nothing to do. It costs a few `stat` calls."""
        is_done = self._stamps is not None and not (self.lags and slow_sec)
        return is_done and list(map(stamp, self._watched)) == self._stamps

    def close(self) -> None:
        with self._mutex:
            self._stamps = self._caught_up = None
            self._shared.close()
            self._private.close()

    def has_log(self) -> bool:
        return self.layout.exists() or bool(rotated_parts(self.layout.log))

    def pause(self) -> None:
        """Close, and keep all threads out until `resume`: neither a connection nor a held mutex may cross a fork."""
        self._mutex.acquire()
        self.close()

    def resume(self) -> None:
        self._mutex.release()

    def _read(self, follower: Follower, query: Callable[[Store], T], terms: Terms) -> T:
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                if follower.private or not self.is_level(terms.slow_sec):
                    self._load_settings()
                    if not self.has_log():
                        self.lags = False
                        return query(self._empty_store())
                    self._catch_up(follower, terms)
                store = follower.store
                with store.reading():
                    # A rebuild may have begun since the catching up, and a half-built store must not answer.
                    if store.progress.get("generation") == follower.generation:
                        return query(store)
                self._stamps = None
            except sqlite3.Error as error:
                self._stamps = self._caught_up = None
                if not is_damage(error) or not attempts_left:
                    follower.close()
                    raise
                follower.discard()
        if terms.deadline is not None:
            raise Behind
        raise StoreBusy("the store keeps being rebuilt by another process; try again when that has ended")

    def _catch_up(self, follower: Follower, terms: Terms) -> None:
        layout = self.layout
        self._stamps = self._caught_up = None
        if follower.private:
            restore(layout)
        else:
            safeguard(layout)
        plain_parts = [path for path in rotated_parts(layout.log) if not path.endswith(".gz")]
        self._watched = [layout.log, layout.memory, layout.settings, *plain_parts]
        stamps, now = list(map(stamp, self._watched)), time.time_ns()
        self.lags = not follower.catch_up(self.settings, terms)
        self._caught_up = follower
        if not follower.private:
            self._after_fold(follower, self.settings)
            settled = all(abs(now - known[2]) > _TICK_NS for known in stamps if known)
            if settled and stamps[2] == self._settings_stamp:
                self._stamps = stamps

    def _load_settings(self) -> None:
        self._settings_stamp = stamp(self.layout.settings)
        self.settings = load_settings(self.layout.settings) if self._settings_stamp else _DEFAULTS

    def _explained(self, error: Exception) -> EkglogError:
        if isinstance(error, EkglogError):
            return error
        if isinstance(error, OSError):
            return UnusableFile("catch up with the log", error)
        return UnusableFile(f"use {os.path.relpath(self.store_path, self.layout.root)}", str(error))

    def _empty_store(self) -> Store:
        store = open_store("", self._slow)
        store.start_over(new_progress(None, "", is_rebuild=False), self._slow.schema)
        return store


_DEFAULTS = Settings()
_ENGINES: weakref.WeakSet[Engine] = weakref.WeakSet()
_forking = threading.Lock()
_paused: list[Engine] = []


def _pause_for_fork() -> None:
    _forking.acquire()
    _paused[:] = _ENGINES
    for engine in _paused:
        engine.pause()


def _resume_after_fork() -> None:
    while _paused:
        _paused.pop().resume()
    _forking.release()


os.register_at_fork(before=_pause_for_fork, after_in_parent=_resume_after_fork, after_in_child=_resume_after_fork)
