"""Keeps one store level with the log.

Whoever holds the lock folds for a fraction of a second, commits the state and the position together, and lets
go. So any number of processes can catch up at once, and any of them can be killed at any point.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ekglog.base.config import Settings
from ekglog.base.errors import EkglogError
from ekglog.base.files import stamp
from ekglog.base.layout import Layout
from ekglog.base.system import FileLock
from ekglog.fold.batch import fold_chunk, new_progress, prune
from ekglog.fold.route import FOLD_VERSION, TABLES
from ekglog.log.parts import LogMoved
from ekglog.log.tail import Chunk, Position, Tail
from ekglog.store.database import FoldProgress, Store, delete_store
from ekglog.version import __version__

# Called with the bytes read and the bytes there were to read.
Progress = Callable[[int, int], None]

_BATCH_SEC = 0.25
_STUCK_SEC = 10.0
_MOST_MOVES = 50


class Behind(Exception):
    """The deadline came first. The progress made so far is kept."""


class StoreBusy(EkglogError):
    """Another process holds the store's lock and makes no progress."""


class Follower:
    def __init__(self, layout: Layout, *, private: bool = False) -> None:
        """A `private` follower works on a temporary store that starts as a copy of the real one."""
        self.layout = layout
        self.private = private
        self.generation = ""
        self._store: Store | None = None
        self._settings = Settings()
        self._deadline: float | None = None

    @property
    def store(self) -> Store:
        assert self._store, "catch up first"
        return self._store

    def catch_up(self, settings: Settings, deadline: float | None = None, progress: Progress | None = None) -> None:
        """Fold every line that was in the log when this was called. `deadline` is on the monotonic clock."""
        self._deadline = deadline
        self._open(settings)
        for _ in range(_MOST_MOVES):
            try:
                self._fold_new_lines(progress)
                return
            except LogMoved:
                time.sleep(0.002)
        raise EkglogError(f"{self.layout.log} keeps being replaced while it is read; stop whatever rewrites it")

    def start_over(self, settings: Settings) -> None:
        self._deadline = None
        self._open(settings)
        with self.lock():
            self._empty_store()

    def discard(self) -> None:
        """Delete a damaged store, unless another process has replaced it already."""
        if self._store and not self.private:
            with self.lock():
                if self._is_attached():
                    delete_store(self.layout.store)
        self.close()

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the fold's lock, waiting for as long as the holder keeps committing."""
        if self.private:
            yield
            return
        lock = FileLock(self.layout.fold_lock, self.layout.file_mode())
        while True:
            before = stamp(self.layout.store + "-wal")
            if lock.acquire(self._patience()):
                break
            if self._deadline is not None:
                raise Behind
            if stamp(self.layout.store + "-wal") == before:
                raise StoreBusy(f"a stalled process holds {lock.path}; resume it or end it")
        try:
            yield
        finally:
            lock.release()

    def _patience(self) -> float:
        return _STUCK_SEC if self._deadline is None else max(self._deadline - time.monotonic(), 0.0)

    def _version(self) -> list[object]:
        return [__version__, FOLD_VERSION, self.layout.root, *self._settings.folding()]

    def _is_attached(self) -> bool:
        return self.private or (stamp(self.layout.store) or (None,))[0] == self.store.inode

    def _open(self, settings: Settings) -> None:
        self._settings = settings
        if self._store and not self._is_attached():
            self.close()
        if not self._store:
            self._connect()
        if self.store.version() != self._version():
            with self.lock():
                if self.store.version() != self._version():
                    self._empty_store()

    def _connect(self) -> None:
        path = self.layout.store
        if self.private:
            self._store = Store("", TABLES)
            with suppress(sqlite3.Error):
                self._store.copy_from(path)
            return
        if not (stamp(path) or (0, 0))[1]:
            with self.lock():
                if not (stamp(path) or (0, 0))[1]:
                    delete_store(path)
                    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, self.layout.file_mode()))
                    self._store = Store(path, TABLES, patience=self._patience())
                    self._empty_store()
                    return
        self._store = Store(path, TABLES, patience=self._patience())

    def _empty_store(self) -> None:
        # The lock's file doubles as the sign that this log has been folded before, and that this is a rebuild.
        replaying = bool((stamp(self.layout.fold_lock) or (0, 0))[1])
        self.store.start_over(new_progress(self._version(), os.urandom(8).hex(), replaying=replaying))

    def _fold_new_lines(self, progress: Progress | None) -> None:
        with self.store.reading():
            known = self._own_progress()
        position: Position = known["position"]
        self.generation = known["generation"]
        tail = Tail(self.layout.log, position)
        try:
            total, chunks = tail.unread_bytes(), tail.chunks()
            finished = not total and tail.position() == position and not known["replaying"]
            while not finished:
                with self.lock():
                    if not self._is_attached():
                        raise sqlite3.DatabaseError("the store was replaced")
                    with self.store.writing():
                        known = self._own_progress()
                        if (known["position"], known["generation"]) != (position, self.generation):
                            tail.close()
                            tail = Tail(self.layout.log, known["position"])
                            chunks, self.generation = tail.chunks(), known["generation"]
                        if not tail.edited:
                            finished = self._fold_batch(chunks)
                            position = known["position"] = tail.position()
                            known["replaying"] &= not finished
                    self._note_folded()
                    if tail.edited:
                        self._empty_store()
                if progress:
                    progress(max(total - tail.unread_bytes(), 0), total)
                if not finished and self._deadline is not None and time.monotonic() >= self._deadline:
                    raise Behind
        finally:
            tail.close()

    def _own_progress(self) -> FoldProgress:
        known = self.store.progress
        if known.get("version") != self._version():
            raise StoreBusy("another process is folding this log with other settings; restart it")
        return known

    def _fold_batch(self, chunks: Iterator[Chunk]) -> bool:
        """Fold for a moment, and return whether there was nothing more to fold."""
        stop = time.monotonic() + min(_BATCH_SEC, self._patience())
        finished = True
        for chunk in chunks:
            fold_chunk(chunk, self.store, self._settings, self.layout.root)
            if time.monotonic() >= stop:
                finished = False
                break
        prune(self.store, self._settings)
        return finished

    def _note_folded(self) -> None:
        if not self.private and not (stamp(self.layout.fold_lock) or (0, 0))[1]:
            os.truncate(self.layout.fold_lock, 1)
