"""Qwen Code's history: one JSON record a line, laid out like Claude Code's but with Gemini's `parts` in a message.

A session is in `chats/`, and each of its subagents has a file in `subagents/`.
"""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.author import Author
from ekglog.clients.conversation import conversation_events
from ekglog.clients.qwen_code import CLIENT
from ekglog.clients.qwen_code.chat import Chat
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_HEAD_LINES = 50


def _is_own_record(record: Record) -> bool:
    """Return whether the record has a shape that only this client writes."""
    is_distinctive = "parts" in as_object(record.get("message")) or "systemPayload" in record
    return is_distinctive and bool(as_text(record.get("sessionId")) and as_text(record.get("type")))


def start(path: Path) -> FileStart | None:
    first = _first_record(path)
    return FileStart(parse_time(first.get("timestamp")) or file_time(path), first["sessionId"]) if first else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    first, records = _first_record(path), read_records(path, skipped_records)
    agent = as_text(first.get("agentId")) if first.get("isSidechain") is True else ""
    author = Author(CLIENT, as_text(first.get("sessionId")), agent)
    chat = Chat(author, parse_time(first.get("timestamp")) or file_time(path))
    yield from conversation_events(records, chat.take, _prompt, as_text(first.get("cwd")), chat.time)
    skipped_records.unfinished += len(chat.waiting)
    skipped_records.skipped += chat.orphans


FORMAT = Format(CLIENT, start, events, aliases=("qwen",))


def _first_record(path: Path) -> Record:
    records = read_records(path, first=_HEAD_LINES, holding=[b'"parts"', b'"systemPayload"'])
    return next(filter(_is_own_record, filter(None, records)), {})


def _prompt(record: Record) -> str:
    """Return what the user typed, or "" for any other record. What hooks add is in later parts."""
    if record.get("type") != "user" or record.get("subtype") or record.get("isSidechain") is True:
        return ""
    texts = (as_text(part.get("text")).strip() for part in as_objects(as_object(record.get("message")).get("parts")))
    return next((text for text in texts if text and not text.startswith("<qwen:")), "")
