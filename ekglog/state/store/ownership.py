"""Tells a store from a file that belongs to another program, without writing to it.

The file is only ever opened through SQLite: closing it any other way would drop this process's locks on it.
"""

import os
import sqlite3
from contextlib import closing

from ekglog.state.store.database import is_damage, open_read_only

# Every release has made these tables. A damaged store may have lost one.
_TABLES = {"meta", "chains", "providers", "incidents", "rejects"}


def is_foreign(path: str) -> bool:
    """Tell whether the file is another program's database, or a symbolic link to anything but a store."""
    tables = _tables_in(path, with_wal=False)
    # All that a young database holds may still be in its write-ahead log.
    if not tables and os.path.exists(os.path.realpath(path) + "-wal"):
        tables = _tables_in(path, with_wal=True)
    return len(_TABLES - tables) > 1 and (bool(tables) or os.path.islink(path))


def _tables_in(path: str, *, with_wal: bool) -> set[str]:
    if not os.path.isfile(path):
        return set()
    try:
        with closing(open_read_only(path, with_wal=with_wal)) as connection:
            return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return set()
