"""The sessions of pi, and of OpenClaw, which is built on it: a header, then one message a line.

Branches and checkpoints copy a session's history under a new header, so ids leave the session out where they can.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from ekglog.clients.author import late_outcome
from ekglog.clients.pi import CLIENT
from ekglog.clients.pi.calls import outcome_of, reply_key
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time, in_time_order
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.results import ToolResult, elapsed_ms, filled, tool_event
from ekglog.clients.readers.scratch import Scratch
from ekglog.clients.readers.turns import RequestedCall, Turns, as_id, role_of
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text, content_text, fingerprint, total
from ekglog.core.events import Event, coerce
from ekglog.core.times import parse_time

_STOPS = {"error": "error", "aborted": "cancelled"}
# OpenClaw files the messages that it sends by itself as replies of these models.
_NOT_MODELS = ("delivery-mirror", "gateway-injected")


def detect(path: Path) -> bool:
    return any(map(_is_telling, head(path)))


def start(path: Path) -> FileStart | None:
    for record, *_ in read_objects(path, SkippedRecords()):
        if _is_header(record) or _message(record):
            session = as_id(record.get("id")) if _is_header(record) else f"{CLIENT}-{fingerprint(record)[:12]}"
            return FileStart(parse_time(record.get("timestamp")) or file_time(path), session)
    return None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    records = (found.record for found in read_objects(path, skipped_records))
    yield from session_events(records, start(path) or FileStart(0, ""), skipped_records)


def session_events(records: Iterable[Record], opening: FileStart, skipped_records: SkippedRecords) -> Iterator[Event]:
    """Yield the events of one file's records. `opening` stands in for a header that is lost."""
    with closing(Scratch()) as seen:
        yield from in_time_order(_Reader(opening, skipped_records, seen).read(records))


FORMAT = Format(CLIENT, start, events, detect, aliases=("openclaw",))


def _type(record: Record) -> str:
    return as_text(record.get("type")).strip().lower()


def _is_header(record: Record) -> bool:
    return _type(record) == "session" and bool(as_id(record.get("id"))) and "status" not in record


def _message(record: Record) -> Record:
    return as_object(record.get("message")) if _type(record) == "message" else {}


def _is_telling(record: Record) -> bool:
    message = _message(record)
    return (_is_header(record) and "cwd" in record) or "stopReason" in message or "toolCallId" in message


class _Reader:
    def __init__(self, opening: FileStart, skipped_records: SkippedRecords, seen: Scratch) -> None:
        self.skipped_records, self.seen = skipped_records, seen
        self.time, self.session = opening
        self.checkout = self.retry_batch = ""
        self.turns = Turns(skipped_records)
        # The id and the time of the latest reply.
        self.reply, self.replied = "", 0.0
        # The calls whose commands are still running, by OpenClaw's name for the process.
        self.running: dict[str, Event] = {}

    def read(self, records: Iterable[Record]) -> Iterator[Event]:
        for record in records:
            message = _message(record)
            self.time = parse_time(record.get("timestamp")) or parse_time(message.get("timestamp")) or self.time
            if _is_header(record):
                self.turns.ask([])
                self.session, self.checkout = as_id(record["id"]), as_text(record.get("cwd"))
                self.turns = Turns(self.skipped_records)
                continue
            for event in self._take(message):
                summary = self.turns.take_summary()
                yield event | filled(
                    summary=summary, session=self.session, agent=CLIENT, checkout=self.checkout, time=self.time
                )
        self.turns.ask([])

    def _take(self, message: Record) -> Iterator[Event]:
        role = role_of(message)
        if role == "user":
            self.turns.prompt(message.get("content"))
            self.retry_batch = ""
        elif role == "assistant" and message.get("model") not in _NOT_MODELS:
            yield self._model_call(message)
        elif role == "toolresult":
            yield from self._tool_call(message)

    def _model_call(self, message: Record) -> Event:
        calls = [
            RequestedCall(as_id(block.get("id")), as_text(block.get("name")), coerce("args", block.get("arguments")))
            for block in as_objects(message.get("content"))
            if block.get("type") == "toolCall"
        ]
        asked, usage = parse_time(message.get("timestamp")), as_object(message.get("usage"))
        model, error = as_text(message.get("model")), as_text(message.get("errorMessage"))
        said = "" if calls else content_text(message.get("content"))
        key = reply_key(self.session, asked, self.time, model, said, [call.id for call in calls])
        self.reply, self.replied = f"{CLIENT}:{self.seen.numbered(key)}", self.time
        status = _STOPS.get(as_text(message.get("stopReason")), "success")
        self.turns.ask(calls, will_run=status == "success")
        batch = self.retry_batch or (self.reply if status == "error" else "")
        self.retry_batch = batch if status == "error" else ""
        http_status = re.match(r"[45]\d\d\b", error) if status == "error" else None
        return filled(
            id=self.reply,
            kind="llm",
            status=status,
            provider=as_text(message.get("provider")),
            model=model,
            batch=batch,
            http_status=int(http_status[0]) if http_status else None,
            duration_ms=elapsed_ms(asked, self.time),
            tokens_in=total(usage.get("input"), usage.get("cacheRead"), usage.get("cacheWrite")),
            tokens_out=total(usage.get("output")),
            cost_usd=coerce("cost_usd", as_object(usage.get("cost")).get("total")) or None,
            log=error,
        )

    def _tool_call(self, message: Record) -> Iterator[Event]:
        call = self.turns.answer(as_id(message.get("toolCallId")), as_text(message.get("toolName")))
        if call is None:
            return
        details, outcome = as_object(message.get("details")), outcome_of(message, call.name)
        process = as_text(details.get("sessionId"))
        has_ended = call.name == "process" and details.get("status") in ("completed", "failed")
        # A poll that sees the command end went well itself. The outcome is the command's.
        started = self.running.pop(process, None) if has_ended and outcome.exit_code is not None else None
        timed = coerce("duration_ms", details.get("durationMs"))
        event = tool_event(
            call.name,
            call.args,
            ToolResult("success", "") if started else outcome,
            id=f"{CLIENT}:{self.seen.numbered(fingerprint(self.reply, call.id))}",
            batch=self.reply,
            duration_ms=timed or elapsed_ms(self.replied, self.time),
        )
        yield event
        if started:
            yield late_outcome(started, *outcome)
        elif process and event["status"] == "suppressed":
            self.running[process] = event
