"""Keeps the relay's progress in one SQLite file, so that each step and the position after it are saved together.

Only the holder of the relay's lock writes to it.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import orjson
from xxhash import xxh3_64_intdigest

from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.files import make_ignored_folder, trying_to
from ekglog.core.json_text import to_json
from ekglog.core.layout import LINK_FOLDER, Layout
from ekglog.core.system import is_locked, locked_folder
from ekglog.state.log.spare import restore, safeguard
from ekglog.state.log.tail import Position
from ekglog.workspace.forgetting.derived import PATIENCE_SEC, holding

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE state (json BLOB);
-- Hashes of the ids that this log holds or has held. `queued` means that the event is in the outbox or was sent.
CREATE TABLE held (key INTEGER PRIMARY KEY, queued INTEGER);
-- Batches that the broker has yet to acknowledge, each with the keys of its events.
CREATE TABLE outbox (serial INTEGER PRIMARY KEY, events INTEGER, keys TEXT, body BLOB);
-- The next three are described in `line_ids`.
CREATE TABLE lines (serial INTEGER PRIMARY KEY, digest INTEGER, id TEXT, time TEXT, waiting INTEGER);
CREATE INDEX waiting_lines ON lines (digest, serial) WHERE waiting;
CREATE TABLE counts (digest INTEGER PRIMARY KEY, count INTEGER);
CREATE TABLE renames (old INTEGER PRIMARY KEY, new INTEGER);
COMMIT;
"""


@dataclass
class State:
    """Holds what the ledger knows besides its tables."""

    # How far the log has been read, whether it must be read from its start, and whether that is under way.
    position: Position = field(default_factory=lambda: Position())
    must_reread: bool = False
    rereading: bool = False
    # Whether events are queued, and whether with their content.
    form: list[bool] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)
    # The stream's identity, its last sequence number, and how far its events and its markers have been read.
    stream: str = ""
    last: int = 0
    pulled: int = 0
    markers_read: int = 0
    # The sequence number and the checksum of the newest message that is known to have been stored.
    anchor: int = 0
    anchor_checksum: int = 0
    # The stream's `first`, `gaps` and `dates` at the last exchange.
    first: int = 0
    gaps: list[int] = field(default_factory=list)
    dates: list[tuple[int, float]] = field(default_factory=list)
    # Whether messages went before this host read them, and whether the link was ended on purpose. Linking clears both.
    missed: bool = False
    removed: bool = False
    # The salts of the markers that the stream is known to hold.
    markers: list[str] = field(default_factory=list)
    # The first sequence number and the checksum of the last messages whose surviving events this host put back.
    put_back: list[int] = field(default_factory=list)
    # How the last exchange went, and how many malformed messages and lines have been passed over.
    connected: bool = False
    cause: str | None = None
    skipped: int = 0


def key_of(id: str) -> int:
    return xxh3_64_intdigest(id.encode(errors="replace")) >> 1


def ledger_path(layout: Layout) -> str:
    return os.path.join(layout.memory, LINK_FOLDER, "ledger.db")


class GaveWay(Exception):
    """The work stopped at a saved step, because another process waits for the ledger."""


