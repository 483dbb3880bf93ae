"""One Gemini CLI tool call as an event, for the hook and the importer alike.

The hook is told no call id, so its events have none. Every event has a `call_digest` instead, a digest of the tool and
its arguments as the client gave them, by which an import knows the hook's events however they were clipped.
"""

from typing import Unpack

from ekglog.clients.author import Author
from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.gemini_results import SHELL, read_outcome
from ekglog.clients.readers.results import Circumstances, elapsed_ms
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text, content_text
from ekglog.clients.recorded_calls import DigestedEvent, with_digest
from ekglog.clients.reused_ids import Occurrences
from ekglog.core.times import parse_time

FINISHED = ("success", "error", "cancelled")
LIST_PROCESSES = "list_background_processes"


def call_event(
    author: Author, call_id: str, name: str, args: object, status: str, text: str, **fields: Unpack[Circumstances]
) -> DigestedEvent:
    """Return the event for a finished call.

    `status` is the client's, which calls a failing command a success, and `text` is what the model saw.
    """
    status, text, exit_code = read_outcome(name, args, status, text)
    event = author.call(call_id, name, status, text, is_shell=name == SHELL, args=args, exit_code=exit_code, **fields)
    return with_digest(event, name, args)


def named_calls(reply: Record) -> list[Record]:
    """Return a reply's calls, each with an id that no other in the reply has."""
    names, calls = Occurrences(), enumerate(as_objects(reply.get("toolCalls")))
    return [call | {"id": names.name(as_text(call.get("id")) or str(number))} for number, call in calls]


def recorded_event(author: Author, reply: Record, call: Record) -> DigestedEvent:
    """Return the event for a finished entry of a reply's `toolCalls`, in a transcript."""
    status, text = recorded_result(call)
    name, asked = as_text(call.get("name")), parse_time(reply.get("timestamp"))
    ended = parse_time(call.get("timestamp")) or asked
    took = None if status == "cancelled" else elapsed_ms(asked, ended)
    batch = as_text(reply.get("id"))
    event = call_event(author, "", name, call.get("args"), status, text, batch=batch, time=ended, duration_ms=took)
    # Call ids come from the clock or from a gateway's counter, so even the long ones are only locally unique.
    return {"id": f"{CLIENT}:{author.task}:{batch}:{as_text(call.get('id'))}", **event}


def recorded_result(call: Record) -> tuple[str, str]:
    result, status = call.get("result"), as_text(call.get("status"))
    parts = as_objects(result if isinstance(result, list) else [result])
    responses = [as_object(as_object(part.get("functionResponse")).get("response")) for part in parts]
    if error := content_text([response.get("error") for response in responses]):
        # What the hook's own advice added on its way to the model.
        error = error.removeprefix("Tool result blocked: ").partition("\nekglog: ")[0]
        return "cancelled" if status == "cancelled" else "error", error
    output = content_text([*(response.get("output") for response in responses), *parts])
    return status, output or as_text(result) or as_text(call.get("resultDisplay"))
