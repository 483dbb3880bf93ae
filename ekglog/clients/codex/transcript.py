"""Codex's transcripts, which it calls rollouts: one `{timestamp, type, payload}` a line, and one file a thread."""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.codex import CLIENT, exec_output
from ekglog.clients.codex.rollout import CallPairer, ReplyReader
from ekglog.clients.conversation import conversation_events
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.values import Record, as_object, as_text, content_text
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_HEAD_LINES = 50
_RECORD_TYPES = ("session_meta", "turn_context", "response_item", "event_msg")
_UUID_CHARS = 36


def start(path: Path) -> FileStart | None:
    records = filter(None, read_records(path, first=_HEAD_LINES, holding=[b"payload"]))
    if any(record.get("type") in _RECORD_TYPES and as_object(record.get("payload")) for record in records):
        time, replies = _opening(path)
        return FileStart(time, replies.author.session)
    return FileStart(file_time(path), thread) if (thread := exec_output.first_thread(path)) else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    read = exec_output.events if exec_output.first_thread(path) else _read
    return read(path, skipped_records)


FORMAT = Format(CLIENT, start, events, hook_lacks_ids=True)


def _opening(path: Path) -> tuple[float, ReplyReader]:
    """Return when the file begins, and a reader that knows whose it is. If its first record is lost, its name says."""
    records = list(filter(None, read_records(path, first=_HEAD_LINES)))
    time = next(filter(None, (parse_time(record.get("timestamp")) for record in records)), path.stat().st_mtime)
    meta = next((as_object(record.get("payload")) for record in records if record.get("type") == "session_meta"), {})
    replies = ReplyReader()
    replies.introduce(meta | {"id": as_text(meta.get("id")) or path.name.partition(".")[0][-_UUID_CHARS:] or path.name})
    return time, replies


def _read(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    def take(record: Record) -> Iterator[Event]:
        yield from (call.event(replies.author) for call in calls.take(record))
        if reply := replies.take(record):
            yield reply

    (time, replies), calls = _opening(path), CallPairer()
    prompt_of = _prompt if replies.author.task == replies.author.session else lambda _: ""
    yield from conversation_events(read_records(path, skipped_records), take, prompt_of, replies.checkout, time)
    skipped_records.skipped += calls.orphans
    skipped_records.unfinished += calls.unfinished


def _prompt(record: Record) -> str:
    """Return what the user typed. The `user` messages sent to the model also hold the client's own instructions."""
    payload = as_object(record.get("payload"))
    item = as_object(payload.get("item"))
    if item.get("type") == "UserMessage":
        return content_text(item.get("content"))
    return as_text(payload.get("message")) if payload.get("type") == "user_message" else ""
