"""What `codex exec --json` prints: one record a line, with no times, and with item ids that restart in every run.

Its events therefore have ids that are not the client's, and `RecordedCalls` matches them with those of a transcript.
"""

import shlex
from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.author import Author
from ekglog.clients.codex import CLIENT
from ekglog.clients.codex.calls import CodexCall, completed, reply_event
from ekglog.clients.readers.format import SkippedRecords, file_time
from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.values import Record, as_count, as_object, as_objects, as_text, fingerprint
from ekglog.core.events import Event

_HEAD_LINES = 50
_CALLS = {"command_execution": "CommandExecution", "file_change": "FileChange", "mcp_tool_call": "McpToolCall"}


def first_thread(path: Path) -> str:
    """Return the id of the thread that the output opens with, or nothing if the file is no such output."""
    records = filter(None, read_records(path, first=_HEAD_LINES, holding=[b"thread.started"]))
    return next((as_text(each.get("thread_id")) for each in records if each.get("type") == "thread.started"), "")


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    author, time, history = Author(CLIENT, first_thread(path)), file_time(path), ""
    running: set[tuple[str, str]] = set()
    for record in filter(None, read_records(path, skipped_records)):
        kind, item = record.get("type"), as_object(record.get("item"))
        if kind == "thread.started":
            author, history = Author(CLIENT, as_text(record.get("thread_id")) or author.session), ""
        # A resumed thread uses the same item ids again, so an event is named after all that its run has printed.
        history = fingerprint(history, record)
        own = Event(id=f"exec:{history}", time=time)
        call = author.session, as_text(item.get("id"))
        if kind == "item.started" and as_text(item.get("type")) in _CALLS:
            running.add(call)
        elif kind == "item.completed" and item.get("status") != "in_progress" and (found := completed(_as_saved(item))):
            running.discard(call)
            tool, args, outcome = found
            yield CodexCall("", tool, args, outcome=outcome).event(author) | own
        elif kind == "turn.completed":
            usage = as_object(record.get("usage"))
            used, made = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
            yield reply_event(author, "", status="success", tokens_in=used, tokens_out=made) | own
        elif kind == "turn.failed":
            text = as_text(as_object(record.get("error")).get("message"))
            yield reply_event(author, "", status="error", log=text) | own
    skipped_records.unfinished += len(running)


def _as_saved(item: Record) -> Record:
    """Return the item as a transcript has it."""
    try:
        command: object = shlex.split(as_text(item.get("command")))
    except ValueError:
        command = item.get("command")
    changes = {as_text(each.get("path")): {"type": each.get("kind")} for each in as_objects(item.get("changes"))}
    return item | {"type": _CALLS.get(as_text(item.get("type"))), "command": command, "changes": changes}
