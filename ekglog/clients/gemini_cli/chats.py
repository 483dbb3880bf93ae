"""Finds the chat that a hook's call belongs to, and the call's id in it.

A subagent's hook input names only the session and its chat. The subagent's own chat lies in a folder named after the
session, and lists each call as waiting before it runs.
"""

import os

from ekglog.clients import hooks
from ekglog.clients.author import Author
from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.gemini_cli.calls import FINISHED, named_calls, recorded_event
from ekglog.clients.readers.values import Record, as_text
from ekglog.clients.recorded_calls import call_digest
from ekglog.core.times import parse_time

_CLOCK_SLACK_SECONDS = 2


class RecentChat:
    """The replies with calls in the last `size` bytes of a chat, each in its latest state."""

    def __init__(self, path: str, author: Author, size: int = hooks.TAIL_BYTES) -> None:
        self.path = path
        self.author = author
        records = hooks.transcript_records(path, b'"toolCalls"', size=size)
        self.replies = list({as_text(record.get("id")): record for record in records}.values())
        self.last_reply = self.replies[-1] if self.replies else {}

    def waiting(self, digest: str | None = None) -> list[Record]:
        """Return the last reply's unfinished calls, or only those with a digest."""
        calls = (call for call in named_calls(self.last_reply) if call.get("status") not in FINISHED)
        return [call for call in calls if digest in (None, call_digest(call.get("name"), call.get("args")))]


def caller(session: RecentChat, digest: str) -> RecentChat:
    """Return the chat of the one subagent that is waiting for the call, or else the session's."""
    if session.waiting(digest) or not session.waiting():
        return session
    # A subagent that was interrupted in an earlier reply waits for ever.
    since = (parse_time(session.last_reply.get("timestamp")) or 0) - _CLOCK_SLACK_SECONDS
    name = session.author.session
    try:
        with os.scandir(os.path.join(os.path.dirname(session.path), name)) as entries:
            files = [entry for entry in entries if entry.name.endswith(".jsonl") and entry.stat().st_mtime >= since]
    except (OSError, ValueError):
        return session
    chats = (RecentChat(file.path, Author(CLIENT, name, file.name.removesuffix(".jsonl"))) for file in files)
    callers = [chat for chat in chats if chat.waiting(digest)]
    return callers[0] if len(callers) == 1 else session


def finished_id(author: Author, digest: str, at: float | None, replies: list[Record]) -> str:
    """Return the id of the one call with this digest that was running at the hook's time, if it has since finished.

    An import may have added it already. A call that finished before that time is an earlier attempt.
    """
    running = [
        (reply, call)
        for reply in replies
        for call in named_calls(reply)
        if at and (call.get("status") not in FINISHED or at < (parse_time(call.get("timestamp")) or 0))
        if (parse_time(reply.get("timestamp")) or 0) <= at and call_digest(call.get("name"), call.get("args")) == digest
    ]
    is_certain = len(running) == 1 and running[0][1].get("status") in FINISHED
    return recorded_event(author, *running[0])["id"] if is_certain else ""
