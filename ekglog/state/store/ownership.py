"""Tells ekglog's own database from any other file, without writing to it.

The file is only ever opened through SQLite: closing it any other way would drop this process's locks on it.
"""

import os
import sqlite3
from contextlib import closing
from enum import Enum

import orjson

from ekglog.state.store.database import APPLICATION_ID, is_damage, open_read_only


class Ownership(Enum):
    # There is no file, or an empty one.
    VACANT = "vacant"
    OURS = "ours"
    # It is a plain file that SQLite cannot read.
    UNREADABLE = "unreadable"
    FOREIGN = "foreign"


def ownership(path: str) -> Ownership:
    """Return whose the file is. A symbolic link is foreign unless it leads to a store of ours."""
    if not os.path.lexists(path):
        return Ownership.VACANT
    found = Ownership.FOREIGN
    if os.path.isfile(path):
        found = _inspect(path, with_wal=False)
        # All that a young store holds may still be in its write-ahead log.
        if found in (Ownership.VACANT, Ownership.UNREADABLE) and os.path.exists(os.path.realpath(path) + "-wal"):
            found = _inspect(path, with_wal=True)
    return Ownership.FOREIGN if found is not Ownership.OURS and os.path.islink(path) else found


def _inspect(path: str, *, with_wal: bool) -> Ownership:
    if not os.path.getsize(path):
        return Ownership.VACANT
    try:
        with closing(open_read_only(path, with_wal=with_wal)) as connection:
            if application_id := connection.execute("PRAGMA application_id").fetchone()[0]:
                return Ownership.OURS if application_id == APPLICATION_ID else Ownership.FOREIGN
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                return Ownership.VACANT
            return Ownership.OURS if _has_our_progress(connection) else Ownership.FOREIGN
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return Ownership.UNREADABLE


def _has_our_progress(connection: sqlite3.Connection) -> bool:
    """Recognize a store of release 0.1, which set no application id."""
    columns = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info('meta')")}
    if not columns >= {"key", "last", "touched", "value"}:
        return False
    row = connection.execute("SELECT value FROM meta WHERE key = 'progress'").fetchone()
    try:
        progress = orjson.loads(row[0]) if row else None
    except orjson.JSONDecodeError:
        return False
    return isinstance(progress, dict) and progress.keys() >= {"version", "generation", "position"}
