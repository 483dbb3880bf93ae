"""Keeps one store level with the log.

Whoever holds the lock folds for about a second at most, commits the state and the position together, and lets
go. So any number of processes can catch up at once, and any of them can be killed at any point.
"""

import errno
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ekglog.core.errors import EkglogError
from ekglog.core.files import Stamp, file_size, stamp
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings
from ekglog.core.system import FileLock
from ekglog.state.fold import builds, relayed
from ekglog.state.fold.batch import fold_chunk, new_progress, prune, with_root
from ekglog.state.fold.route import FOLD_VERSION, TABLES
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.tail import Chunk, Position, Tail
from ekglog.state.store.database import FoldProgress, Store, delete_store
from ekglog.state.store.ownership import Ownership, ownership
from ekglog.state.trackers.incidents import has_pending, take_pending
from ekglog.version import __version__

# Called with the bytes read and the bytes there were to read.
Progress = Callable[[int, int], None]

# Each batch reads and writes again the rows that it shares with the last one, so short batches are slow.
_BATCH_SEC = 1.0
_BATCH_ROWS = 15_000
_STUCK_SEC = 10.0
_MOST_MOVES = 50
_INCIDENTS_AT_ONCE = 2000
# The size of the lock's file records where this log has been folded before. It is 0 until it has been.
_IN_USUAL_STORE, _IN_SIDE_STORE_ONLY = 1, 2


class Behind(Exception):
    """The deadline came first. The progress made so far is kept."""


class StoreBusy(EkglogError):
    """Another process holds the store's lock and makes no progress."""


class _TakenOver(Exception):
    """Another build has taken the store since it was opened."""


def store_version(settings: Settings) -> list[object]:
    """Return the version that a store has if this build folded it with these settings."""
    return [__version__, FOLD_VERSION, *settings.folding()]


