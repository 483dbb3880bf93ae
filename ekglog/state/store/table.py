"""SQL tables that a tracker can use as dicts of typed rows.

Every row has `last`, the time of its newest event, by which rows are listed and pruned. A table may also keep a
shortlist: a small index of the rows that pass a test of its own.

A row is stored as JSON. Most of that is its fields' names, so it is deflated against a sample: the table's first row.
"""

import math
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, Self, TypedDict, TypeVar

import msgspec

from ekglog.core.settings import Settings

# A small window and little memory make it quick to start on each row.
_RAW_WINDOW, _MEMORY_LEVEL = -12, 3
_SAMPLE_BYTES = 1500


class Timed(TypedDict):
    """A row that is a typed dict."""

    # The time of the newest event that the row has taken in, in epoch seconds.
    last: float


class Record(msgspec.Struct, omit_defaults=True):
    """A row that is an object, whose fields may have defaults. Its `TableName` must be given the class."""

    # This is as in `Timed`.
    last: float


Row = TypeVar("Row", bound=Timed | Record)


class TableName(str, Generic[Row]):
    """The name of a table, together with the type of its rows and the rules for keeping them."""

    row: type[Row] | None
    # Gives the seconds of event time after which no answer depends on a row.
    retention: Callable[[Settings], float]
    # Tells whether a row belongs on the shortlist.
    shortlists: Callable[[Row], bool] | None
    # Rows on the shortlist outlast the retention.
    keeps_shortlist: bool
    # Rows are not deflated, and have a rowid, so that plain SQL can read them.
    is_plain: bool

    def __new__(
        cls,
        name: str,
        retention: float | Callable[[Settings], float] = math.inf,
        *,
        row: type[Row] | None = None,
        shortlists: Callable[[Row], bool] | None = None,
        keeps_shortlist: bool = False,
        is_plain: bool = False,
    ) -> Self:
        self = super().__new__(cls, name)
        self.retention = retention if callable(retention) else lambda _: retention
        self.row, self.shortlists, self.keeps_shortlist, self.is_plain = row, shortlists, keeps_shortlist, is_plain
        return self


