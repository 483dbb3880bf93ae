"""OpenCode's `opencode.db`: the sessions of every project, their messages, and the messages' parts, as JSON.

`opencode export` writes the same records for one session, as one object.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ekglog.clients.opencode import CLIENT, calls
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, event_time, file_time
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.results import filled
from ekglog.clients.readers.scratch import Scratch
from ekglog.clients.readers.sqlite_copy import columns, database_start, holds, is_database, reading
from ekglog.clients.readers.values import (
    SUMMARY_CHARS,
    Record,
    as_object,
    as_objects,
    as_text,
    fingerprint,
    parse_object,
)
from ekglog.core.events import Event
from ekglog.core.layout import checkout_root, common_git_folder
from ekglog.core.text import one_line
from ekglog.core.times import parse_time

_COLUMNS = {
    "session": {"id", "parent_id", "directory", "time_created"},
    "message": {"id", "session_id", "time_created", "data"},
    "part": {"id", "message_id", "data"},
}


# A message, with its parts.
_Message = tuple[Record, list[Record]]


class _Session(NamedTuple):
    id: str
    # The session that started this one as a subagent, if any.
    parent: str
    folder: str
    time: float
    messages: Callable[[SkippedRecords], Iterator[_Message]]


def start(path: Path) -> FileStart | None:
    if not is_database(path):
        session = next(filter(None, map(_exported_session, head(path))), None)
        return FileStart(session.time or file_time(path), session.parent or session.id) if session else None
    return database_start(
        path, _is_opencode, lambda database: min((each.time for each in _sessions(database) if each.time), default=None)
    )


def events(path: Path, skipped_records: SkippedRecords, project: str | None = None) -> Iterator[Event]:
    """Yield the events of every session, or of those that ran in `project`. A subagent's go with its parent's."""
    with closing(Scratch()) as seen:
        if is_database(path):
            with reading(path) as database:
                for root, family in _families(_sessions(database), project).items():
                    yield from _Reader(skipped_records, seen, root, file_time(path)).events(family)
            return
        for session in filter(None, (_exported_session(found.record) for found in read_objects(path, skipped_records))):
            yield from _Reader(skipped_records, seen, session.parent or session.id, file_time(path)).events([session])


def _exported_session(record: Record) -> _Session | None:
    def messages(skipped_records: SkippedRecords) -> Iterator[_Message]:
        for each in map(as_object, record["messages"]):
            if as_text((message := as_object(each.get("info"))).get("id")):
                yield message, [part for part in as_objects(each.get("parts")) if as_text(part.get("id"))]
            else:
                skipped_records.skipped += 1

    info = as_object(record.get("info"))
    if not (as_text(info.get("id")) and "time" in info and isinstance(record.get("messages"), list)):
        return None
    created = parse_time(as_object(info["time"]).get("created")) or 0
    return _Session(info["id"], as_text(info.get("parentID")), as_text(info.get("directory")), created, messages)


def has_sessions_of(path: Path, project: str) -> bool:
    return holds(path, lambda database: bool(_families(_sessions(database), project)))


FORMAT = Format(CLIENT, start, events, project_events=events)


def _is_opencode(database: sqlite3.Connection) -> bool:
    return all(names <= columns(database, table) for table, names in _COLUMNS.items())


def _sessions(database: sqlite3.Connection) -> list[_Session]:
    query = "SELECT id, parent_id, directory, time_created FROM session ORDER BY time_created"
    return [
        _Session(as_text(name), as_text(parent), as_text(folder), parse_time(at) or 0, partial(_stored, database, name))
        for name, parent, folder, at in (database.execute(query) if _is_opencode(database) else ())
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
    def __init__(self, skipped_records: SkippedRecords, seen: Scratch, root: str, time: float) -> None:
        self._skipped_records, self._seen = skipped_records, seen
        self._root, self._default_time = root, time
        # The user's first prompt.
        self.summary = ""

    def events(self, sessions: list[_Session]) -> Iterator[Event]:
        found = sorted((event for each in sessions for event in self._read(each)), key=event_time)
        yield from (event | filled(summary=self.summary) for event in found[:1])
        yield from found[1:]

    def _read(self, session: _Session) -> Iterator[Event]:
        author = calls.author_of(session.id, self._root)
        for message, parts in session.messages(self._skipped_records):
            times = as_object(message.get("time"))
            time = parse_time(times.get("created")) or session.time or self._default_time
            if self._is_copy(message, time < session.time):
                continue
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


def _stored(database: sqlite3.Connection, session: str, skipped_records: SkippedRecords) -> Iterator[_Message]:
    def rows(table: str, column: str, value: str, order: str) -> Iterator[Record]:
        query = f"SELECT id, data FROM {table} WHERE {column} = ? ORDER BY {order}"
        for name, data in database.execute(query, (value,)):
            if name and isinstance(data, str | bytes) and (record := parse_object(data)):
                yield {**record, "id": str(name)}
            else:
                skipped_records.skipped += 1

    for message in rows("message", "session_id", session, "time_created, id"):
        yield message, list(rows("part", "message_id", message["id"], "id"))
