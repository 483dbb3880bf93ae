"""Remembers what files came to, so that an import need not read those that have not changed.

What is remembered holds for one generation of the store. Within it the store loses no id, so reading the file again
would find only duplicates.
"""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from ekglog.clients.readers.sqlite_copy import is_database
from ekglog.core.files import replace_file
from ekglog.core.text import digest
from ekglog.state.fold.builds import BUILD
from ekglog.workspace.facade import Workspace
from ekglog.workspace.importing.results import File, Tally

# Modification times move in ticks of up to two seconds, so a newer file can change again without showing it.
_SETTLED_SEC = 2


class Unchanged:
    """Holds what earlier imports found, and gathers what this one finds. `format` is the one that the user forced."""

    def __init__(self, workspace: Workspace, format: str | None) -> None:
        self._workspace, self._format = workspace, format
        self._generation = _generation(workspace)
        # A file's stamp and tally, by a digest of its path.
        self._kept: dict[str, tuple[str, dict[str, Any]]] = {}
        # The files that are being read, each with its key and the stamp that it had before.
        self._changed: list[tuple[str, str, File]] = []
        with suppress(OSError):
            check, _, content = Path(workspace.layout.imported).read_bytes().partition(b"\n")
            if check == _check(self._generation, content):
                self._kept = orjson.loads(content)

    def recall(self, file: File) -> bool:
        """Give the file the tally that it had before, or return False if it has to be read."""
        key, stamp = digest(ascii((os.path.abspath(file.path), file.is_expected, self._format))), _stamp(file.path)
        if key in self._kept and self._kept[key][0] == stamp:
            file.tally = Tally(**self._kept[key][1])
            return True
        if stamp:
            self._changed.append((key, stamp, file))
        return False

    def save(self) -> None:
        """Write down the tallies. The files' events must all be in the log, and the import's lock held."""
        generation, layout = _generation(self._workspace), self._workspace.layout
        # A store that was rebuilt meanwhile may lack events that were taken for duplicates.
        if not self._changed or not generation or self._generation not in ("", generation):
            return
        for key, stamp, file in self._changed:
            if file.tally.is_whole and not file.tally.failure and not file.tally.rejects:
                self._kept[key] = stamp, vars(file.tally)
        content = orjson.dumps(self._kept)
        # The import is complete without it.
        with suppress(OSError):
            replace_file(layout.imported, _check(generation, content) + b"\n" + content, layout.file_mode())


def _generation(workspace: Workspace) -> str:
    """Catch up, and return the name of this build of the store. It is empty while there is no log."""
    return workspace.engine.read(lambda store: store.progress["generation"]) if workspace.exists() else ""


def _check(generation: str, content: bytes) -> bytes:
    """Return the file's first line, which fits no other build, no other store and no damaged content."""
    return f"{BUILD} {generation} {zlib.crc32(content)}".encode()


def _stamp(path: Path) -> str:
    """Return what changes whenever the file does, or "" if nothing is sure to, as with a database."""
    with suppress(OSError):
        found = path.stat()
        if abs(time.time() - found.st_mtime) > _SETTLED_SEC and not is_database(path):
            # Unlike the time of the last write, that of the last change cannot be set back.
            return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
    return ""
