"""Codex's transcripts, which it calls rollouts: one `{timestamp, type, payload}` a line, and one file a thread."""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.codex import CLIENT, exec_output
from ekglog.clients.codex.rollout import CallPairer, ReplyReader
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time, in_time_order
from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.results import filled
from ekglog.clients.readers.values import SUMMARY_CHARS, Record, as_object, as_text, content_text
from ekglog.core.events import Event
from ekglog.core.text import one_line
from ekglog.core.times import parse_time

_HEAD_LINES = 50
_RECORD_TYPES = ("session_meta", "turn_context", "response_item", "event_msg")
_UUID_CHARS = 36


def detect(path: Path) -> bool:
    records = filter(None, read_records(path, first=_HEAD_LINES, holding=[b"payload"]))
    return any(record.get("type") in _RECORD_TYPES and as_object(record.get("payload")) for record in records)


def start(path: Path) -> FileStart | None:
    if thread := exec_output.first_thread(path):
        return FileStart(file_time(path), thread)
    time, replies = _opening(path)
    return FileStart(time, replies.author.session) if detect(path) else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    read = exec_output.events if exec_output.first_thread(path) else _read
    return in_time_order(read(path, skipped_records))


FORMAT = Format(CLIENT, start, events, lambda path: detect(path) or bool(exec_output.first_thread(path)))


def _opening(path: Path) -> tuple[float, ReplyReader]:
    """Return when the file begins, and a reader that knows whose it is. If its first record is lost, its name says."""
    records = list(filter(None, read_records(path, first=_HEAD_LINES)))
    time = next(filter(None, (parse_time(record.get("timestamp")) for record in records)), path.stat().st_mtime)
    meta = next((as_object(record.get("payload")) for record in records if record.get("type") == "session_meta"), {})
    replies = ReplyReader()
    replies.introduce(meta | {"id": as_text(meta.get("id")) or path.name.partition(".")[0][-_UUID_CHARS:] or path.name})
    return time, replies


def _read(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    time, replies = _opening(path)
    calls, author = CallPairer(), replies.author
    summary, wants_summary = "", author.task == author.session
    for record in filter(None, read_records(path, skipped_records)):
        time = parse_time(record.get("timestamp")) or time
        if wants_summary and (summary := _prompt(record)):
            wants_summary = False
        found = [call.event(author) for call in calls.take(record)]
        for event in filter(None, [*found, replies.take(record)]):
            yield event | filled(checkout=replies.checkout, summary=summary, time=time)
            summary = ""
    skipped_records.skipped += calls.orphans
    skipped_records.unfinished += calls.unfinished


def _prompt(record: Record) -> str:
    """Return what the user typed. The `user` messages sent to the model also hold the client's own instructions."""
    payload = as_object(record.get("payload"))
    item = as_object(payload.get("item"))
    if item.get("type") == "UserMessage":
        return one_line(content_text(item.get("content")), SUMMARY_CHARS)
    return one_line(as_text(payload.get("message")), SUMMARY_CHARS) if payload.get("type") == "user_message" else ""
