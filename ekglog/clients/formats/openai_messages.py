"""Message lists in the shape of OpenAI's chat API: bare, or under a key of an object, one or many to a file.

They seldom name their session and their call ids may be `call_1`, so a call is known by all that was said up to its
result. A longer copy of a conversation then adds only its new calls.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.objects import FoundObject, head, read_objects
from ekglog.clients.readers.results import ToolResult, read_result, tool_event
from ekglog.clients.readers.turns import Turns, as_id, role_of, tool_calls
from ekglog.clients.readers.values import Record, as_objects, as_text, content_text, fingerprint, json_text
from ekglog.core.events import Event
from ekglog.core.times import parse_time

NAME = "openai"
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_LIST_KEYS = ("messages", "traj", "history")
_SESSION_KEYS = ("session_id", "session", "conversation_id")
_RUN_KEYS = ("id", "instance_id", "task_id", "trial")
_TIME_KEYS = ("timestamp", "time", "created_at", "created")
_FAILURE = re.compile(r"(?i:error)(?::| executing\b| calling\b)|[\w.]*(?:Error|Exception): |Traceback \(most recent")
_EXIT_CODE = re.compile(r"(?i)(?:<returncode>|exit code:? )(-?\d{1,9})\b(?:</returncode>)?")


def detect(path: Path) -> bool:
    return any(_is_message(message) for record in head(path) for message in _listed(record) or [record])


def start(path: Path) -> FileStart | None:
    for record, *_ in read_objects(path, SkippedRecords()):
        if _is_message(first := (_listed(record) or [record])[0]):
            return FileStart(_time(first) or _time(record) or file_time(path), str(path))
    return None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    default_time = file_time(path)
    for (_, wrapped), group in groupby(read_objects(path, skipped_records), _place):
        if wrapped:
            for found in group:
                listed = (found._replace(record=message) for message in _listed(found.record))
                messages = _messages(listed, path, skipped_records)
                yield from _conversation(messages, found.record, _time(found.record) or default_time, skipped_records)
        else:
            yield from _conversation(_messages(group, path, skipped_records), {}, default_time, skipped_records)


FORMAT = Format(NAME, start, events, detect)


def _place(found: FoundObject) -> tuple[int, bool]:
    return found.array, bool(_listed(found.record))


def _messages(records: Iterable[FoundObject], path: Path, skipped_records: SkippedRecords) -> Iterator[Record]:
    for record, line, _ in records:
        if role_of(record) in _ROLES:
            yield record
        else:
            skipped_records.reject(path, line, f"unknown role {role_of(record)!r} (use one of {', '.join(_ROLES)})")


def _conversation(
    messages: Iterable[Record], about: Record, time: float, skipped_records: SkippedRecords
) -> Iterator[Event]:
    session = next(filter(None, (as_id(about.get(key)) for key in _SESSION_KEYS)), "")
    so_far = fingerprint(session, [as_id(about.get(key)) for key in _RUN_KEYS])
    turns, batch = Turns(skipped_records), ""
    for message in messages:
        role = role_of(message)
        text, calls, stated_time = _text(message.get("content")), tool_calls(message), _time(message)
        time = stated_time or time
        so_far = fingerprint(so_far, role, text, [tuple(call) for call in calls], stated_time)
        if role == "user":
            turns.prompt(text)
        elif role == "assistant" and calls:
            turns.ask(calls)
            batch = so_far
        elif role in ("tool", "function") and (
            call := turns.answer(as_id(message.get("tool_call_id")), as_text(message.get("name")))
        ):
            session = session or f"chat-{so_far[:12]}"
            yield tool_event(
                call.name,
                call.args,
                _outcome(message, text),
                summary=turns.take_summary(),
                id=f"{NAME}:{so_far}",
                session=session,
                time=time,
                batch=batch,
            )
    turns.ask([])


def _outcome(message: Record, text: str) -> ToolResult:
    outcome = read_result(text, _FAILURE)
    if stated := _EXIT_CODE.match(outcome.text) if outcome.exit_code is None else None:
        output = outcome.text[stated.end() :].strip().removeprefix("<output>").removesuffix("</output>").strip()
        outcome = ToolResult("error" if int(stated[1]) else "success", output, int(stated[1]))
    flagged = message.get("is_error") is True or message.get("status") == "error"
    return outcome._replace(status="error") if flagged and outcome.status == "success" else outcome


def _text(content: object) -> str:
    if isinstance(content, dict) and "text" not in content:
        return json_text(content)
    return content_text(content)


def _is_message(message: Record) -> bool:
    said = "content" in message or "tool_calls" in message or "function_call" in message
    return said and role_of(message) in _ROLES


def _listed(record: Record) -> list[Record]:
    return next(filter(None, (as_objects(record.get(key)) for key in _LIST_KEYS)), [])


def _time(record: Record) -> float | None:
    return next(filter(None, (parse_time(record.get(key)) for key in _TIME_KEYS)), None)
