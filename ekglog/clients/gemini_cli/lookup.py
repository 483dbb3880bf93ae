"""Reads from the chat what the hook's input leaves out."""

from ekglog.clients.author import Author
from ekglog.clients.call_digest import call_digest
from ekglog.clients.gemini_cli.calls import FINISHED, named_calls, recorded_event
from ekglog.clients.readers.values import Record
from ekglog.core.times import parse_time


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
