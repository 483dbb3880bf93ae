"""The SQLite database behind the tables.

Everything written between `writing()` and its end commits together, the log position included. What has been
read stays cached until another connection commits.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NotRequired

from ekglog.core.files import remove
from ekglog.state.log.tail import Position
from ekglog.state.store import ids
from ekglog.state.store.table import Row, Table, TableName, Tables, Timed

_CACHED_ROWS = 5000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_IOERR_SHORT_READ", "SQLITE_CONSTRAINT")


class StageProgress(Timed):
    """How far a stage has come. `last` is the time of the newest attempt that it has folded."""

    position: Position
    # It has reached the end of the log at least once. Until then its rows may be those of the distant past.
    is_built: bool
    # The value of `last` when stale rows were last deleted.
    pruned_at: float


class FoldProgress(StageProgress):
    """How far the quick stage has come, and what holds for the whole store."""

    slow: StageProgress
    # The fold's version and the settings that shaped the rows. Any other starts a rebuild.
    version: list[object] | None
    # A random name for this build of the store.
    generation: str
    # The log had been folded before this store was begun.
    is_rebuild: bool
    # Until it is built: the time up to which the store of another fold version has written the incidents.
    noted_until: NotRequired[float]
    # The paths by which the workspace has been reached, newest last. Calls that name no checkout are relative to one.
    roots: list[str]
    # Lines that were folded, passed over quietly, refused, or dropped for a repeated id.
    events: int
    skipped: int
    rejected: int
    duplicates: int
    # How many events state a time that cannot be used, and the latest: its stand-in time, its file and its line.
    misdated: NotRequired[int]
    last_misdated: NotRequired[tuple[float, str, int]]


_META = TableName[FoldProgress]("meta", is_plain=True)


class Store:
    def __init__(
        self, path: str, names: Iterable[TableName[Any]], *, patience: float = 10.0, read_only: bool = False
    ) -> None:
        """An empty `path` gives a private, temporary store. `patience` is how long to wait for SQLite's own lock."""
        target = f"{Path(path).absolute().as_uri()}?mode=ro" if read_only else path
        self.connection = sqlite3.connect(
            target, timeout=patience, isolation_level=None, check_same_thread=False, uri=read_only
        )
        self.inode = os.stat(path).st_ino if path else None
        self.tables = Tables((name, Table(self.connection, name)) for name in (_META, *names))
        # For answers that depend on nothing but the stored state.
        self.memo: dict[Any, Any] = {}
        self._data_version: int | None = None
        self._on_disk = bool(path)

    def __getitem__(self, name: TableName[Row]) -> Table[Row]:
        return self.tables[name]

    @property
    def progress(self) -> FoldProgress:
        """Return the row that says how far the fold has come."""
        row = self.tables[_META]["progress"]
        if not isinstance(row, dict):
            raise sqlite3.DatabaseError("the store has lost its position")
        return row

    @property
    def newest(self) -> float:
        """Return the time of the newest attempt in the log, by which rows expire."""
        return self.progress["last"]

    def progress_of(self, stage: str) -> StageProgress:
        return self.progress["slow"] if stage == "slow" else self.progress

    def version(self) -> list[object] | None:
        """Return what `start_over` was given, or None for a database that is new or not ours."""
        if not self.connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'meta'").fetchone():
            return None
        with self.reading():
            return self.progress.get("version")

    def start_over(self, progress: FoldProgress, schema: Iterable[str]) -> None:
        """Make all tables anew, and then run the statements of `schema`."""
        if self._on_disk:
            self.connection.execute("PRAGMA journal_mode = WAL")
        with self.writing():
            # Virtual tables first, since each takes its own hidden tables with it.
            listed = (
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY rootpage"
            )
            for (name,) in self.connection.execute(listed).fetchall():
                self.connection.execute(f'DROP TABLE IF EXISTS "{name}"')
            for table in self.tables.values():
                table.create()
            for stage in ("quick", "slow"):
                ids.create_ids(self.connection, stage)
            for statement in schema:
                self.connection.execute(statement)
            self.tables[_META]["progress"] = progress

    def copy_from(self, path: str) -> None:
        """Take the content of a store that may be in a read-only folder."""
        with closing(open_read_only(path, with_wal=os.path.exists(os.path.realpath(path) + "-wal"))) as source:
            if source.execute("PRAGMA quick_check").fetchone() == ("ok",):
                source.backup(self.connection)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Hold a consistent view. Rows are shared with the cache, so leave them as they are."""
        try:
            self.connection.execute("BEGIN")
            data_version = self.connection.execute("PRAGMA data_version").fetchone()[0]
            if data_version != self._data_version or self.cached_rows() > _CACHED_ROWS:
                self._clear_cache()
                self._data_version = data_version
            yield
        finally:
            self.connection.rollback()

    @contextmanager
    def writing(self, stage: str = "quick") -> Iterator[None]:
        """Hold a transaction. The rows that it changes are dated by the newest event of `stage`."""
        self._clear_cache(is_writing=True)
        self.connection.execute("PRAGMA synchronous = NORMAL")
        self.connection.execute("PRAGMA cache_size = -32000")
        self.connection.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.flush(stage)
            self.connection.commit()
        finally:
            self.connection.rollback()
            self._clear_cache()

    @contextmanager
    def trying(self, names: Iterable[str]) -> Iterator[None]:
        """Hold a view in which the quick stage can fold into these tables. It takes no lock, and keeps nothing.

        SQLite looks a name up among the temporary tables first, so copies there stand in for the real ones.
        """
        self._clear_cache(is_writing=True)
        try:
            self.connection.execute("BEGIN")
            for name in (_META, "samples", "quick_seen_lately", *names):
                for (made,) in self.connection.execute(
                    "SELECT sql FROM sqlite_master WHERE name = ?", (name,)
                ).fetchall():
                    self.connection.execute(made.replace("CREATE TABLE", "CREATE TEMP TABLE"))
                self.connection.execute(f"INSERT INTO temp.{name} SELECT * FROM main.{name}")
            yield
        finally:
            self.connection.rollback()
            self._clear_cache()

    def flush(self, stage: str) -> None:
        newest = self.progress_of(stage)["last"]
        for table in filter(None, self.tables.values()):
            table.flush(newest)

    def cached_rows(self) -> int:
        return sum(map(len, self.tables.values()), len(self.memo))

    def _clear_cache(self, *, is_writing: bool = False) -> None:
        self.memo.clear()
        for table in self.tables.values():
            table.clear_cache()
            table.is_writing = is_writing

    def known_ids(self, event_ids: list[str]) -> set[str]:
        """Return those of the event ids that have been folded."""
        return ids.known_ids(self.connection, "quick", event_ids)

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.connection.close()


def open_read_only(path: str, *, with_wal: bool) -> sqlite3.Connection:
    """Open a database for reading. Without `with_wal`, SQLite reads the main file alone, and makes no other."""
    return sqlite3.connect(
        f"{Path(path).absolute().as_uri()}?mode=ro&immutable={int(not with_wal)}", uri=True, timeout=1
    )


def is_damage(error: sqlite3.Error) -> bool:
    """Tell whether the error calls for a new store, as opposed to a full disk, a lock or missing permissions."""
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGE)


def delete_store(path: str) -> None:
    remove(*(path + suffix for suffix in ("", "-wal", "-shm", "-journal")))