class Follower:
    def __init__(self, layout: Layout, *, private: bool = False) -> None:
        """A `private` follower works on a temporary store, which starts as the real one."""
        self.layout = layout
        self.private = private
        self.generation = ""
        # The store in use: the usual one, or this build's side store.
        self.path = layout.store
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
                self._leave_incidents_to_other_daemon()
                return
            except _TakenOver:
                self._open(settings)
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
                if self._is_attached() and self._ownership(self.path) is not Ownership.FOREIGN:
                    delete_store(self.path)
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
            before = self._commits()
            if lock.acquire(self._patience()):
                break
            if self._deadline is not None:
                raise Behind
            if self._commits() == before:
                raise StoreBusy(f"a stalled process holds {lock.path}; resume it or end it")
        try:
            yield
        finally:
            lock.release()

    def _commits(self) -> list[Stamp | None]:
        return [stamp(path + "-wal") for path in builds.store_paths(self.layout)]

    def _patience(self) -> float:
        return _STUCK_SEC if self._deadline is None else max(self._deadline - time.monotonic(), 0.0)

    def _version(self) -> list[object]:
        return store_version(self._settings)

    def _is_attached(self) -> bool:
        return self.private or (stamp(self.path) or (None,))[0] == self.store.inode

    def _ownership(self, path: str) -> Ownership:
        found = ownership(path)
        # An unreadable file is taken for a garbled store only where there has been a store.
        had_store = path != self.layout.store or file_size(self.layout.fold_lock) == _IN_USUAL_STORE
        return Ownership.FOREIGN if found is Ownership.UNREADABLE and not had_store else found

    def _open(self, settings: Settings) -> None:
        self._settings = settings
        if self.private:
            self._open_private()
        elif builds.has_other_daemon(self.layout) or not self._open_at(self.layout.store):
            side = builds.side_store(self.layout)
            if not self._open_at(side):
                raise FileExistsError(errno.EEXIST, "the file is not a store of ekglog's", side)

    def _open_private(self) -> None:
        if not self._store:
            self._store = Store("", TABLES)
            side = builds.side_store(self.layout)
            path = side if os.path.exists(side) else self.layout.store
            with suppress(sqlite3.Error, OSError):
                if ownership(path) is Ownership.OURS:
                    self._store.copy_from(path)
        if self.store.version() != self._version():
            self._empty_store()

    def _open_at(self, path: str) -> bool:
        """Open the store at `path`, emptied if it is of another version. Return False if it must be left alone."""
        if self._store and self.path == path and self._is_attached() and self.store.version() == self._version():
            return True
        self.close()
        self.path = path
        found = self._ownership(path)
        if found is Ownership.FOREIGN:
            return False
        if found is Ownership.OURS:
            self._store = Store(path, TABLES, patience=self._patience())
            if self.store.version() == self._version():
                return True
            if self._is_left_to_other_build():
                return False
            self.close()
        with self.lock():
            return self._claim()

    def _claim(self) -> bool:
        """Make the store this build's, if it still may be. The caller holds the lock."""
        found = self._ownership(self.path)
        if found is Ownership.FOREIGN:
            return False
        if found is not Ownership.OURS:
            delete_store(self.path)
            os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, self.layout.file_mode()))
        self._store = Store(self.path, TABLES, patience=self._patience())
        if (version := self.store.version()) != self._version():
            if self._is_left_to_other_build():
                return False
            self._empty_store()
            if builds.build_of(version) != builds.BUILD:
                builds.note_takeover(self.layout, builds.build_of(version))
            builds.delete_unused_stores(self.layout, self.path)
        return True

    def _is_left_to_other_build(self) -> bool:
        is_other = self.path == self.layout.store and builds.build_of(self.store.version()) != builds.BUILD
        return is_other and builds.must_leave_usual_store(self.layout)

    def _empty_store(self) -> None:
        roots = self.store.progress.get("roots", []) if self.store.version() else []
        self.store.start_over(
            new_progress(
                self._version(),
                os.urandom(8).hex(),
                replaying=bool(file_size(self.layout.fold_lock)),
                roots=with_root(roots, self.layout.root),
            )
        )

    def _leave_incidents_to_other_daemon(self) -> None:
        """Drop the pending incidents while a daemon of another build notes them, perhaps under other signatures."""
        while self.path != self.layout.store and builds.has_other_daemon(self.layout):
            with self.store.reading():
                if not has_pending(self.store.tables):
                    return
            with self.lock(), self.store.writing():
                take_pending(self.store.tables, _INCIDENTS_AT_ONCE)

    def _fold_new_lines(self, progress: Progress | None) -> None:
        with self.store.reading():
            known = self._own_progress()
        position: Position = known["position"]
        self.generation = known["generation"]
        tail = Tail(self.layout.log, position, durable=True)
        try:
            total, chunks = tail.unread_bytes(), tail.chunks()
            finished = not (total or tail.edited) and tail.position() == position and not known["replaying"]
            while not finished:
                with self.lock():
                    if not self._is_attached():
                        raise sqlite3.DatabaseError("the store was replaced")
                    with self.store.writing():
                        known = self._own_progress()
                        if (known["position"], known["generation"]) != (position, self.generation):
                            tail.close()
                            tail = Tail(self.layout.log, known["position"], durable=True)
                            chunks, self.generation = tail.chunks(), known["generation"]
                        if not tail.edited:
                            known["roots"] = with_root(known["roots"], self.layout.root)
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
        if builds.build_of(known.get("version")) != builds.BUILD:
            raise _TakenOver
        if known.get("version") != self._version():
            raise StoreBusy("another process is folding this log with other settings; restart it")
        return known

    def _fold_batch(self, chunks: Iterator[Chunk]) -> bool:
        """Fold for a moment, and return whether there was nothing more to fold."""
        stop = time.monotonic() + min(_BATCH_SEC, self._patience())
        finished = True
        for chunk in chunks:
            fold_chunk(chunk, self.store, self._settings, self.layout.root)
            if time.monotonic() >= stop or self.store.cached_rows() >= _BATCH_ROWS:
                finished = False
                break
        if "passes_since" in self.store.progress:
            relayed.end_batch(self.store, self.layout)
        prune(self.store, self._settings)
        return finished

    def _note_folded(self) -> None:
        mark = _IN_USUAL_STORE if self.path == self.layout.store else _IN_SIDE_STORE_ONLY
        if not self.private and file_size(self.layout.fold_lock) not in (mark, _IN_USUAL_STORE):
            os.truncate(self.layout.fold_lock, mark)
