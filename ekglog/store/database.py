"""The SQLite database behind the tables.

Everything written between `writing()` and its end commits together, the log position included. What has been
read stays cached until another connection commits.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import orjson

from ekglog.store import search
from ekglog.store.table import Row, Table

try:
    # `hashlib` gives the same function, but loads OpenSSL too, which would add a tenth to the hook's time.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

_CACHED_ROWS = 5000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_IOERR_SHORT_READ", "SQLITE_CONSTRAINT")


class Store:
    def __init__(self, path: str, names: Iterable[str], *, patience: float = 10.0) -> None:
        """An empty `path` gives a private, temporary store. `patience` is how long to wait for SQLite's own lock."""
        self.connection = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
        self.inode = os.stat(path).st_ino if path else None
        self.tables = {name: Table(self.connection, name) for name in ("meta", *names)}
        # For answers that depend on nothing but the stored state.
        self.memo: dict[Any, Any] = {}
        self._data_version: int | None = None
        self._on_disk = bool(path)

    def __getitem__(self, name: str) -> Table:
        return self.tables[name]

    @property
    def progress(self) -> Row:
        """The row that says how far the fold has come: the position, the counts and the newest event's time."""
        row = self.tables["meta"]["progress"]
        if not isinstance(row, dict):
            raise sqlite3.DatabaseError("the store has lost its position")
        return row

    def version(self) -> Any:
        """What `start_over` was given, or None for a database that is new or not ours."""
        if not self.connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'meta'").fetchone():
            return None
        with self.reading():
            return self.progress.get("version")

    def start_over(self, progress: Row) -> None:
        if self._on_disk:
            self.connection.execute("PRAGMA journal_mode = WAL")
        with self.writing():
            # Virtual tables first, since each takes its own hidden tables with it.
            listed = (
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY rootpage"
            )
            for (name,) in self.connection.execute(listed).fetchall():
                self.connection.execute(f'DROP TABLE IF EXISTS "{name}"')
            self.connection.execute("CREATE TABLE seen (hash INTEGER PRIMARY KEY)")
            for name in self.tables:
                for statement in Table.schema(name):
                    self.connection.execute(statement)
            for statement in search.SCHEMA:
                self.connection.execute(statement)
            self.tables["meta"]["progress"] = progress

    def copy_from(self, path: str) -> None:
        """Take the content of a store that may be in a read-only folder."""
        from urllib.parse import quote

        # Without a write-ahead log nobody is writing, and SQLite must not try to make one.
        mode = "mode=ro" if os.path.exists(path + "-wal") else "mode=ro&immutable=1"
        with closing(sqlite3.connect(f"file:{quote(path)}?{mode}", uri=True, timeout=1)) as source:
            if source.execute("PRAGMA quick_check").fetchone() == ("ok",):
                source.backup(self.connection)

    def begin_reading(self) -> None:
        self.connection.execute("BEGIN")
        data_version = self.connection.execute("PRAGMA data_version").fetchone()[0]
        if data_version != self._data_version or sum(map(len, self.tables.values()), len(self.memo)) > _CACHED_ROWS:
            self._forget()
            self._data_version = data_version

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A consistent view. Rows are shared with the cache, so leave them as they are."""
        try:
            self.begin_reading()
            yield
        finally:
            self.connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._forget()
        self.connection.execute("PRAGMA synchronous = NORMAL")
        self.connection.execute("PRAGMA cache_size = -32000")
        self.connection.execute("BEGIN IMMEDIATE")
        try:
            yield
            newest = self.progress["last"]
            for table in self.tables.values():
                if table:
                    table.flush(newest)
            self.connection.commit()
        finally:
            self.connection.rollback()
            self._forget()

    def _forget(self) -> None:
        self.memo.clear()
        for table in self.tables.values():
            table.forget()

    def known_ids(self, ids: list[str]) -> set[str]:
        """Those of the event ids that have been folded."""
        by_hash = dict(zip(_hashes(ids), ids, strict=True))
        return {by_hash[known] for known in self._known(list(by_hash))}

    def admit_ids(self, ids: list[str]) -> set[str]:
        """Remember the ids for good, and return those that were new."""
        by_hash = dict(zip(_hashes(ids), ids, strict=True))
        for known in self._known(sorted(by_hash)):
            del by_hash[known]
        self.connection.execute("INSERT INTO seen SELECT value FROM json_each(?)", (_as_json(sorted(by_hash)),))
        return set(by_hash.values())

    def _known(self, hashes: list[int]) -> list[int]:
        query = "SELECT hash FROM json_each(?) CROSS JOIN seen ON hash = value"
        return [known for (known,) in self.connection.execute(query, (_as_json(hashes),))]

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.connection.close()


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the error calls for a new store, as opposed to a full disk, a lock or missing permissions."""
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGE)


def delete_store(path: str) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            os.unlink(path + suffix)


def _hashes(ids: list[str]) -> list[int]:
    encoded = (text.encode("utf-8", "replace") for text in ids)
    return [int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1 for data in encoded]


def _as_json(hashes: list[int]) -> str:
    return orjson.dumps(hashes).decode()
