"""Turns Copilot CLI's tool calls into events, for the hook and the importer alike.

The client calls a failing command a success. Only the last line of its text, in angle brackets, tells how it went.
"""

import re
from typing import NamedTuple, Unpack

from ekglog.clients.author import Author, is_denial, late_outcome, status_after
from ekglog.clients.copilot_cli import CLIENT
from ekglog.clients.readers.results import Circumstances, elapsed_ms
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text, parse_object
from ekglog.clients.recorded_calls import DigestedEvent, with_digest
from ekglog.core.events import Event
from ekglog.core.times import parse_time

SHELLS = ("bash", "powershell")
POLLS = ("read_bash", "read_powershell")
# The client's words for a call that was not allowed to run.
REFUSALS = ("denied", "rejected")


class ShellResult(NamedTuple):
    output: str
    # The client's name for the command, by which a later call asks for its output.
    shell_id: str = ""
    exit_code: int | None = None


def shell_result(text: str) -> ShellResult:
    """Split a command's output from the client's last line."""
    output, _, last = text.rstrip().rpartition("\n")
    if not (last.startswith("<") and last.endswith(">")):
        return ShellResult(text)
    shell = re.search(r"(?:shellId|sessionId): ([^\s>,]+)", last)
    code = re.search(r"with exit code (-?[0-9]{1,10})>$", last)
    if not shell and not code:
        return ShellResult(text)
    return ShellResult(output.rstrip(), shell[1].rstrip(".") if shell else "", int(code[1]) if code else None)


def arguments(given: object) -> object:
    """Return a call's arguments, which some versions give as JSON text."""
    parsed = parse_object(given) if isinstance(given, str) else None
    return given if parsed is None else parsed


def call_event(
    author: Author, call_id: str, tool: str, args: object, status: str, text: str, **fields: Unpack[Circumstances]
) -> DigestedEvent:
    """Return the event for a call that has returned. `status` is the client's view, and `text` what the model saw."""
    exit_code = None
    if status == "error" and is_denial(text):
        status = "cancelled"
    elif tool in SHELLS and status != "cancelled":
        text, _, exit_code = shell_result(text)
        if exit_code:
            status = "error"
        elif exit_code is None and status == "success":
            # It is still running. A guess of success would close a chain or teach a false fix.
            status = "suppressed"
    event = author.call(call_id, tool, status, text, is_shell=tool in SHELLS, args=args, exit_code=exit_code, **fields)
    return with_digest(event, tool, args)


class CallPairer:
    """Joins the records of a session's history that start and complete each call."""

    def __init__(self, session: str) -> None:
        self._session = session
        # The records that started a call, by the subagent and the call's id.
        self.open: dict[tuple[str, str], Record] = {}
        self._batches: dict[tuple[str, str], str] = {}
        self._running: dict[str, Event] = {}

    def take(self, record: Record) -> list[Event]:
        """Return the events that the record completes."""
        kind, data, agent = record.get("type"), as_object(record.get("data")), as_text(record.get("agentId"))
        key = agent, as_text(data.get("toolCallId"))
        if kind == "assistant.message":
            for request in as_objects(data.get("toolRequests")):
                self._batches[agent, as_text(request.get("toolCallId"))] = as_text(data.get("messageId"))
        elif kind == "tool.execution_start":
            self.open[key] = record
        elif kind == "tool.execution_complete" and (start := self.open.pop(key, None)):
            return self._completed(Author(CLIENT, self._session, agent), start, record, self._batches.pop(key, ""))
        return []

    def ending(self, text: str) -> list[Event]:
        """Return the outcome of the background command whose end this output tells of, if it is not yet known."""
        output, shell_id, exit_code = shell_result(text)
        if exit_code is None or not (started := self._running.pop(shell_id, None)):
            return []
        return [late_outcome(started, status_after(exit_code), output, exit_code)]

    def _completed(self, author: Author, start: Record, end: Record, batch: str) -> list[Event]:
        asked, data = as_object(start.get("data")), as_object(end.get("data"))
        tool, error = as_text(asked.get("toolName")), as_object(data.get("error"))
        text = as_text(error.get("message")) or as_text(as_object(data.get("result")).get("content"))
        status = "cancelled" if error.get("code") in REFUSALS else "success" if data.get("success") is True else "error"
        began, ended = parse_time(start.get("timestamp")), parse_time(end.get("timestamp"))
        took = None if status == "cancelled" else elapsed_ms(began, ended)
        # A gateway may give every call the same id, but each record has its own.
        call_id = as_text(start.get("id")) or f"{as_text(asked.get('toolCallId'))}@{began}"
        args = arguments(asked.get("arguments"))
        event = call_event(author, call_id, tool, args, status, text, batch=batch, time=ended, duration_ms=took)
        if tool in SHELLS:
            shell_id = shell_result(text).shell_id
            self._running.pop(shell_id, None)
            if shell_id and event["status"] == "suppressed":
                self._running[shell_id] = event
        if tool not in POLLS:
            return [event]
        outcomes = [outcome | {"time": ended} if ended else outcome for outcome in self.ending(text)]
        # When a command ends, the client reads its output unasked. That is no call of the model's.
        return [event, *outcomes] if "model" in asked else outcomes
