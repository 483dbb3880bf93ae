"""Keeps one store level with the log.

Whoever holds the lock folds for about a second at most, commits the state and the position together, and lets
go. So any number of processes can catch up at once, and any of them can be killed at any point.

Two stages that stand at the same position share one pass. A query that cannot wait for the slow stage leaves it
behind on a long backlog, and it follows later by itself. A query that can skim the log gives a long backlog only
a turn, so that repeated queries still get through it.
"""

import errno
import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeVar

from ekglog.core.errors import EkglogError
from ekglog.core.files import Stamp, file_size, stamp
from ekglog.core.layout import Layout
from ekglog.core.origin import stored_progress
from ekglog.core.settings import Settings
from ekglog.core.system import FileLock
from ekglog.state.fold import builds
from ekglog.state.fold.batch import Batch, new_progress, prune, with_root
from ekglog.state.fold.quick_stage import QUICK
from ekglog.state.fold.skim import skim
from ekglog.state.fold.stage import Stage
from ekglog.state.log.first_seen import FirstSeen
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.tail import Chunk, Tail
from ekglog.state.store.database import FoldProgress, Store, delete_store
from ekglog.state.store.ownership import is_foreign
from ekglog.state.trackers.incidents import drop_pending
from ekglog.version import FOLD_VERSION

T = TypeVar("T")

# Called with the bytes read and the bytes there were to read.
Progress = Callable[[int, int], None]

# Each batch reads and writes again the rows that it shares with the last one, so short batches are slow.
_BATCH_SEC = 1.0
_BATCH_ROWS = 15_000
_STUCK_SEC = 10.0
_MOST_MOVES = 50
# Both stages fold a backlog of this size, however little time the slow one is given.
_SMALL_BYTES = 1 << 20
# A query that can skim leaves a backlog of more than this, after folding for a turn that grows with the backlog.
_LONG_BYTES = 4 << 20
_SHORTEST_TURN_SEC, _TURN_SEC_PER_BYTE = 0.3, 3e-9
# This is longer than a waiting process sleeps between its tries for the lock.
_YIELD_SEC = 0.01


class Behind(Exception):
    """The deadline came first. The progress made so far is kept."""


class StoreBusy(EkglogError):
    """Another process holds the store's lock and makes no progress."""


class Terms(NamedTuple):
    """What a query asks of the catching up."""

    # This is on the monotonic clock.
    deadline: float | None = None
    progress: Progress | None = None
    # The seconds that the slow stage gets for a long backlog, once the quick one is level.
    slow_sec: float = math.inf
    can_skim: bool = False


def store_version(settings: Settings) -> list[object]:
    """Return the version that a store has if this build folded it with these settings."""
    return [FOLD_VERSION, *settings.folding()]


