"""Hermes's `state.db`: sessions, and their messages in OpenAI's shape.

Hermes rewrites and copies rows, and identical calls can share an id. So a call is known by its session, its content and
its occurrence, once the copies that compaction made are left out.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.results import read_result, tool_event
from ekglog.clients.readers.sqlite_copy import columns, database_start, reading
from ekglog.clients.readers.turns import RequestedCall, Turns, as_id, tool_calls
from ekglog.clients.readers.values import Record, as_text, content_text, fingerprint, parse_value
from ekglog.core.events import Event
from ekglog.core.times import parse_time

CLIENT = "hermes"
_SESSION_COLUMNS = ("id", "source", "started_at", "cwd", "git_repo_root", "parent_session_id", "end_reason")
_MESSAGE_COLUMNS = ("role", "content", "tool_calls", "tool_call_id", "tool_name", "timestamp", "compacted")
_NEEDED_COLUMNS = {"id", "session_id", "role", "content", "tool_calls"}
_FAILURE = re.compile(r"Error executing tool")
_JSON_CONTENT = "\0json:"
# Rows that are inserted together without a time of their own are stamped a microsecond apart.
_BULK_GAP_SEC = 1e-5


def start(path: Path) -> FileStart | None:
    return database_start(path, _is_hermes, lambda database: next(map(_began, _sessions(database).values()), None))


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    with reading(path) as database:
        sessions = _sessions(database)
        for session in sessions.values():
            copies = _Copies()
            # Older versions compact by starting a new session with the messages that they keep.
            parent = sessions.get(session.get("parent_session_id"), {})
            if parent.get("end_reason") == "compression":
                for exchange in _exchanges(database, parent, SkippedRecords()):
                    copies.archive(exchange)
            exchanges = _exchanges(database, session, skipped_records)
            yield from _session_events(session, (each for each in exchanges if not copies.has(each)), file_time(path))


FORMAT = Format(CLIENT, start, events)


class _Exchange(NamedTuple):
    call: RequestedCall
    result: str
    time: float | None
    turn: int
    compacted: bool
    in_bulk: bool
    summary: str | None


class _Copies:
    """Tells the calls that compaction kept, and inserted again, from calls that were really made again."""

    def __init__(self) -> None:
        self.times: dict[tuple[str, str], set[float | None]] = {}
        self.unmatched: Counter[str] = Counter()
        self.at_live_start = True

    def archive(self, exchange: _Exchange) -> None:
        self.times.setdefault(exchange.call[:2], set()).add(exchange.time)
        self.unmatched[fingerprint(*exchange.call)] += 1

    def has(self, exchange: _Exchange) -> bool:
        # A copy has the time of its original, or that of a bulk insert. Its arguments and result may be cut.
        times = self.times.get(exchange.call[:2], ())
        is_copy = bool(times) and (exchange.in_bulk or (exchange.time is not None and exchange.time in times))
        if exchange.compacted:
            self.archive(exchange)
        elif self.at_live_start:
            # Where the times tell nothing, the live calls are copies for as long as they repeat archived ones.
            key = fingerprint(*exchange.call)
            self.at_live_start = not is_copy and self.unmatched[key] > 0
            self.unmatched[key] -= 1
            return is_copy or self.at_live_start
        return is_copy


def _session_events(session: Record, exchanges: Iterator[_Exchange], default_time: float) -> Iterator[Event]:
    name, time = as_id(session.get("id")), _began(session) or default_time
    seen: Counter[str] = Counter()
    turn, batch = -1, ""
    for exchange in exchanges:
        call, time = exchange.call, exchange.time or time
        seen[key := fingerprint(name, *call)] += 1
        event_id = f"{CLIENT}:{key}-{seen[key]}"
        if exchange.turn != turn:
            turn, batch = exchange.turn, event_id
        yield tool_event(
            call.name,
            call.args,
            read_result(exchange.result, _FAILURE),
            id=event_id,
            time=time,
            session=name,
            agent=CLIENT,
            channel=as_text(session.get("source")),
            checkout=as_text(session.get("git_repo_root")) or as_text(session.get("cwd")),
            batch=batch,
            summary=exchange.summary,
        )


def _exchanges(database: sqlite3.Connection, session: Record, skipped_records: SkippedRecords) -> Iterator[_Exchange]:
    turns, turn, previous = Turns(skipped_records), 0, None
    for row in _rows(database, "messages", _MESSAGE_COLUMNS, "WHERE session_id = ? ORDER BY id", session.get("id")):
        time, content = parse_time(row.get("timestamp")), as_text(row["content"])
        if content.startswith(_JSON_CONTENT):
            content = content.removeprefix(_JSON_CONTENT)
            content = content_text(parse_value(content)) or content
        if row["role"] == "user":
            turns.prompt(content)
        elif row["role"] == "assistant" and (
            calls := tool_calls({"tool_calls": parse_value(as_text(row["tool_calls"]))})
        ):
            turns.ask(calls)
            turn += 1
        elif row["role"] == "tool" and (
            call := turns.answer(as_id(row.get("tool_call_id")), as_text(row.get("tool_name")))
        ):
            in_bulk = bool(time and previous and 0 < time - previous < _BULK_GAP_SEC)
            yield _Exchange(call, content, time, turn, bool(row.get("compacted")), in_bulk, turns.take_summary())
        previous = time
    turns.ask([])


def _is_hermes(database: sqlite3.Connection) -> bool:
    return columns(database, "messages") >= _NEEDED_COLUMNS and "id" in columns(database, "sessions")


def _began(session: Record) -> float | None:
    return parse_time(session.get("started_at"))


def _sessions(database: sqlite3.Connection) -> dict[object, Record]:
    rows = _rows(database, "sessions", _SESSION_COLUMNS, "") if _is_hermes(database) else ()
    return {row["id"]: row for row in sorted(rows, key=lambda row: _began(row) or 0)}


def _rows(
    database: sqlite3.Connection, table: str, wanted: tuple[str, ...], clause: str, *values: object
) -> Iterator[Record]:
    """Yield rows with those of the wanted columns that this version has."""
    names = sorted(columns(database, table).intersection(wanted))
    for row in database.execute(f"SELECT {', '.join(names)} FROM {table} {clause}", values):
        yield dict(zip(names, row, strict=True))
