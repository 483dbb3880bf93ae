"""Reads, redacts and encodes sessions in other processes, ahead of the one that appends and folds them.

The workers are forked. A fresh interpreter would repeat the imports, and look for modules in the current folder.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from typing import NamedTuple, cast

from ekglog.clients.formats.registry import CLIENT_FORMATS, FORMATS
from ekglog.clients.readers.sqlite_copy import is_database
from ekglog.core.errors import EkglogError
from ekglog.core.events import Event
from ekglog.core.files import file_size
from ekglog.state.log.append import encode
from ekglog.workspace.importing.known import as_written
from ekglog.workspace.importing.reading import Entry, SessionReader
from ekglog.workspace.importing.results import Source, Tally

# Less than this is read before workers would have paid for their start.
WORTHWHILE_BYTES = 2 << 20
# A session with larger files or more lines is streamed by the importing process, so that memory stays bounded.
FILE_BYTES = 64 << 20
LINE_BYTES = 8 << 20
_SESSIONS_AHEAD = 16
_COUNTED_BY = ("id", "session", "kind", "status")


class Encoded(NamedTuple):
    """Holds a whole session, ready to be appended."""

    entries: list[Entry]
    tally: Tally


class Workers:
    """Encodes those of the sessions that suit a worker, if there are enough. Sessions go by their numbers."""

    def __init__(self, reader: SessionReader, sessions: list[list[Source]], processes: int) -> None:
        sizes = {number: _size(files) for number, files in enumerate(sessions)}
        self._waiting = deque(number for number, size in sizes.items() if 0 < size <= FILE_BYTES)
        self._started: dict[int, Future[Encoded | None]] = {}
        self._pool: ProcessPoolExecutor | None = None
        if len(self._waiting) > 1 and sum(map(sizes.__getitem__, self._waiting)) >= WORTHWHILE_BYTES:
            # A sandbox may have no semaphores, and the import works without workers.
            with suppress(OSError, NotImplementedError):
                context = multiprocessing.get_context("fork")
                self._pool = ProcessPoolExecutor(processes, context, _start_worker, (reader, sessions))
        self._read_ahead()

    def take(self, number: int) -> Encoded | None:
        """Return the session, or None if the caller has to read it. Ask for the sessions in their order."""
        if not (future := self._started.pop(number, None)):
            return None
        try:
            self._read_ahead()
            return future.result()
        except BrokenExecutor:
            raise EkglogError("a process that was reading transcripts was killed; import again to finish") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _read_ahead(self) -> None:
        while self._pool and self._waiting and len(self._started) < _SESSIONS_AHEAD:
            number = self._waiting.popleft()
            self._started[number] = self._pool.submit(_encode_session, number)


def _size(files: list[Source]) -> int:
    """Return the bytes in a session's files, or 0 if it needs SQLite or the log, which stay with the importer."""
    format = FORMATS[files[0].format]
    try:
        if format.name not in CLIENT_FORMATS or format.hook_lacks_ids or is_database(files[0].path):
            return 0
        return sum(file_size(str(source.path)) for source in files)
    except OSError:
        return 0


_work: tuple[SessionReader, list[list[Source]]]


def _start_worker(reader: SessionReader, sessions: list[list[Source]]) -> None:
    global _work
    _work = reader, sessions
    # Ctrl-C reaches the whole group, and is the importer's to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_importer, daemon=True).start()


def _end_with_importer() -> None:
    """Exit once the importer is gone. A worker that outlived a kill would keep holding the import's lock."""
    if importer := multiprocessing.parent_process():
        importer.join()
        os._exit(1)


def _encode_session(number: int) -> Encoded | None:
    reader, sessions = _work
    encoded, size = Encoded([], Tally()), 0
    for event, *_ in reader.entries(sessions[number], encoded.tally, lambda: None):
        line = encode(event)
        if (size := size + len(line)) > LINE_BYTES:
            return None
        counted = {name: event.get(name) for name in _COUNTED_BY if name in event}
        encoded.entries.append(Entry(cast(Event, counted), line, as_written(event["id"])))
    return encoded
