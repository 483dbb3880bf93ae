"""A SQL table that a tracker can use as a dict."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import Any

import orjson

Row = dict[str, Any]


class Table(dict[str, Any]):
    """`table[key]` loads a row on first use, and is None if there is none. Assign None to delete.

    Rows may be changed in place: `flush` finds the changes by comparing. Each row has `last`, the time of its
    newest event, by which rows are listed. A row with a true `marked` is in a second, smaller listing too.
    """

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._connection = connection
        self._name = name
        self._select = f"SELECT value FROM {name} WHERE key = ?"
        self._stored: dict[str, bytes | None] = {}

    @staticmethod
    def schema(name: str) -> list[str]:
        return [
            f"CREATE TABLE {name} (key TEXT PRIMARY KEY, last REAL, marked INTEGER, touched REAL, value BLOB)",
            f"CREATE INDEX {name}_by_time ON {name} (last, key)",
            f"CREATE INDEX {name}_marked ON {name} (last, key) WHERE marked",
        ]

    def __missing__(self, key: str) -> Any:
        found = self._connection.execute(self._select, (key,)).fetchone()
        self._stored[key] = found and found[0]
        row = self[key] = found and _parsed(found[0])
        return row

    def fetch(self, key: str) -> Any:
        """A stored row, past the cache: for reading many rows once."""
        found = self._connection.execute(self._select, (key,)).fetchone()
        return found and _parsed(found[0])

    def under(self, prefix: str, limit: int) -> list[Row]:
        """The stored rows whose keys start with `prefix`, highest key first."""
        query = f"SELECT value FROM {self._name} WHERE key >= ? AND key < ? ORDER BY key DESC LIMIT ?"
        return [_parsed(value) for (value,) in self._connection.execute(query, (prefix, prefix + "\U0010ffff", limit))]

    def each(self, *, since: float = -1.0) -> Iterator[Row]:
        """Stored rows, newest first, one in memory at a time."""
        return (_parsed(value) for _, value in self._listing(-1, since, False))

    def newest(self, limit: int = -1, *, since: float = -1.0, marked: bool = False) -> list[tuple[str, Row]]:
        """Stored rows, newest first."""
        return [(key, _parsed(value)) for key, value in self._listing(limit, since, marked).fetchall()]

    def _listing(self, limit: int, since: float, marked: bool) -> sqlite3.Cursor:
        only = "marked AND" if marked else ""
        query = f"SELECT key, value FROM {self._name} WHERE {only} last >= ? ORDER BY last DESC, key DESC LIMIT ?"
        return self._connection.execute(query, (since, limit))

    def flush(self, newest: float) -> None:
        """Write what changed, noting the log's newest event time, and empty the cache."""
        changed, deleted = [], []
        for key, row in self.items():
            value = None if row is None else orjson.dumps(row)
            if value != self._stored.get(key, b""):
                if row is None:
                    deleted.append((key,))
                else:
                    changed.append((key, row["last"], bool(row.get("marked")), newest, value))
        self._connection.executemany(f"DELETE FROM {self._name} WHERE key = ?", deleted)
        self._connection.executemany(
            f"INSERT INTO {self._name} VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET "
            "last = excluded.last, marked = excluded.marked, touched = excluded.touched, value = excluded.value",
            changed,
        )
        self.forget()

    def prune(self, before: float, *, keep_marked: bool) -> None:
        """Delete the rows that are older than `before`, and that no late event has changed since then."""
        query = f"DELETE FROM {self._name} WHERE last < ?1 AND touched < ?1 AND NOT (marked AND ?2)"
        self._connection.execute(query, (before, keep_marked))

    def forget(self) -> None:
        self.clear()
        self._stored.clear()


def _parsed(value: bytes) -> Any:
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        raise sqlite3.DatabaseError("a stored row is garbled") from None
