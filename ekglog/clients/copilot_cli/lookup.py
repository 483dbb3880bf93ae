"""Reads from the session's history what the hook's input leaves out. The client writes it a moment late."""

import os
from pathlib import Path

from ekglog.clients.author import is_late_outcome
from ekglog.clients.copilot_cli import user_folder
from ekglog.clients.copilot_cli.calls import CallPairer, arguments
from ekglog.clients.hooks import transcript_records
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text
from ekglog.clients.recorded_calls import CALL_DIGEST, call_digest
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_RECENT_BYTES = 1 << 16
# A command is linked to its ending if it started within this much of the history.
_BACKGROUND_BYTES = 1 << 22
_SESSIONS_AT_ONCE = 8


def history_path(session: str) -> str:
    return os.path.join(user_folder(), "session-state", session, "events.jsonl")


def session_of(parent: str) -> str:
    """Return the session of a subagent, whose parent is either that session or another subagent in it."""
    if os.path.isdir(os.path.dirname(history_path(parent))):
        return parent
    try:
        histories = sorted(Path(user_folder()).glob("session-state/*/events.jsonl"), key=os.path.getmtime)
    except OSError:
        return parent
    for path in reversed(histories[-_SESSIONS_AT_ONCE:]):
        records = transcript_records(str(path), parent.encode(errors="replace"), size=_BACKGROUND_BYTES)
        if any(record.get("agentId") == parent for record in records):
            return path.parent.name
    return parent


def recent_records(session: str) -> list[Record]:
    """Return the latest replies and calls, and notices that a background command has ended."""
    marks = b'"toolRequests"', b'"tool.execution_', b'"shell_completed"'
    return transcript_records(history_path(session), *marks, size=_RECENT_BYTES)


def finished_id(session: str, agent: str, digest: str, at: float | None, recent: list[Record]) -> str:
    """Return the id of the one call with this digest that was running at the hook's time, if it has since finished.

    An import may have added it already. A call that finished before that time is an earlier attempt.
    """
    timed = [(parse_time(each.get("timestamp")) or 0, each) for each in recent if as_text(each.get("agentId")) == agent]
    if not at or not any(time > at and record.get("type") == "tool.execution_complete" for time, record in timed):
        return ""
    calls, ids = CallPairer(session), []
    for time, record in timed:
        if time <= at:
            calls.take(record)
        elif record.get("type") == "tool.execution_complete":
            ids += [event["id"] for event in calls.take(record) if event.get(CALL_DIGEST) == digest]
    waiting = (as_object(start.get("data")) for start in calls.open.values())
    has_twin = any(call_digest(call.get("toolName"), arguments(call.get("arguments"))) == digest for call in waiting)
    return ids[0] if len(ids) == 1 and not has_twin else ""


def batch_of(digest: str, agent: str, recent: list[Record]) -> str:
    """Return the agent's last reply, if it asked for this call beside others."""
    for record in reversed(recent):
        if record.get("type") == "assistant.message" and as_text(record.get("agentId")) == agent:
            reply = as_object(record.get("data"))
            requests = as_objects(reply.get("toolRequests"))
            digests = [call_digest(call.get("name"), arguments(call.get("arguments"))) for call in requests]
            return as_text(reply.get("messageId")) if len(digests) > 1 and digest in digests else ""
    return ""


def late_outcomes(session: str, polled: str = "") -> list[Event]:
    """Return how background commands ended, by the history and by the output of a call that has just polled one."""
    calls = CallPairer(session)
    records = transcript_records(history_path(session), b'"tool.execution_', size=_BACKGROUND_BYTES)
    known = [event for record in records for event in calls.take(record) if is_late_outcome(event)]
    return known + calls.ending(polled)