class Table(dict[str, Row | None]):
    """`table[key]` loads a row on first use, and is None if there is none. Assigning None deletes the row.

    Rows may be changed in place, because `flush` finds the changes by comparing.
    """

    def __init__(self, connection: sqlite3.Connection, name: TableName[Row]) -> None:
        self._connection = connection
        self._name = name
        # The JSON that each cached row was loaded from.
        self._stored: dict[str, bytes | None] = {}
        self._sample = b""
        # The store sets this while it writes. At other times rows are left as they are, and so can be shared.
        self.is_writing = False

    def create(self) -> None:
        """Make the SQL table and its indexes."""
        name, columns = self._name, "key TEXT PRIMARY KEY, last REAL, shortlisted INTEGER, touched INTEGER, value BLOB"
        for statement in (
            "CREATE TABLE IF NOT EXISTS samples (name TEXT PRIMARY KEY, value BLOB)",
            f"CREATE TABLE {name} ({columns}) {'' if name.is_plain else 'WITHOUT ROWID'}",
            f"CREATE INDEX {name}_by_time ON {name} (last, key)",
            f"CREATE INDEX {name}_shortlist ON {name} (last, key) WHERE shortlisted",
        ):
            self._connection.execute(statement)

    def __missing__(self, key: str) -> Row | None:
        value = self._select(key)
        self._stored[key], self[key] = (
            (None, None) if value is None else self._load(value, is_shared=not self.is_writing)
        )
        return self[key]

    def fetch(self, key: str) -> Row | None:
        """Return a stored row without caching it, for reading many rows once."""
        value = self._select(key)
        return None if value is None else self._load(value)[1]

    def _select(self, key: str) -> bytes | None:
        found = self._connection.execute(f"SELECT value FROM {self._name} WHERE key = ?", (key,)).fetchone()
        return found[0] if found else None

    def under(self, prefix: str, limit: int) -> list[Row]:
        """Return the stored rows whose keys start with `prefix`, highest key first."""
        query = f"SELECT value FROM {self._name} WHERE key >= ? AND key < ? ORDER BY key DESC LIMIT ?"
        found = self._connection.execute(query, (prefix, prefix + "\U0010ffff", limit))
        return [self._load(value)[1] for (value,) in found]

    def keys_under(self, prefix: str, limit: int) -> list[str]:
        """Return the stored keys that start with `prefix`, lowest first."""
        query = f"SELECT key FROM {self._name} WHERE key >= ? AND key < ? ORDER BY key LIMIT ?"
        return [key for (key,) in self._connection.execute(query, (prefix, prefix + "\U0010ffff", limit))]

    def keys_since(self, since: float, *, shortlisted: bool = False) -> set[str]:
        """Return the keys of the stored rows that are no older, from the index alone."""
        query = f"SELECT key FROM {self._name} WHERE {'shortlisted AND' if shortlisted else ''} last >= ?"
        return {key for (key,) in self._connection.execute(query, (since,))}

    def each(self, *, since: float = -1.0, shortlisted: bool = False) -> Iterator[Row]:
        """Yield the stored rows, newest first, holding one in memory at a time."""
        return (self._load(value)[1] for _, value in self._listing(-1, since, shortlisted))

    def newest(self, limit: int = -1, *, since: float = -1.0, shortlisted: bool = False) -> list[tuple[str, Row]]:
        """Return the keys and the stored rows, newest first."""
        found = self._listing(limit, since, shortlisted)
        return [(key, self._load(value, is_shared=not self.is_writing)[1]) for key, value in found]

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
            text = None if row is None else msgspec.json.encode(row)
            if text == self._stored.get(key, b""):
                continue
            if row is None or text is None:
                deleted.append((key,))
            else:
                last = row.last if isinstance(row, Record) else row["last"]
                changed.append(
                    (key, last, bool(shortlists and shortlists(row)), math.ceil(newest), self._deflated(text))
                )
        self._connection.executemany(f"DELETE FROM {self._name} WHERE key = ?", deleted)
        self._connection.executemany(
            f"INSERT INTO {self._name} VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET last = excluded.last, "
            "shortlisted = excluded.shortlisted, touched = excluded.touched, value = excluded.value",
            changed,
        )
        self.clear_cache()

    def prune(self, newest: float, settings: Settings) -> None:
        """Delete the rows that are past their retention, unless a late event has changed them since."""
        if (before := newest - self._name.retention(settings)) > 0:
            self.flush(newest)
            query = f"DELETE FROM {self._name} WHERE last < ?1 AND touched < ?1 AND NOT (shortlisted AND ?2)"
            self._connection.execute(query, (before, self._name.keeps_shortlist))

    def clear_cache(self) -> None:
        self.clear()
        self._stored.clear()
        self._sample = b""

    def _load(self, value: bytes, *, is_shared: bool = False) -> tuple[bytes, Row]:
        """Return the JSON and the row that a stored value holds."""
        sample = None if self._name.is_plain else self._read_sample()
        return (_parse_shared if is_shared else _parse)(value, sample, self._name.row)

    def _deflated(self, text: bytes) -> bytes:
        if self._name.is_plain:
            return text
        if not self._sample:
            self._connection.execute("INSERT OR IGNORE INTO samples VALUES (?, ?)", (self._name, text[:_SAMPLE_BYTES]))
        deflater = zlib.compressobj(
            zlib.Z_BEST_SPEED, wbits=_RAW_WINDOW, memLevel=_MEMORY_LEVEL, zdict=self._read_sample()
        )
        return deflater.compress(text) + deflater.flush()

    def _read_sample(self) -> bytes:
        if not self._sample:
            found = self._connection.execute("SELECT value FROM samples WHERE name = ?", (self._name,)).fetchone()
            self._sample = found[0] if found else b""
        return self._sample


def _parse(value: bytes, sample: bytes | None, row: type | None) -> tuple[bytes, Any]:
    try:
        text = value if sample is None else zlib.decompressobj(_RAW_WINDOW, sample).decompress(value)
        return text, msgspec.json.decode(text, type=row or Any)
    except (zlib.error, ValueError, TypeError, msgspec.DecodeError):
        raise sqlite3.DatabaseError("a stored row is garbled") from None


# After each event the daemon reads a thousand rows again, of which only a few have changed.
_parse_shared = lru_cache(maxsize=2048)(_parse)


class Tables(dict[str, Table[Any]]):
    """All the tables of a store. `tables[NAME]` has the row type that NAME declares."""

    if TYPE_CHECKING:

        def __getitem__(self, name: TableName[Row]) -> Table[Row]: ...  # type: ignore[override]
