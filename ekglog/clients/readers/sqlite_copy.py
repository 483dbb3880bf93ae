"""Reading another program's SQLite database, which may be in use.

Even a read-only connection makes `-wal` and `-shm` files and writes to the second. So the database is opened as
immutable, or, while its write-ahead log holds anything, a private copy of both is.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ekglog.clients.readers.format import FileStart, file_time
from ekglog.core.decoding import decode_text
from ekglog.core.files import stamp

_WAL_HEADER = 32
_ATTEMPTS = 5
_BUSY = "the database changed while it was being read; import it again"


def is_database(path: Path) -> bool:
    return _first_bytes(path, 16) == b"SQLite format 3\0"


@contextmanager
def reading(path: Path, *, with_wal: bool = True) -> Iterator[sqlite3.Connection]:
    """Open a connection whose faults come as OSError. Without the write-ahead log it may show an older state."""
    path = Path(os.path.realpath(path))
    try:
        if with_wal and _wal_header(path):
            with tempfile.TemporaryDirectory(prefix="ekglog-") as folder, _connect(_copy(path, folder)) as database:
                yield database
        else:
            before = stamp(str(path))
            with _connect(f"{path.as_uri()}?mode=ro&immutable=1") as database:
                yield database
            if with_wal and stamp(str(path)) != before:
                raise OSError(_BUSY)
    except sqlite3.Error as error:
        raise OSError(f"cannot read the database ({error})") from error


def _connect(uri: str) -> closing[sqlite3.Connection]:
    database = sqlite3.connect(uri, uri=True)
    database.text_factory = decode_text
    return closing(database)


def _copy(path: Path, folder: str) -> str:
    """Copy the database into the folder, and return the copy's URI."""
    copy = Path(folder, "copy.db").absolute()
    for _ in range(_ATTEMPTS):
        # Until the log starts over, with a new header, it has every page that a checkpoint may change under us.
        header = _wal_header(path)
        shutil.copyfile(path, copy)
        try:
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
        except FileNotFoundError:
            Path(f"{copy}-wal").unlink(missing_ok=True)
        if _wal_header(path) == header:
            return copy.as_uri()
    raise OSError(_BUSY)


def _wal_header(path: Path) -> bytes:
    try:
        return _first_bytes(Path(f"{path}-wal"), _WAL_HEADER)
    except FileNotFoundError:
        return b""


def _first_bytes(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def holds(path: Path, fits: Callable[[sqlite3.Connection], bool]) -> bool:
    """Tell whether the database `fits`. A write-ahead log is copied only as a last resort."""
    with suppress(OSError), reading(path, with_wal=False) as database:
        if fits(database):
            return True
    with reading(path) as database:
        return fits(database)


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def database_start(
    path: Path, fits: Callable[[sqlite3.Connection], bool], first_time: Callable[[sqlite3.Connection], float | None]
) -> FileStart | None:
    """Return the start of a database that `fits`. All its sessions are imported together, under the file's name."""
    if not is_database(path) or not holds(path, fits):
        return None
    first = None
    with suppress(OSError), reading(path, with_wal=False) as database:
        first = first_time(database)
    return FileStart(first or file_time(path), str(path))
