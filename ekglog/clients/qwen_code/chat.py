"""Turns the records of one Qwen Code conversation into events. The hook reads a few, and an import reads them all."""

from collections.abc import Iterator
from typing import NamedTuple

from ekglog.clients.author import Author
from ekglog.clients.qwen_code import background
from ekglog.clients.qwen_code.calls import call_event, call_name, function_parts, response_text
from ekglog.clients.readers.values import Record, as_count, as_object, as_text
from ekglog.core.events import Event
from ekglog.core.times import parse_time

# The client's answer to a call that it takes for a replay of an earlier one, and does not run.
_REPLAY = "Duplicate provider tool call id "


class WaitingCall(NamedTuple):
    """A call that has no result yet."""

    # The `functionCall` object.
    call: Record
    # The id of the reply that asked for it, and that reply's time.
    batch: str
    time: float


class Chat:
    def __init__(self, author: Author, time: float = 0.0) -> None:
        self.author = author
        # The time of the last record that had one.
        self.time = time
        # These go by the client's id for a call.
        self.waiting: dict[str, WaitingCall] = {}
        self._answers: dict[str, int] = {}
        # How many results had no call.
        self.orphans = 0
        self._reply = ""
        self._first_retry = ""

    def next_name(self, call_id: str) -> str:
        """Return the name of the next call with this id to end."""
        return call_name(call_id, self._answers.get(call_id, 0) + 1)

    def take(self, record: Record) -> list[Event]:
        self.time = parse_time(record.get("timestamp")) or self.time
        parts, events = as_object(record.get("message")).get("parts"), list[Event]()
        if record.get("type") == "assistant":
            # In a subagent's file, each call has a record of its own after that of its reply.
            if record.get("isSidechain") is not True or "agentRound" in record or "usageMetadata" in record:
                self._reply = as_text(record.get("uuid"))
            for call in function_parts(parts, "functionCall"):
                self.waiting[as_text(call.get("id"))] = WaitingCall(call, self._reply, self.time)
        elif record.get("type") == "user":
            self._first_retry = ""
        elif record.get("type") == "tool_result":
            details = as_object(record.get("toolCallResult"))
            for answer in function_parts(parts, "functionResponse"):
                events += self._answer(answer, details)
        elif record.get("subtype") == "ui_telemetry" and (record_id := as_text(record.get("uuid"))):
            events += self._model_call(record_id, as_object(as_object(record.get("systemPayload")).get("uiEvent")))
        # A fork begins with a copy of its parent's records, which count there.
        return [] if "forkedFrom" in record else events

    def _answer(self, answer: Record, details: Record) -> Iterator[Event]:
        call_id, text = as_text(answer.get("id")) or as_text(details.get("callId")), response_text(answer)
        name = self.next_name(call_id)
        self._answers[call_id] = self._answers.get(call_id, 0) + 1
        if not (asked := self.waiting.pop(call_id, None)) or not call_id:
            self.orphans += 1
            return
        status = "error" if as_object(answer.get("response")).get("error") else "success"
        if status == "error" and text.startswith(_REPLAY):
            return
        if details.get("status") in ("error", "cancelled"):
            status = details["status"]
        tool, args = as_text(asked.call.get("name")), asked.call.get("args")
        event = call_event(self.author, name, tool, args, status, text, batch=asked.batch, time=self.time)
        took = as_count(details.get("durationMs")) or round((self.time - asked.time) * 1000)
        if took > 0 and event["status"] != "cancelled":
            event["duration_ms"] = took
        yield event
        if event["status"] == "suppressed" and (ended := background.ending(event, text)):
            yield Event(time=self.time) | ended

    def _model_call(self, record_id: str, call: Record) -> Iterator[Event]:
        kind = as_text(call.get("event.name")).rpartition(".")[2]
        if kind not in ("api_response", "api_error"):
            return
        failed = kind == "api_error"
        batch = self._first_retry or (record_id if failed else "")
        self._first_retry = batch if failed else ""
        yield self.author.event(
            record_id,
            kind="llm",
            status="error" if failed else "success",
            provider=as_text(call.get("auth_type")),
            model=as_text(call.get("model")),
            http_status=as_count(call.get("status_code")) if failed else None,
            log=as_text(call.get("error_message")) or as_text(call.get("error")),
            tokens_in=as_count(call.get("input_token_count")) or None,
            tokens_out=as_count(call.get("output_token_count")) or None,
            duration_ms=as_count(call.get("duration_ms")),
            batch=batch,
            time=self.time,
        )
