"""Remembers what files came to, so that an import need not read those that have not changed.

A session is passed over only if each of its files has the same stamp, nothing has been forgotten since, and the store
is of the same generation and knows the session's last id. Within a generation the store loses no id, so reading the
session again would find only duplicates. Databases are always read, since they change without their stamp.
"""

import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from ekglog.clients.readers.format import FileStart, SkippedRecords
from ekglog.clients.readers.sqlite_copy import is_database
from ekglog.core.files import replace_file
from ekglog.core.layout import FORGOTTEN_FOLDER, Layout
from ekglog.core.text import digest
from ekglog.state.fold.builds import BUILD
from ekglog.workspace.importing.results import Source, Tally

# Modification times move in ticks of up to two seconds, so a newer file can change again without showing it.
_SETTLED_SEC = 2


class _File(NamedTuple):
    """Says what a file with this stamp was found to be. The format is empty if it is no transcript."""

    stamp: str
    format: str = ""
    time: float = 0
    session: str = ""


class _Session(NamedTuple):
    """Holds the tally of a session whose events are all in the log."""

    # The keys of its files, and a digest of their stamps.
    files: list[str]
    stamps: str
    events: int
    last_id: str
    skipped: int
    unfinished: int
    # Whether each file held an event.
    fruitful: list[bool]


class Unchanged:
    """Holds what earlier imports found, and gathers what this one finds. `format` is the one that the user forced."""

    def __init__(self, layout: Layout, format: str | None) -> None:
        self._layout, self._format = layout, format
        self._state = ""
        self._files: dict[str, _File] = {}
        self._sessions: dict[str, _Session] = {}
        # The key and the stamp of each file that may be remembered, taken before it was read.
        self._seen: dict[Path, tuple[str, str]] = {}
        self._stored = b""
        with suppress(OSError, ValueError, TypeError, KeyError):
            self._stored = Path(layout.imported).read_bytes()
            check, _, content = self._stored.partition(b"\n")
            if check == _check(content):
                kept = orjson.loads(content)
                self._files = {key: _File(*row) for key, row in kept["files"].items()}
                self._sessions = {key: _Session(*row) for key, row in kept["sessions"].items()}
                self._state = kept["state"]

    def recall(self, path: Path, expected: bool) -> list[Source] | None:
        """Return the file as a source, or no source if it is no transcript. None means that it has to be looked at."""
        if not (stamp := _settled_stamp(path)):
            return None
        key = _digest(str(path), os.path.abspath(path), expected, self._format)
        self._seen[path] = key, stamp
        if not (file := self._files.get(key)) or file.stamp != stamp:
            return None
        return [Source(path, file.format, FileStart(file.time, file.session))] if file.format else []

    def note_file(self, path: Path, source: Source | None) -> None:
        """Note what `recall` did not know: the file is this source, or no transcript."""
        seen = self._seen.pop(path, None)
        with suppress(OSError):
            # A name that is not UTF-8 has no place in JSON.
            if seen and not is_database(path) and (not source or source.start.session.isprintable()):
                key, stamp = self._seen[path] = seen
                self._files[key] = _File(stamp, source.format, *source.start) if source else _File(stamp)

    def tallies(
        self, sessions: list[list[Source]], generation: str, known: Callable[[list[str]], set[str]]
    ) -> dict[int, Tally]:
        """Return the tallies of the sessions that need no reading, by their numbers. `known` picks the log's ids."""
        if self._state != self._state_at(generation):
            self._sessions.clear()
        found = {}
        for number, files in enumerate(sessions):
            keys, stamps = self._identify(files)
            if keys and (kept := self._sessions.get(keys[0])) and (kept.files, kept.stamps) == (keys, stamps):
                fruitful = {source.path for source, held in zip(files, kept.fruitful, strict=True) if held}
                records = SkippedRecords(kept.skipped, kept.unfinished)
                found[number] = Tally(kept.events, kept.last_id, records=records, fruitful=fruitful)
        present = known([tally.last_id for tally in found.values() if tally.events])
        return {number: tally for number, tally in found.items() if not tally.events or tally.last_id in present}

    def note_session(self, files: list[Source], tally: Tally) -> None:
        """Note a session that has been read to its end."""
        keys, stamps = self._identify(files)
        if keys and tally.repeatable and not tally.failed and not tally.records.rejects and tally.last_id.isprintable():
            fruitful = [source.path in tally.fruitful for source in files]
            counts = tally.records.skipped, tally.records.unfinished
            self._sessions[keys[0]] = _Session(keys, stamps, tally.events, tally.last_id, *counts, fruitful)

    def save(self, generation: str) -> None:
        """Write down what was noted. All of it must be in the store of this generation, and the import's lock held."""
        # The name of any other session may be one that was to be forgotten.
        wanted = {key for session in self._sessions.values() for key in session.files}
        files = {key: file for key, file in self._files.items() if key in wanted or not file.format}
        kept = {"state": self._state_at(generation), "files": files, "sessions": self._sessions}
        content = orjson.dumps(kept, default=list)
        if (stored := _check(content) + b"\n" + content) != self._stored:
            # The import is complete without it.
            with suppress(OSError):
                replace_file(self._layout.imported, stored, self._layout.file_mode())

    def _identify(self, files: list[Source]) -> tuple[list[str], str]:
        """Return the keys of a session's files and a digest of their stamps, or no keys if one may not be kept."""
        seen = [self._seen[source.path] for source in files if source.path in self._seen]
        return [key for key, _ in seen] if len(seen) == len(files) else [], _digest(seen)

    def _state_at(self, generation: str) -> str:
        forgotten = sorted(Path(self._layout.memory, FORGOTTEN_FOLDER).glob("*"))
        return _digest(generation, [(path.name, _stamp(path)) for path in forgotten])


def _digest(*values: object) -> str:
    return digest(ascii(values))


def _check(content: bytes) -> bytes:
    """Return the file's first line, which fits neither another build nor damaged content."""
    return f"{BUILD} {zlib.crc32(content)}".encode()


def _stamp(path: Path) -> tuple[int, int, int, int] | None:
    """Return the inode, the size, and the times of the last write and of the last change, which cannot be set back."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _settled_stamp(path: Path) -> str:
    stamp = _stamp(path)
    return str(stamp) if stamp and abs(time.time() - stamp[2] / 1e9) > _SETTLED_SEC else ""
