"""Reads from the session's history what the hook's input leaves out. The client writes it a moment late."""

from __future__ import annotations

import os

from ekglog.clients.author import is_late_outcome
from ekglog.clients.call_digest import call_digest
from ekglog.clients.copilot_cli import user_folder
from ekglog.clients.copilot_cli.calls import CallPairer, arguments
from ekglog.clients.hooks import transcript_records
from ekglog.events import Event
from ekglog.readers.values import Record, as_object, as_objects, as_text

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
    from pathlib import Path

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
    """Return the latest replies, and notices that a background command has ended."""
    return transcript_records(history_path(session), b'"toolRequests"', b'"shell_completed"', size=_RECENT_BYTES)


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
