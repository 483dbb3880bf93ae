"""Follows the records of a Codex transcript, whole for the importer or just its tail for the hook.

A call ends once, at the first record that says how: its `item_completed`, its result, or the poll that saw its
command exit. In code mode the model calls only `exec`, with a script; the calls that count are the script's own.
"""

import re
from collections.abc import Iterator
from typing import Unpack

from ekglog.clients.author import Author
from ekglog.clients.codex import CLIENT
from ekglog.clients.codex import calls as codex
from ekglog.clients.codex.calls import CodexCall, CodexResult
from ekglog.clients.readers.results import EventFields
from ekglog.clients.readers.values import Record, as_count, as_object, as_text, content_text, json_text
from ekglog.clients.reused_ids import Occurrences, is_random
from ekglog.core.events import Event
from ekglog.core.text import REDACTED_CHARS, clip, digest
from ekglog.core.times import parse_time

_REQUESTS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
# Ctrl-C, as JSON and scripts spell it.
_INTERRUPT = r"\\(?:u0003|x03)"
# The exit codes that a command may get when the client kills it. In a terminal, any signal gives 1.
_KILLED = (-1, 1, 137)


class CallPairer:
    """Pairs calls with their outcomes."""

    def __init__(self) -> None:
        self.open: dict[str, CodexCall] = {}
        # Results whose call is missing.
        self.orphans = 0
        # The first call of the latest reply names its batch.
        self.batch = ""
        self.names = Occurrences()
        # The calls of one reply that share an id with an open call, in order.
        self._queued: list[CodexCall] = []
        self._replying = False
        self._ended: set[str] = set()
        self._running: dict[str, CodexCall] = {}
        self._thrown = ""
        self._between_turns = False
        self._asked_at = 0.0
        self._time: float | None = None

    def take(self, record: Record) -> Iterator[CodexCall]:
        """Yield the calls that end with this record."""
        payload = as_object(record.get("payload"))
        kind, call_id = payload.get("type"), as_text(payload.get("call_id"))
        self._time = parse_time(record.get("timestamp")) or self._time
        if kind in _REQUESTS and call_id:
            self._request(CodexCall(call_id, *codex.requested(payload)))
        elif kind in _RESULTS:
            self._replying = False
            if call := self.open.get(call_id):
                yield from self._result(call, payload.get("output"))
            elif call_id not in self._ended:
                self.orphans += 1
            if queued := next((call for call in self._queued if call.id == call_id), None):
                self._queued.remove(queued)
                self.open[call_id] = queued
        elif kind == "item_completed":
            yield from self._item(as_object(payload.get("item")))
        elif kind == "mcp_tool_call_end":
            result = as_object(payload.get("result"))
            item = {"type": "McpToolCall", "id": call_id, "result": result.get("Ok"), "error": result.get("Err")}
            yield from self._item(as_object(payload.get("invocation")) | item)
        elif kind in ("task_started", "task_complete", "turn_aborted"):
            self._replying, self._between_turns = False, kind != "task_started"

    @property
    def unfinished(self) -> int:
        """Return how many calls have no outcome yet."""
        calls = {*self.open.values(), *self._running.values(), *self._queued}
        return sum(call.outcome.status == "running" for call in calls)

    def _request(self, call: CodexCall) -> None:
        # A random id that comes again with the same arguments is a copy of the record.
        call.name = self.names.name(call.id, digest(json_text(call.args)) if is_random(call.id) else None)
        rival = self.open.get(call.id)
        if not self._replying:
            self.batch, self._replying = call.name, True
        call.batch, call.started = self.batch, self._time
        self._asked_at, self._between_turns = self._time or 0, False
        self._ended.discard(call.id)
        if rival and rival.name != call.name and rival.batch == call.batch:
            self._queued.append(call)
        else:
            self.open[call.id] = call

    def _end(self, call: CodexCall, outcome: CodexResult) -> CodexCall:
        if self.open.get(call.id, call) is call:
            self.open.pop(call.id, None)
            self._ended.add(call.id)
        call.outcome, call.ended = outcome, self._time
        return call

    def _item(self, item: Record) -> Iterator[CodexCall]:
        call_id = as_text(item.get("id"))
        # Where calls share an id, only their results say which is which.
        if any(call.id == call_id for call in self._queued):
            return
        if call_id and call_id not in self._ended and (found := codex.completed(item)):
            tool, args, outcome = found
            if tool != codex.SHELL and outcome.status != "success":
                self._thrown = outcome.text.strip()
            call = self.open.get(call_id) or CodexCall(call_id, tool, args, self.batch)
            if tool == codex.SHELL and self._outlived_its_call(call, outcome):
                call.in_background = True
                if outcome.status == "error" and self._was_stopped(as_text(item.get("process_id")), outcome):
                    outcome.status, outcome.exit_code = "cancelled", None
            yield self._end(call, outcome)

    def _outlived_its_call(self, command: CodexCall, outcome: CodexResult) -> bool:
        if command.id in self.open:
            return bool(command.outcome.process)
        # A script's command has no request of its own. Either its script is over, or a later one is running.
        if outcome.duration_ms is None or not self._time:
            return False
        return not self.open or self._time - outcome.duration_ms / 1000 < self._asked_at

    def _was_stopped(self, process: str, outcome: CodexResult) -> bool:
        """Return whether the client may have killed the command as it quit, or the model is sending it Ctrl-C."""
        if self._between_turns and outcome.exit_code in _KILLED:
            return True
        sent = (json_text(call.args) for call in self.open.values() if call.tool in (codex.POLL, codex.SCRIPT))
        return any(process in re.findall(r"\d+", text) and re.search(_INTERRUPT, text) for text in sent)

    def _result(self, call: CodexCall, output: object) -> Iterator[CodexCall]:
        outcome = codex.reported(output)
        if call.tool == codex.SCRIPT:
            yield from self._script(call, outcome, content_text(output))
        elif call.tool == codex.POLL:
            yield from self._poll(call, outcome)
        elif outcome.status == "running":
            call.outcome, self._running[outcome.process] = outcome, call
        else:
            yield self._end(call, outcome)

    def _poll(self, poll: CodexCall, outcome: CodexResult) -> Iterator[CodexCall]:
        if outcome.exit_code is None and outcome.status != "running":
            yield self._end(poll, outcome)
            return
        # The output and the exit code are the command's. The poll itself went well.
        yield self._end(poll, CodexResult("success", outcome.text if outcome.status == "running" else ""))
        process = json_text(as_object(poll.args).get("session_id")).strip('"')
        if (command := self._running.pop(process, None)) and command.outcome.status == "running":
            outcome.text = clip(command.outcome.text + outcome.text, 10 * REDACTED_CHARS)
            if outcome.status == "running":
                command.outcome, self._running[process] = outcome, command
            else:
                yield self._end(command, outcome)

    def _script(self, script: CodexCall, outcome: CodexResult, text: str) -> Iterator[CodexCall]:
        """Yield a script as a call only for a failure that no other record tells of."""
        self._end(script, outcome)
        thrown, self._thrown = self._thrown, ""
        code = as_text(as_object(script.args).get("code"))
        if codex.PATCH in code and (start := text.find(f"\n{codex.PATCH_FAILURE}")) >= 0:
            script.tool, script.args = codex.PATCH, {"command": codex.patch_in_script(code)}
            yield self._end(script, codex.failure(text[start + 1 :]))
        elif outcome.status in ("error", "cancelled") and not (thrown and thrown in outcome.text):
            yield script


