"""Holds what an import must remember about a file of any size."""

import sqlite3
from typing import Any


class Scratch:
    """A table of texts and numbers that spills to a nameless temporary file."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE scratch (key TEXT PRIMARY KEY, value) WITHOUT ROWID")

    def get(self, key: str) -> Any:
        return self._run("SELECT value FROM scratch WHERE key = ?", key)

    def put(self, key: str, value: bytes | int) -> None:
        self._run("REPLACE INTO scratch VALUES (?, ?)", key, value)

    def numbered(self, key: str) -> str:
        """Return the key with its occurrence: `key-1` the first time, then `key-2`."""
        count = (self.get(key) or 0) + 1
        self.put(key, count)
        return f"{key}-{count}"

    def close(self) -> None:
        self._database.close()

    def _run(self, statement: str, *values: object) -> Any:
        try:
            row = self._database.execute(statement, values).fetchone()
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot write a temporary file ({error}); set TMPDIR to a folder with room") from error
        return row and row[0]
