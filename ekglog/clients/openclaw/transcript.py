"""OpenClaw's SQLite store. Its records are pi's, so each session is written out as a file and read as one of pi's.

The events therefore have the ids that they had before OpenClaw moved its files into the store.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson

from ekglog.clients.openclaw import store
from ekglog.clients.pi.transcript import FORMAT as PI
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.sqlite_copy import database_start, is_database, reading
from ekglog.core.events import Event
from ekglog.core.times import parse_time

CLIENT = "openclaw"


def start(path: Path) -> FileStart | None:
    if not is_database(path):
        return store.cold_file(path) and FileStart(file_time(path), str(path))
    return database_start(
        path, store.is_store, lambda database: next((parse_time(s.time) for s in store.sessions(database, path)), None)
    )


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    if is_database(path):
        with reading(path) as database:
            yield from _events(store.sessions(database, path), path, skipped_records)
    elif session := store.cold_file(path):
        yield from _events([session], path, skipped_records)
    else:
        skipped_records.reject(path, 1, "neither OpenClaw's database nor one of its archives")


def _events(sessions: list[store.StoredSession], path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    faults = []
    with tempfile.TemporaryDirectory(prefix="ekglog-") as folder:
        copy = Path(folder, "session.jsonl")
        for session in sessions:
            try:
                _write_out(session, copy)
            except store.READ_ERRORS as error:
                faults.append(f"session {session.id}: {error}")
            skipped = SkippedRecords()
            yield from PI.events(copy, skipped)
            skipped_records.unfinished += skipped.unfinished
            skipped_records.skipped += skipped.skipped - len(skipped.rejects)
            for reject in skipped.rejects:
                skipped_records.reject(path, reject.line - 1, f"in session {session.id}: {reject.reason}")
    if faults:
        raise OSError(faults[0] + (f" (and {len(faults) - 1} more)" if faults[1:] else ""))


FORMAT = Format(CLIENT, start, events)


def _write_out(session: store.StoredSession, copy: Path) -> None:
    with copy.open("wb") as file:
        # This header names the session if its own is lost.
        file.write(orjson.dumps({"type": "session", "id": session.id, "timestamp": session.time}) + b"\n")
        file.writelines(record.rstrip() + b"\n" for record in session.records())
