"""Claude Code's transcripts: one JSON record a line.

A reply is spread over several records that share its message id. A call and its result are paired by id, and either
may come first. A subagent's records are nested in `progress` records, or kept in a file of their own, or both.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Unpack

from ekglog.base.times import parse_time
from ekglog.clients.author import Author
from ekglog.clients.claude_code import CLIENT, fields
from ekglog.clients.claude_code.calls import call_event, final_error_id
from ekglog.events import Event
from ekglog.readers.event_fields import EventFields
from ekglog.readers.format import FileStart, Format, SkippedRecords, in_time_order
from ekglog.readers.records import read_records
from ekglog.readers.values import Record, as_count, as_object, as_objects, as_text, content_text

_HEAD_LINES = 50
_REMEMBERED_REPLIES = 100
# The records that can open a file without naming a session, and a key that each has.
_SESSIONLESS = {"file-history-snapshot": "messageId", "summary": "leafUuid"}


def detect(path: Path) -> bool:
    for record in filter(None, read_records(path, first=_HEAD_LINES)):
        kind = as_text(record.get("type"))
        if kind and _SESSIONLESS.get(kind, "sessionId") in record:
            return True
    return False


def start(path: Path) -> FileStart | None:
    session = ""
    for record in filter(None, read_records(path)):
        session = session or as_text(record.get("sessionId"))
        if session and (time := parse_time(record.get("timestamp"))):
            return FileStart(time, session)
    return FileStart(path.stat().st_mtime, session) if session else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    reader = _Reader(path, skipped_records)
    for event in in_time_order(reader.read()):
        session = event["session"]
        if "task_id" not in event and (summary := reader.summaries.get(session)):
            event["summary"], reader.summaries[session] = summary, ""
        yield event


FORMAT = Format(CLIENT, detect, start, events, example="~/.claude/projects/my-project")


class _Unpaired(NamedTuple):
    """A call or a result, waiting for the other."""

    block: Record
    record: Record
    time: float


@dataclass
class _Thread:
    """What is remembered of one conversation: a session's own, or a subagent's."""

    calls: dict[str, _Unpaired] = field(default_factory=dict)
    results: dict[str, _Unpaired] = field(default_factory=dict)
    replies: dict[str, Event] = field(default_factory=dict)
    model: str = ""
    retry_batch: str = ""
    retry_attempt: int = 0
    prompt_id: str = ""
    failed_prompt_id: str = ""


class _Reader:
    def __init__(self, path: Path, skipped_records: SkippedRecords) -> None:
        self.path = path
        self.skipped_records = skipped_records
        # A record that lacks these takes them from the one before.
        self.time, self.session = start(path) or (0.0, "")
        self.agent_id = ""
        self.threads: dict[tuple[str, str], _Thread] = defaultdict(_Thread)
        self.checkouts: dict[str, str] = {}
        self.summaries: dict[str, str] = {}

    @property
    def thread(self) -> _Thread:
        return self.threads[self.session, self.agent_id]

    def read(self) -> Iterator[Event]:
        for line, record in enumerate(read_records(self.path, self.skipped_records)):
            if record is None:
                continue
            for event in self._take(self._enter(record), line):
                event.setdefault("time", self.time)
                if checkout := self.checkouts.get(self.session):
                    event["checkout"] = checkout
                yield event
        for thread in self.threads.values():
            self.skipped_records.unfinished += len(thread.calls)
            self.skipped_records.skipped += len(thread.results)

    def _enter(self, record: Record) -> Record:
        """Note whose record this is, and return it, or the subagent's record that it carries."""
        self.session = as_text(record.get("sessionId")) or self.session
        self.time = parse_time(record.get("timestamp")) or self.time
        self.agent_id = ""
        if record.get("isSidechain") is True:
            named = self.path.name.startswith("agent-") and self.path.name.removeprefix("agent-").partition(".")[0]
            self.agent_id = as_text(record.get("agentId")) or named or "sidechain"
        if self.session not in self.checkouts and (cwd := as_text(record.get("cwd"))):
            self.checkouts[self.session] = (self.agent_id and _parent_checkout(self.path, self.session)) or cwd
        data = as_object(record.get("data"))
        if record.get("type") == "progress" and data.get("type") == "agent_progress":
            self.agent_id = as_text(data.get("agentId")) or as_text(record.get("parentToolUseID")) or "sidechain"
            record = as_object(data.get("message"))
            self.time = parse_time(record.get("timestamp")) or self.time
        return record

    def _take(self, record: Record, line: int) -> Iterator[Event]:
        kind = record.get("type")
        record_id = as_text(record.get("uuid")) or f"line-{line}"
        if kind == "system" and record.get("subtype") == "api_error":
            attempt = as_count(record.get("retryAttempt")) or 0
            if not self.thread.retry_batch or 0 < attempt <= self.thread.retry_attempt:
                self.thread.retry_batch = record_id
            self.thread.retry_attempt = attempt
            yield self._model_error(record_id, *fields.retried_error(record))
        elif kind == "assistant" and record.get("isApiErrorMessage"):
            thread = self.thread
            first_of_turn = not self.agent_id and thread.prompt_id != thread.failed_prompt_id
            error_id = final_error_id(thread.prompt_id) if first_of_turn else record_id
            yield self._model_error(error_id, *fields.final_error(record))
            thread.retry_batch, thread.failed_prompt_id = "", thread.prompt_id
        elif kind == "assistant":
            yield from self._reply(as_object(record.get("message")), record_id)
            yield from self._pair_blocks(record, "tool_use", "id", self.thread.calls)
        elif kind == "user":
            self.thread.prompt_id = as_text(record.get("promptId")) or self.thread.prompt_id
            if not self.agent_id and self.session not in self.summaries and (prompt := fields.prompt(record)):
                self.summaries[self.session] = prompt
            yield from self._pair_blocks(record, "tool_result", "tool_use_id", self.thread.results)
        elif kind == "call-started" and (call := self.thread.calls.get(key := as_text(record.get("toolUseId")))):
            self.thread.calls[key] = call._replace(time=self.time)

    def _model_event(self, client_id: str, **extra: Unpack[EventFields]) -> Event:
        author = Author(CLIENT, self.session, self.agent_id)
        common: EventFields = {"kind": "llm", "provider": "anthropic", "batch": self.thread.retry_batch}
        return author.event(client_id, **common | extra)

    def _model_error(self, record_id: str, status: int | None, text: str) -> Event:
        # The record names no model. The last one that answered is the best guess, unless the model was not found.
        model = None if status == 404 else self.thread.model
        return self._model_event(record_id, status="error", model=model, http_status=status, log=text)

    def _reply(self, message: Record, record_id: str) -> Iterator[Event]:
        thread, model = self.thread, as_text(message.get("model"))
        if not message or model == "<synthetic>":
            return
        reply_id = as_text(message.get("id")) or record_id
        if reply := thread.replies.get(reply_id):
            # Later records have the fuller count. The event is still held for sorting, so it can be amended.
            counts = fields.tokens(message)
            for name in fields.TOKEN_FIELDS:
                if name in counts:
                    reply[name] = max(counts[name], reply.get(name, 0))
            return
        reply = self._model_event(reply_id, status="success", model=model, **fields.tokens(message))
        thread.replies[reply_id] = reply
        if len(thread.replies) > _REMEMBERED_REPLIES:
            del thread.replies[next(iter(thread.replies))]
        thread.model, thread.retry_batch = model or thread.model, ""
        yield reply

    def _pair_blocks(self, record: Record, kind: str, id_key: str, waiting: dict[str, _Unpaired]) -> Iterator[Event]:
        thread = self.thread
        for block in as_objects(as_object(record.get("message")).get("content")):
            if block.get("type") != kind:
                continue
            if not (call_id := as_text(block.get(id_key))):
                self.skipped_records.skipped += 1
                continue
            waiting[call_id] = _Unpaired(block, record, self.time)
            if call_id in thread.calls and call_id in thread.results:
                yield self._call(call_id, thread.calls.pop(call_id), thread.results.pop(call_id))

    def _call(self, call_id: str, call: _Unpaired, result: _Unpaired) -> Event:
        details = as_object(result.record.get("toolUseResult"))
        is_error = result.block.get("is_error") is True
        decision = as_object(result.record.get("permissionDecision")).get("decision")
        event = call_event(
            session=self.session,
            agent_id=self.agent_id,
            call_id=call_id,
            name=as_text(call.block.get("name")) or "unknown",
            args=call.block.get("input"),
            result=content_text(result.block.get("content")),
            is_error=is_error,
            details=details,
            cancelled=is_error and decision in ("reject", "deny"),
        )
        event["time"] = max(call.time, result.time)
        if reply_id := as_text(as_object(call.record.get("message")).get("id")):
            event["batch"] = reply_id
        if (stated := fields.stated_duration_ms(details)) is not None:
            event["duration_ms"] = stated
        elif result.time > call.time and event["status"] != "cancelled":
            event["duration_ms"] = round((result.time - call.time) * 1000)
        return event


def _parent_checkout(path: Path, session: str) -> str:
    """Return the session's first folder, for a subagent's file: the subagent may have started after a `cd`."""
    for folder in path.absolute().parents[:5]:
        try:
            parent = (folder / "_").with_name(f"{session}.jsonl")
            if parent.is_file():
                records = filter(None, read_records(parent, first=10 * _HEAD_LINES))
                return next(filter(None, (as_text(record.get("cwd")) for record in records)), "")
        except (OSError, ValueError):
            break
    return ""