class Ledger:
    def __init__(self, connection: sqlite3.Connection, is_wanted: Callable[[], bool] = lambda: False) -> None:
        self.db = connection
        self._is_wanted = is_wanted
        row = connection.execute("SELECT json FROM state").fetchone()
        self._saved: bytes = row[0] if row else b"{}"
        self.state = State(**orjson.loads(self._saved))

    def save(self) -> None:
        """Commit the tables and the state. It writes nothing if nothing has changed."""
        if (content := orjson.dumps(vars(self.state))) != self._saved:
            self.db.execute("REPLACE INTO state (rowid, json) VALUES (1, ?)", (content,))
        self.db.commit()
        self._saved = content
        if self._is_wanted():
            raise GaveWay

    def held(self, keys: Iterable[int]) -> dict[int, int]:
        """Return those of the keys that are held, each with whether it has been queued."""
        query = "SELECT held.key, queued FROM json_each(?) AS asked CROSS JOIN held ON held.key = asked.value"
        return dict(self.db.execute(query, (to_json(list(keys)),)))

    def hold(self, keys: list[int]) -> None:
        self.db.execute("INSERT OR IGNORE INTO held SELECT value, 0 FROM json_each(?)", (to_json(keys),))

    def queue(self, lines: list[bytes], keys: list[int]) -> None:
        listed = to_json(keys)
        self.db.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", (len(lines), listed, b"".join(lines)))
        self.db.execute("REPLACE INTO held SELECT value, 1 FROM json_each(?)", (listed,))

    def next_batch(self, after: int = 0) -> tuple[int, bytes] | None:
        query = "SELECT serial, body FROM outbox WHERE serial > ? ORDER BY serial LIMIT 1"
        return self.db.execute(query, (after,)).fetchone() or None

    def acknowledge(self, serial: int, unsent: list[bytes]) -> None:
        """Take the batch out of the outbox, but for its lines that could not be sent."""
        if unsent:
            query = "UPDATE outbox SET events = ?, body = ? WHERE serial = ?"
            self.db.execute(query, (len(unsent), b"".join(unsent), serial))
        else:
            self.db.execute("DELETE FROM outbox WHERE serial = ?", (serial,))

    def unsent(self) -> int:
        return int(self.db.execute("SELECT total(events) FROM outbox").fetchone()[0])

    def empty_outbox(self) -> None:
        """Overwrite the waiting batches, and have the next reading of the log queue what is left of their events."""
        self.db.execute("UPDATE held SET queued = 0 WHERE key IN (SELECT value FROM outbox, json_each(keys))")
        self.db.execute("DELETE FROM outbox")
        self.state.must_reread = True

    def start_stream(self, identity: str) -> None:
        """Start both directions again, for a stream that may lack anything."""
        state = self.state
        if state.stream:
            self.empty_outbox()
            self.db.execute("UPDATE held SET queued = 0 WHERE queued")
        state.stream, state.markers, state.put_back = identity, [], []
        state.pulled = state.markers_read = state.anchor = 0


@contextmanager
def locked_ledger(layout: Layout, *, gives_way: bool = False) -> Iterator[Ledger]:
    """Take the relay's lock, and open the ledger. One that is damaged is deleted, so that the next use starts anew.

    Whoever waits for the lock holds the folder meanwhile, which is the sign for a holder that `gives_way`.
    """
    restore(layout)
    path = ledger_path(layout)
    folder = os.path.dirname(path)
    if os.path.islink(folder) or os.path.islink(path):
        raise UnusableFile("keep the link's progress", f"{path} lies behind a symbolic link")
    with trying_to("relay the log"), ExitStack() as held:
        os.makedirs(folder, exist_ok=True)
        with locked_folder(folder):
            held.enter_context(holding(layout, os.path.join(folder, "relay.lock")))
        held.callback(safeguard, layout)
        make_ignored_folder(folder)
        if not os.path.exists(path):
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, layout.file_mode()))
        try:
            with closing(sqlite3.connect(path, PATIENCE_SEC)) as connection:
                connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    connection.executescript(_SCHEMA)
                yield Ledger(connection, lambda: gives_way and is_locked(folder))
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                os.unlink(path)
                raise EkglogError(f"{path} was damaged, so the next exchange starts again without it") from None
            raise UnusableFile("keep the link's progress", f"{error} ({path})") from None


def peek(layout: Layout) -> tuple[State, int]:
    """Return the state and the number of events in the outbox, without the lock. No ledger reads as a new one."""
    try:
        with closing(sqlite3.connect(f"{Path(ledger_path(layout)).as_uri()}?mode=rw", uri=True)) as db:
            ledger = Ledger(db)
            return ledger.state, ledger.unsent()
    except sqlite3.DatabaseError:
        return State(), 0
