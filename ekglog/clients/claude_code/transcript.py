"""Claude Code's transcripts: one JSON record a line.

A reply is spread over several records that share its message id. A call and its result are paired by id, and either
may come first. A subagent's records are nested in `progress` records, or kept in a file of their own, or both.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Unpack

from ekglog.clients.author import Author
from ekglog.clients.claude_code import CLIENT, background, fields, stream
from ekglog.clients.claude_code.calls import BACKGROUND_ID, OUTPUT_TOOLS, call_event, final_error_id
from ekglog.clients.claude_code.naming import NamedCall, Names
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time, in_time_order
from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.results import EventFields
from ekglog.clients.readers.values import Record, as_count, as_object, as_objects, as_text, content_text
from ekglog.core.events import Event
from ekglog.core.text import one_line
from ekglog.core.times import parse_time
from ekglog.parse.terms import is_correction

_HEAD_LINES = 50
_SAID_CHARS = 300
_REMEMBERED_REPLIES = 100
# The records that can open a file without naming a session, and a key that each has.
_SESSIONLESS = {"file-history-snapshot": "messageId", "summary": "leafUuid"}


def detect(path: Path) -> bool:
    for record in filter(None, read_records(path, first=_HEAD_LINES)):
        kind = as_text(record.get("type"))
        # Qwen Code lays out its records the same way, around other contents.
        if "parts" in as_object(record.get("message")) or "systemPayload" in record:
            return False
        if kind and _SESSIONLESS.get(kind, "sessionId") in record:
            return True
    return stream.detect(path)


def start(path: Path) -> FileStart | None:
    session = ""
    for record in filter(None, stream.records(path, SkippedRecords())):
        session = session or as_text(record.get("sessionId"))
        if session and (time := parse_time(record.get("timestamp"))):
            return FileStart(time, session)
    return FileStart(file_time(path), session) if session else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    reader = _Reader(path, skipped_records)
    for event in in_time_order(reader.read()):
        session = event["session"]
        if "task_id" not in event and (summary := reader.summaries.get(session)):
            event["summary"], reader.summaries[session] = summary, ""
        yield event


FORMAT = Format(CLIENT, start, events, detect, example="~/.claude/projects/my-project")


class _Result(NamedTuple):
    """A `tool_result` block, with its record and its time."""

    block: Record
    record: Record
    time: float


@dataclass
class _Thread:
    """What is remembered of one conversation: a session's own, or a subagent's."""

    names: Names = field(default_factory=Names)
    # When each call without a result began, by its name.
    started: dict[str, float] = field(default_factory=dict)
    # The results that came before their call, by the client's id.
    results: dict[str, _Result] = field(default_factory=dict)
    replies: dict[str, Event] = field(default_factory=dict)
    model: str = ""
    retry_batch: str = ""
    retry_attempt: int = 0
    prompt_id: str = ""
    failed_prompt_id: str = ""
    # How the last call ended, and what each speaker has said since then that bears on it.
    last_status: str = ""
    said: dict[str, str] = field(default_factory=dict)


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
        # The calls whose commands are still running, by session and background id.
        self.running: dict[tuple[str, str], Event] = {}

    @property
    def thread(self) -> _Thread:
        return self.threads[self.session, self.agent_id]

    def read(self) -> Iterator[Event]:
        for line, record in enumerate(stream.records(self.path, self.skipped_records)):
            if record is None:
                continue
            for event in self._take(self._enter(record), line):
                event.setdefault("time", self.time)
                if checkout := self.checkouts.get(self.session):
                    event["checkout"] = checkout
                yield event
        for thread in self.threads.values():
            self.skipped_records.unfinished += len(thread.started)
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
            calls = self.thread.names.take_reply(record)
            if self.thread.last_status == "error" and (texts := _blocks(record, "text")):
                self.thread.said.setdefault("agent", one_line(as_text(texts[0].get("text")), _SAID_CHARS))
            yield from self._reply(as_object(record.get("message")), record_id)
            self.skipped_records.skipped += len(_blocks(record, "tool_use")) - len(calls)
            for call in calls:
                self.thread.started[call.name] = self.time
                if early := self.thread.results.pop(call.block["id"], None):
                    yield from self._answer(early)
        elif kind == "user":
            self.thread.prompt_id = as_text(record.get("promptId")) or self.thread.prompt_id
            if not self.agent_id and self.session not in self.summaries and (prompt := fields.prompt(record)):
                self.summaries[self.session] = prompt
            words = fields.prompt(record) if self.thread.last_status and not self.agent_id else ""
            if words and (self.thread.last_status == "cancelled" or is_correction(words)):
                self.thread.said.setdefault("person", words)
            self.thread.names.take_user()
            for block in _blocks(record, "tool_result"):
                yield from self._answer(_Result(block, record, self.time))
            yield from self._notified(as_object(record.get("message")).get("content"))
        elif kind == "attachment":
            yield from self._notified(as_object(record.get("attachment")).get("prompt"))
        elif kind == "queue-operation":
            yield from self._notified(record.get("content"))
        elif kind == "call-started":
            for call in self.thread.names.waiting.get(as_text(record.get("toolUseId")), [])[:1]:
                self.thread.started[call.name] = self.time

    def _notified(self, content: object) -> Iterator[Event]:
        for block in content if isinstance(content, list) else [content]:
            yield from self._ended(background.notified(content_text(block)))

    def _ended(self, endings: list[background.Ending]) -> Iterator[Event]:
        for ending in endings:
            if started := self.running.pop((self.session, ending.background_id), None):
                yield ending.outcome(started)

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
        reply_id = thread.names.reply or record_id
        tokens_in, tokens_out = fields.tokens(message)
        if reply := thread.replies.get(reply_id):
            # Later records have the fuller count. The event is still held for sorting, so it can be amended.
            if tokens_in:
                reply["tokens_in"] = max(tokens_in, reply.get("tokens_in", 0))
            if tokens_out:
                reply["tokens_out"] = max(tokens_out, reply.get("tokens_out", 0))
            return
        reply = self._model_event(reply_id, status="success", model=model, tokens_in=tokens_in, tokens_out=tokens_out)
        thread.replies[reply_id] = reply
        if len(thread.replies) > _REMEMBERED_REPLIES:
            del thread.replies[next(iter(thread.replies))]
        thread.model, thread.retry_batch = model or thread.model, ""
        yield reply

    def _answer(self, result: _Result) -> Iterator[Event]:
        if not (call_id := as_text(result.block.get("tool_use_id"))):
            self.skipped_records.skipped += 1
        elif call := self.thread.names.answer(call_id):
            event = self._call(call, self.thread.started.pop(call.name, result.time), result)
            if background_id := as_text(event.get(BACKGROUND_ID)):
                self.running[self.session, background_id] = event
            yield event
            if event["tool"] in OUTPUT_TOOLS:
                text, details = content_text(result.block.get("content")), result.record.get("toolUseResult")
                yield from self._ended(background.polled(event.get("args"), text, as_object(details)))
        else:
            self.thread.results[call_id] = result

    def _call(self, call: NamedCall, started: float, result: _Result) -> Event:
        details = as_object(result.record.get("toolUseResult"))
        is_error = result.block.get("is_error") is True
        decision = as_object(result.record.get("permissionDecision")).get("decision")
        event = call_event(
            session=self.session,
            agent_id=self.agent_id,
            call_id=call.name,
            name=as_text(call.block.get("name")) or "unknown",
            args=call.block.get("input"),
            result=content_text(result.block.get("content")),
            is_error=is_error,
            details=details,
            cancelled=is_error and decision in ("reject", "deny"),
        )
        event["time"] = max(started, result.time)
        if said := "\n".join(f"{speaker}: {words}" for speaker, words in self.thread.said.items() if words):
            event["said"] = said
        self.thread.last_status, self.thread.said = event["status"], {}
        if call.reply:
            event["batch"] = call.reply
        if (stated := fields.stated_duration_ms(details)) is not None:
            event["duration_ms"] = stated
        elif result.time > started and event["status"] != "cancelled":
            event["duration_ms"] = round((result.time - started) * 1000)
        return event


def _blocks(record: Record, kind: str) -> list[Record]:
    return [block for block in as_objects(as_object(record.get("message")).get("content")) if block.get("type") == kind]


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