class Follower:
    def __init__(self, layout: Layout, slow: Stage, *, private: bool = False) -> None:
        """A `private` follower works on a temporary store, which starts as the real one."""
        self.layout = layout
        self.private = private
        self.generation = ""
        self._slow = slow
        self._store: Store | None = None
        self._settings = Settings()
        self._deadline: float | None = None
        self._seen = FirstSeen(layout, read_only=private)

    @property
    def store(self) -> Store:
        assert self._store, "catch up first"
        return self._store

    def catch_up(self, settings: Settings, terms: Terms) -> bool:
        """Fold every line that is in the log by now, and return whether the slow stage has got through them too."""
        self._deadline = terms.deadline
        self._open(settings)
        for _ in range(_MOST_MOVES):
            try:
                self._follow(QUICK, terms)
                with self.store.reading():
                    if _are_together(self._own_progress()):
                        return True
                return terms.slow_sec > 0 and self._follow(self._slow, terms)
            except LogMoved:
                time.sleep(0.002)
        raise EkglogError(f"{self.layout.log} keeps being replaced while it is read; stop whatever rewrites it")

    def skim(self, task: str, query: Callable[[Store], T]) -> list[T]:
        """Return the answer from the lines that bear on the task, or nothing if skimming does not serve."""
        with suppress(LogMoved), self.store.trying(QUICK.tables):
            self._own_progress()
            # Forgetting moves lines, and deletes the store.
            if skim(self.store, self.layout, self._settings, task) and self._is_attached():
                return [query(self.store)]
        return []

    def start_over(self, settings: Settings) -> None:
        self._deadline = None
        self._open(settings)
        with self.lock():
            self._empty_store()

    def discard(self) -> None:
        """Delete a damaged store, unless another process has replaced it already."""
        if self._store and not self.private:
            with self.lock():
                if self._is_attached() and not is_foreign(self.layout.store):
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
        return [stamp(path + "-wal") for path in (self.layout.store, *self.layout.other_stores())]

    def _patience(self) -> float:
        return _STUCK_SEC if self._deadline is None else max(self._deadline - time.monotonic(), 0.0)

    def _version(self) -> list[object]:
        return store_version(self._settings)

    def _is_attached(self) -> bool:
        return self.private or (stamp(self.layout.store) or (None,))[0] == self.store.inode

    def _open(self, settings: Settings) -> None:
        """Open the store, emptied if other settings have shaped it."""
        self._settings, path = settings, self.layout.store
        if self._store and self._is_attached() and self.store.version() == self._version():
            return
        self.close()
        if self.private:
            self._store = open_store("", self._slow)
            with suppress(sqlite3.Error, OSError):
                if os.path.isfile(path) and not is_foreign(path):
                    self._store.copy_from(path)
        elif is_foreign(path):
            raise FileExistsError(errno.EEXIST, "the file is not a store of ekglog's, so move it away", path)
        elif file_size(path):
            self._store = open_store(path, self._slow, self._patience())
            if self.store.version() == self._version():
                return
        with self.lock():
            if not self.private:
                self.close()
                if not file_size(path):
                    delete_store(path)
                    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, self.layout.file_mode()))
                self._store = open_store(path, self._slow, self._patience())
            if self.store.version() != self._version():
                self._empty_store()

    def _empty_store(self) -> None:
        """Begin the store again. A new one takes from that of another fold version what the log does not say."""
        is_new = not self.store.version()
        others = self.layout.other_stores() if is_new else []
        earlier = stored_progress(others[-1]) if others else None if is_new else dict(self.store.progress)
        # The lock's file is empty until the log has been folded.
        progress = new_progress(self._version(), os.urandom(8).hex(), is_rebuild=bool(file_size(self.layout.fold_lock)))
        match earlier:
            case {"roots": list(roots)}:
                progress["roots"] = [root for root in roots if isinstance(root, str)]
        match earlier:
            case {"last": int(last) | float(last)} if is_new:
                progress["noted_until"] = last
        progress["roots"] = with_root(progress["roots"], self.layout.root)
        self.store.start_over(progress, self._slow.schema)

    def _follow(self, stage: Stage, terms: Terms) -> bool:
        """Bring a stage to the end of the log. Return False if it is the slow one, and its seconds ran out first."""
        with self.store.reading():
            generation, own = self._own_progress()["generation"], self.store.progress_of(stage.name)
        position = own["position"]
        tail = Tail(self.layout.log, position, durable=True)
        try:
            total, chunks = tail.unread_bytes(), tail.chunks()
            is_patient = terms.slow_sec == math.inf or total <= _SMALL_BYTES
            give_up = math.inf if is_patient or stage is QUICK else time.monotonic() + terms.slow_sec
            if terms.can_skim and stage is QUICK and total > _LONG_BYTES and not self.private:
                self._deadline = time.monotonic() + max(_SHORTEST_TURN_SEC, total * _TURN_SEC_PER_BYTE)
            finished = not (total or tail.edited) and tail.position() == position and own["is_built"]
            while not finished and time.monotonic() < give_up:
                stages = [stage]
                with self.lock():
                    if not self._is_attached():
                        raise sqlite3.DatabaseError("the store was replaced")
                    with self.store.writing(stage.name):
                        known, own = self._own_progress(), self.store.progress_of(stage.name)
                        if (own["position"], known["generation"]) != (position, generation):
                            tail.close()
                            tail = Tail(self.layout.log, own["position"], durable=True)
                            chunks, generation = tail.chunks(), known["generation"]
                        if stage is QUICK and _are_together(known) and is_patient:
                            stages.append(self._slow)
                        if not tail.edited:
                            finished = self._fold_batch(stages, tail, chunks, give_up)
                            position = own["position"]
                    self._note_folded(finished)
                    if tail.edited:
                        self._empty_store()
                if terms.progress:
                    terms.progress(max(total - tail.unread_bytes(), 0), total)
                if not finished and self._deadline is not None and time.monotonic() >= self._deadline:
                    raise Behind
                if not finished and self._slow in stages:
                    # A query that needs only the quick stage may be waiting for the lock.
                    time.sleep(_YIELD_SEC)
        finally:
            tail.close()
            self._deadline = terms.deadline
        if stage is QUICK:
            self.generation = generation
        return finished

    def _own_progress(self) -> FoldProgress:
        known = self.store.progress
        if known.get("version") != self._version():
            raise StoreBusy("another process is folding this log with other settings; restart it")
        return known

    def _fold_batch(self, stages: list[Stage], tail: Tail, chunks: Iterator[Chunk], give_up: float) -> bool:
        """Fold for a moment, and return whether there was nothing more to fold."""
        store, stop = self.store, min(time.monotonic() + min(_BATCH_SEC, self._patience()), give_up)
        store.progress["roots"] = with_root(store.progress["roots"], self.layout.root)
        finished = True
        self._seen.refresh()
        batch = Batch(stages, store, self._settings, self.layout.root, self._seen)
        for chunk in chunks:
            batch.fold(chunk)
            if time.monotonic() >= stop or store.cached_rows() >= _BATCH_ROWS:
                finished = False
                break
        for stage in stages:
            prune(stage, store, self._settings)
            own = store.progress_of(stage.name)
            own["position"] = tail.position()
            own["is_built"] |= finished
        if finished:
            self._seen.unload()
        if finished and QUICK in stages and (until := store.progress.pop("noted_until", None)):
            drop_pending(store.tables, until)
        return finished

    def _note_folded(self, finished: bool) -> None:
        if not self.private and not file_size(self.layout.fold_lock):
            os.truncate(self.layout.fold_lock, 1)
        if not self.private and finished:
            builds.delete_stale_stores(self.layout)


def open_store(path: str, slow: Stage, patience: float = _STUCK_SEC, *, read_only: bool = False) -> Store:
    return Store(path, (*QUICK.tables, *slow.tables), patience=patience, read_only=read_only)


def _are_together(progress: FoldProgress) -> bool:
    slow = progress["slow"]
    return (slow["position"], slow["is_built"]) == (progress["position"], progress["is_built"])
