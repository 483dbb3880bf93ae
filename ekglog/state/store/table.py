"""SQL tables that a tracker can use as typed dicts.

Every row has `last`, the time of its newest event, by which rows are listed and pruned. A table may also keep a
shortlist: a small index of the rows that pass a test of its own.
"""

import math
import sqlite3
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, Self, TypedDict, TypeVar

import orjson

from ekglog.core.settings import Settings


class Timed(TypedDict):
    """The field that every stored row has."""

    # The time of the newest event that the row has taken in, in epoch seconds.
    last: float


Row = TypeVar("Row", bound=Timed)


class TableName(str, Generic[Row]):
    """The name of a table, together with the type of its rows and the rules for keeping them."""

    # Gives the seconds of event time after which no answer depends on a row.
    retention: Callable[["Settings"], float]
    # Tells whether a row belongs on the shortlist.
    shortlists: Callable[[Row], bool] | None
    # Rows on the shortlist outlast the retention.
    keeps_shortlist: bool

    def __new__(
        cls,
        name: str,
        retention: float | Callable[["Settings"], float] = math.inf,
        *,
        shortlists: Callable[[Row], bool] | None = None,
        keeps_shortlist: bool = False,
    ) -> Self:
        self = super().__new__(cls, name)
        self.retention = retention if callable(retention) else lambda _: retention
        self.shortlists, self.keeps_shortlist = shortlists, keeps_shortlist
        return self


class Table(dict[str, Row | None]):
    """`table[key]` loads a row on first use, and is None if there is none. Assigning None deletes the row.

    Rows may be changed in place, because `flush` finds the changes by comparing.
    """

    def __init__(self, connection: sqlite3.Connection, name: TableName[Row]) -> None:
        self._connection = connection
        self._name = name
        self._select = f"SELECT value FROM {name} WHERE key = ?"
        self._stored: dict[str, bytes | None] = {}
        # The store sets this while it writes. At other times rows are left as they are, and so can be shared.
        self.is_writing = False

    def create(self) -> None:
        """Make the SQL table and its indexes."""
        name = self._name
        for statement in (
            f"CREATE TABLE {name} (key TEXT PRIMARY KEY, last REAL, shortlisted INTEGER, touched REAL, value BLOB)",
            f"CREATE INDEX {name}_by_time ON {name} (last, key)",
            f"CREATE INDEX {name}_shortlist ON {name} (last, key) WHERE shortlisted",
        ):
            self._connection.execute(statement)

    def __missing__(self, key: str) -> Row | None:
        found = self._connection.execute(self._select, (key,)).fetchone()
        self._stored[key] = found and found[0]
        row = self[key] = self._load(found[0]) if found else None
        return row

    def fetch(self, key: str) -> Row | None:
        """Return a stored row without caching it, for reading many rows once."""
        found = self._connection.execute(self._select, (key,)).fetchone()
        return _parse(found[0]) if found else None

    def under(self, prefix: str, limit: int) -> list[Row]:
        """Return the stored rows whose keys start with `prefix`, highest key first."""
        query = f"SELECT value FROM {self._name} WHERE key >= ? AND key < ? ORDER BY key DESC LIMIT ?"
        found = self._connection.execute(query, (prefix, prefix + "\U0010ffff", limit))
        return [_parse(value) for (value,) in found]

    def keys_under(self, prefix: str, limit: int) -> list[str]:
        """Return the stored keys that start with `prefix`, lowest first."""
        query = f"SELECT key FROM {self._name} WHERE key >= ? AND key < ? ORDER BY key LIMIT ?"
        return [key for (key,) in self._connection.execute(query, (prefix, prefix + "\U0010ffff", limit))]

    def each(self, *, since: float = -1.0, shortlisted: bool = False) -> Iterator[Row]:
        """Yield the stored rows, newest first, holding one in memory at a time."""
        return (_parse(value) for _, value in self._listing(-1, since, shortlisted))

    def newest(self, limit: int = -1, *, since: float = -1.0, shortlisted: bool = False) -> list[tuple[str, Row]]:
        """Return the keys and the stored rows, newest first."""
        return [(key, self._load(value)) for key, value in self._listing(limit, since, shortlisted).fetchall()]

    def latest_times(self, limit: int) -> list[float]:
        """Return the `last` of the newest rows, newest first, from the index alone."""
        query = f"SELECT last FROM {self._name} ORDER BY last DESC LIMIT ?"
        return [last for (last,) in self._connection.execute(query, (limit,))]

    def _listing(self, limit: int, since: float, shortlisted: bool) -> sqlite3.Cursor:
        only = "shortlisted AND" if shortlisted else ""
        query = f"SELECT key, value FROM {self._name} WHERE {only} last >= ? ORDER BY last DESC, key DESC LIMIT ?"
        return self._connection.execute(query, (since, limit))

    def flush(self, newest: float) -> None:
        """Write what changed, noting the log's newest event time, and empty the cache."""
        changed, deleted, shortlists = [], [], self._name.shortlists
        for key, row in self.items():
            value = None if row is None else orjson.dumps(row, option=orjson.OPT_NON_STR_KEYS)
            if value != self._stored.get(key, b""):
                if row is None:
                    deleted.append((key,))
                else:
                    changed.append((key, row["last"], bool(shortlists and shortlists(row)), newest, value))
        self._connection.executemany(f"DELETE FROM {self._name} WHERE key = ?", deleted)
        self._connection.executemany(
            f"INSERT INTO {self._name} VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET last = excluded.last, "
            "shortlisted = excluded.shortlisted, touched = excluded.touched, value = excluded.value",
            changed,
        )
        self.clear_cache()

    def prune(self, newest: float, settings: "Settings") -> None:
        """Delete the rows that are past their retention, unless a late event has changed them since."""
        if (before := newest - self._name.retention(settings)) > 0:
            self.flush(newest)
            query = f"DELETE FROM {self._name} WHERE last < ?1 AND touched < ?1 AND NOT (shortlisted AND ?2)"
            self._connection.execute(query, (before, self._name.keeps_shortlist))

    def clear_cache(self) -> None:
        self.clear()
        self._stored.clear()

    def _load(self, value: bytes) -> Row:
        row: Row = _parse(value) if self.is_writing else _parse_shared(value)
        return row


def _parse(value: bytes) -> Any:
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        raise sqlite3.DatabaseError("a stored row is garbled") from None


# After each event the daemon reads a thousand rows again, of which only a few have changed.
_parse_shared = lru_cache(maxsize=2048)(_parse)


class Tables(dict[str, Table[Any]]):
    """All the tables of a store. `tables[NAME]` has the row type that NAME declares."""

    if TYPE_CHECKING:

        def __getitem__(self, name: TableName[Row]) -> Table[Row]: ...  # type: ignore[override]