class ReplyReader:
    """Turns the records of model calls into events, and knows whose transcript this is."""

    def __init__(self, author: Author | None = None) -> None:
        self.author = author or Author(CLIENT, "")
        self.checkout = ""
        self._provider = "openai"
        self._model = ""
        self._lineage = ""
        self._has_usage_records = False
        self._last_count = ""
        self._names = Occurrences()
        self._time: float | None = None

    def take(self, record: Record) -> Event | None:
        payload = as_object(record.get("payload"))
        kind = payload.get("type") if record.get("type") == "event_msg" else record.get("type")
        self._time = parse_time(record.get("timestamp"))
        if kind == "session_meta":
            self.introduce(payload)
        elif kind == "turn_context":
            self._model = as_text(payload.get("model")) or self._model
        elif kind == "token_usage_record":
            self._has_usage_records, self._model = True, as_text(payload.get("model")) or self._model
            if reply_id := as_text(payload.get("response_id")):
                reply_id = self._names.name(reply_id, json_text(payload.get("usage")) if is_random(reply_id) else None)
            return self._success(reply_id or digest(json_text(payload)), payload.get("usage"))
        elif kind == "token_count" and not self._has_usage_records and (info := as_object(payload.get("info"))):
            # The count is repeated until the next reply, and a fork copies it, so the running total names the reply.
            count = digest(json_text(info.get("total_token_usage")))
            if count != self._last_count:
                self._last_count = count
                return self._success(f"{self._lineage}:{count}", info.get("last_token_usage"))
        elif kind == "task_complete" and payload.get("error"):
            return self._error(as_text(payload.get("turn_id")) or as_text(record.get("timestamp")), payload["error"])
        return None

    def introduce(self, meta: Record) -> None:
        """Note whose transcript this is.

        The first `session_meta` is the file's own, and a fork goes on with its ancestors'.
        """
        thread, first = as_text(meta.get("id")), not self._lineage
        self._lineage = thread or self._lineage
        if not first:
            return
        spawn = as_object(as_object(as_object(meta.get("source")).get("subagent")).get("thread_spawn"))
        owners = (meta.get("session_id"), meta.get("parent_thread_id"), spawn.get("parent_thread_id"))
        parent = next((owner for owner in map(as_text, owners) if owner and owner != thread), "")
        if not self.author.session:
            self.author = Author(CLIENT, parent or thread, thread if parent else None)
        self.checkout = as_text(meta.get("cwd"))
        self._provider = as_text(meta.get("model_provider")) or self._provider

    def _event(self, client_id: str, **fields: Unpack[EventFields]) -> Event:
        known: EventFields = {"provider": self._provider, "model": self._model, "time": self._time}
        return codex.reply_event(self.author, client_id, **known | fields)

    def _success(self, reply_id: str, usage: object) -> Event:
        tokens_in, tokens_out = (as_count(as_object(usage).get(key)) for key in ("input_tokens", "output_tokens"))
        return self._event(reply_id, status="success", tokens_in=tokens_in, tokens_out=tokens_out)

    def _error(self, turn_id: str, error: object) -> Event:
        causes = as_object(as_object(error).get("codex_error_info")).values()
        status = next(filter(None, (as_count(as_object(cause).get("http_status_code")) for cause in causes)), None)
        text = as_text(as_object(error).get("message")) or as_text(error) or "API request failed"
        return self._event(f"{turn_id}:failed", status="error", http_status=status, log=text)
