"""OpenClaw's SQLite store. Its records are pi's, so events have the ids that they had in its older files."""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.openclaw import store
from ekglog.clients.pi.transcript import session_events
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.sqlite_copy import database_start, is_database, reading
from ekglog.clients.readers.values import Record
from ekglog.core.events import Event
from ekglog.core.json_lines import decode_in_full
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


FORMAT = Format(CLIENT, start, events)


def _events(sessions: list[store.StoredSession], path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    def records(session: store.StoredSession) -> Iterator[Record]:
        try:
            for number, line in enumerate(session.records(), 1):
                found, cause = decode_in_full(line)
                yield from found
                if cause:
                    skipped_records.reject(path, number, f"in session {session.id}: {cause}")
        except store.READ_ERRORS as error:
            faults.append(f"session {session.id}: {error}")

    faults: list[str] = []
    for session in sessions:
        opening = FileStart(parse_time(session.time) or file_time(path), session.id)
        yield from session_events(records(session), opening, skipped_records)
    if faults:
        raise OSError(faults[0] + (f" (and {len(faults) - 1} more)" if faults[1:] else ""))
