"""Reads `openclaw-agent.sqlite`, as OpenClaw 2026.9.2 and 2026.9.6 define it.

A session's records are rows of `transcript_events`, each plain or compressed. Those of a deleted or reset session move
to one blob of JSON lines. Those of an idle session move to a cold archive, a blob or a file that wraps each row.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from ekglog.clients.readers.format import file_time
from ekglog.clients.readers.records import LONGEST_LINE, TOO_LARGE, read_records, zstd
from ekglog.clients.readers.sqlite_copy import columns
from ekglog.clients.readers.values import Record, as_object, as_text, parse_object

_ARCHIVES = "session_transcript_archives"
_COLD_ARCHIVES = "session_transcript_cold_archives"


class StoredSession(NamedTuple):
    id: str
    # In epoch milliseconds. For an archive, this is when it was made.
    time: float
    # Yields the records as JSON, or raises one of `READ_ERRORS`.
    records: Callable[[], Iterator[bytes]]


READ_ERRORS = (OSError, EOFError, zstd.ZstdError)


def is_store(database: sqlite3.Connection) -> bool:
    return columns(database, "transcript_events") >= {"session_id", "seq", "event_json", "created_at"}


def sessions(database: sqlite3.Connection, path: Path) -> list[StoredSession]:
    """Return the live and the archived sessions of the database at `path`, oldest first."""
    live = "SELECT session_id, min(created_at) FROM transcript_events GROUP BY session_id"
    found = [StoredSession(name, at, partial(_live, database, name)) for name, at in database.execute(live)]
    if columns(database, _ARCHIVES):
        for row, name, at in database.execute(f"SELECT rowid, session_id, created_at FROM {_ARCHIVES}"):
            found.append(StoredSession(name, at, partial(_archived, database, row)))
    if columns(database, _COLD_ARCHIVES):
        for name, at in database.execute(f"SELECT session_id, archived_at FROM {_COLD_ARCHIVES}"):
            found.append(StoredSession(name, at, partial(_cold, database, name, path)))
    return sorted(found, key=lambda session: session.time)


def _live(database: sqlite3.Connection, session: str) -> Iterator[bytes]:
    compressed = "event_zstd" if "event_zstd" in columns(database, "transcript_events") else "NULL"
    query = f"SELECT CAST(event_json AS BLOB), {compressed} FROM transcript_events WHERE session_id = ? ORDER BY seq"
    for plain, packed in database.execute(query, (session,)):
        yield plain or zstd.ZstdFile(BytesIO(packed)).read(LONGEST_LINE)


def _archived(database: sqlite3.Connection, row: int) -> Iterator[bytes]:
    query = f"SELECT encoding, archive_blob FROM {_ARCHIVES} WHERE rowid = ?"
    encoding, blob = database.execute(query, (row,)).fetchone()
    return _lines(zstd.ZstdFile(BytesIO(blob)) if encoding == "zstd" else BytesIO(blob))


def _cold(database: sqlite3.Connection, session: str, path: Path) -> Iterator[bytes]:
    query = f"SELECT archive_name, archive_blob FROM {_COLD_ARCHIVES} WHERE session_id = ?"
    name, blob = database.execute(query, (session,)).fetchone()
    folder = path.resolve().parent
    cold = (folder.with_name("sessions") if folder.name == "agent" else folder) / "cold"
    with zstd.ZstdFile(cold / Path(name).name if blob is None else BytesIO(blob)) as archive:
        yield from _unwrapped(as_object(parse_object(line)) for line in _lines(archive))


def cold_file(path: Path) -> StoredSession | None:
    """Return the session that a cold archive's file holds, or None for any other file."""
    header = as_object(next(read_records(path, first=1), None))
    if header.get("kind") != "header" or "generation" not in header or not (name := as_text(header.get("sessionId"))):
        return None
    return StoredSession(name, file_time(path) * 1000, lambda: _unwrapped(filter(None, read_records(path))))


def _unwrapped(wrappers: Iterable[Record]) -> Iterator[bytes]:
    rows = (as_object(wrapper.get("row")) for wrapper in wrappers if wrapper.get("kind") == "event")
    return (as_text(row.get("event_json")).encode() for row in rows)


def _lines(file: BytesIO | zstd.ZstdFile) -> Iterator[bytes]:
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise OSError(TOO_LARGE)
        yield line
