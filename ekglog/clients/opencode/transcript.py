"""OpenCode's `opencode.db`: the sessions of every project, their messages, and the messages' parts, as JSON."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ekglog.clients.opencode import CLIENT, calls
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, event_time, file_time
from ekglog.clients.readers.results import filled
from ekglog.clients.readers.scratch import Scratch
from ekglog.clients.readers.sqlite_copy import columns, database_start, holds, is_database, reading
from ekglog.clients.readers.values import SUMMARY_CHARS, Record, as_object, as_text, fingerprint, parse_object
from ekglog.core.events import Event
from ekglog.core.layout import checkout_root, common_git_folder
from ekglog.core.text import one_line
from ekglog.core.times import parse_time

_COLUMNS = {
    "session": {"id", "parent_id", "directory", "time_created"},
    "message": {"id", "session_id", "time_created", "data"},
    "part": {"id", "message_id", "data"},
}


class _Session(NamedTuple):
    id: str
    # The session that started this one as a subagent, if any.
    parent: str
    folder: str
    time: float


def start(path: Path) -> FileStart | None:
    return database_start(
        path, _is_opencode, lambda database: min((each.time for each in _sessions(database) if each.time), default=None)
    )


def events(path: Path, skipped_records: SkippedRecords, project: str | None = None) -> Iterator[Event]:
    """Yield the events of every session, or of those that ran in `project`. A subagent's go with its parent's."""
    if not is_database(path):
        skipped_records.reject(path, 1, "not a SQLite database")
        return
    with reading(path) as database, closing(Scratch()) as seen:
        for root, family in _families(_sessions(database), project).items():
            reader = _Reader(database, skipped_records, seen, root, file_time(path))
            found = sorted((event for session in family for event in reader.read(session)), key=event_time)
            yield from (event | filled(summary=reader.summary) for event in found[:1])
            yield from found[1:]


def has_sessions_of(path: Path, project: str) -> bool:
    return holds(path, lambda database: bool(_families(_sessions(database), project)))


FORMAT = Format(CLIENT, start, events, project_events=events)


def _is_opencode(database: sqlite3.Connection) -> bool:
    return all(names <= columns(database, table) for table, names in _COLUMNS.items())


def _sessions(database: sqlite3.Connection) -> list[_Session]:
    query = "SELECT id, parent_id, directory, time_created FROM session ORDER BY time_created"
    return [
        _Session(as_text(name), as_text(parent), as_text(folder), parse_time(time) or 0)
        for name, parent, folder, time in (database.execute(query) if _is_opencode(database) else ())
    ]


def _families(sessions: list[_Session], project: str | None) -> dict[str, list[_Session]]:
    """Return each of the user's sessions with those of its subagents, oldest first."""
    roots: dict[str, str] = {}
    families: dict[str, list[_Session]] = {}
    for session in sessions:
        root = roots[session.id] = roots.get(session.parent) or session.parent or session.id
        families.setdefault(root, []).append(session)
    is_own = cache(lambda folder: project is None or _is_in(folder, project))
    return {root: family for root, family in families.items() if is_own(family[0].folder)}


def _is_in(folder: str, project: str) -> bool:
    """Return whether the folder is in the project, or in a worktree of it."""
    if not os.path.isabs(folder) or "\0" in folder:
        return False
    project = os.path.realpath(project)
    if Path(os.path.realpath(folder)).is_relative_to(project):
        return True
    checkout = checkout_root(folder)
    return checkout is not None and os.path.realpath(common_git_folder(checkout)) == os.path.join(project, ".git")


class _Reader:
    def __init__(
        self, database: sqlite3.Connection, skipped_records: SkippedRecords, seen: Scratch, root: str, time: float
    ) -> None:
        self._database, self._skipped_records, self._seen = database, skipped_records, seen
        self._root, self._default_time = root, time
        # The user's first prompt.
        self.summary = ""

    def read(self, session: _Session) -> Iterator[Event]:
        author = calls.author_of(session.id, self._root)
        for message in self._rows("message", "session_id", session.id, "time_created, id"):
            times = as_object(message.get("time"))
            time = parse_time(times.get("created")) or session.time or self._default_time
            if self._is_copy(message, time < session.time):
                continue
            parts = list(self._rows("part", "message_id", message["id"], "id"))
            if message.get("role") == "user" and session.id == self._root:
                self.summary = self.summary or one_line(calls.typed_text(parts), SUMMARY_CHARS)
            elif message.get("role") == "assistant" and (times.get("completed") or message.get("error")):
                yield calls.reply_event(author, message) | filled(time=time, checkout=session.folder)
            for part in (part for part in parts if part.get("type") == "tool"):
                state = as_object(part.get("state"))
                if state.get("status") not in calls.ENDED:
                    self._skipped_records.unfinished += 1
                    continue
                ended = parse_time(as_object(state.get("time")).get("end")) or time
                event = calls.call_event(author, {**part, "messageID": message["id"]})
                yield event | filled(time=ended, checkout=session.folder)

    def _is_copy(self, message: Record, predates_session: bool) -> bool:
        """Return whether a fork copied the message from a session that has been read. Only its ids differ."""
        key = fingerprint(message.get("role"), message.get("time"))
        if predates_session and self._seen.get(key):
            return True
        self._seen.put(key, 1)
        return False

    def _rows(self, table: str, column: str, value: str, order: str) -> Iterator[Record]:
        query = f"SELECT id, data FROM {table} WHERE {column} = ? ORDER BY {order}"
        for name, data in self._database.execute(query, (value,)):
            if name and isinstance(data, str | bytes) and (record := parse_object(data)):
                yield {**record, "id": str(name)}
            else:
                self._skipped_records.skipped += 1
