"""One Gemini CLI tool call as an event, for the hook and the importer alike. Keep its imports light.

The hook is told no call id, so its events have none. Every event has a `call_digest` instead, a digest of the tool and
its arguments as the client gave them, by which an import knows the hook's events however they were clipped.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, Unpack

from ekglog.base.text import digest
from ekglog.base.times import parse_time
from ekglog.clients.author import Author, is_denial
from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.reused_ids import Occurrences
from ekglog.events import Event
from ekglog.readers.values import Record, as_object, as_objects, as_text, content_text, json_text, parse_object

if TYPE_CHECKING:
    from ekglog.readers.event_fields import Circumstances

CALL_DIGEST: Final = "call_digest"
SHELL = "run_shell_command"
FINISHED = ("success", "error", "cancelled")
HOOK_REFUSAL = "Tool execution blocked"
POLICY_DENIAL = "Tool execution denied by policy"

_FOOTER_LABELS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code", "Error")
_CANCELLATIONS = (
    "[Operation Cancelled]",
    "Command was cancelled by user",
    "User denied",
    "User cancelled",
    POLICY_DENIAL,
)
_BACKGROUNDED = ("Command moved to background", "Command is running in background")
_TIMEOUT = "Command was automatically cancelled"


class GeminiEvent(Event, total=False):
    """An event that can be matched with the same call from the other source, the hook or the transcript."""

    # A digest of the tool and its arguments.
    call_digest: str


def call_digest(name: object, args: object) -> str:
    return digest(json_text([name, args or {}]))


def call_event(
    author: Author, call_id: str, name: str, args: object, status: str, text: str, **fields: Unpack[Circumstances]
) -> GeminiEvent:
    """Return the event for a finished call.

    `status` is the client's, which calls a failing command a success, and `text` is what the model saw.
    """
    text, exit_code = _unwrap(text), None
    if (status == "error" or name == SHELL) and text.startswith(_CANCELLATIONS):
        status = "cancelled"
    elif (status == "error" or name == SHELL) and text.startswith(HOOK_REFUSAL):
        status = "cancelled" if is_denial(text) else "error"
    elif name == SHELL and status == "success" and text.startswith(_BACKGROUNDED):
        status, text = "suppressed", ""
    elif name == SHELL and text.startswith(("Output: ", "Command: ")):
        text, footer = _split_footer(text)
        code = footer.get("Exit Code", "")
        broke = "Error" in footer or footer.get("Signal", "0") != "0"
        if code.isascii() and code.removeprefix("-").isdigit() and len(code) < 12:
            exit_code = int(code)
        elif status == "success" and not broke and not as_object(args).get("is_background"):
            exit_code = 0
        if status == "success" and (exit_code or broke):
            status = "error"
        text = content_text([text, footer.get("Error")])
    elif status == "error":
        status, text = "cancelled" if is_denial(text) else status, _mcp_complaint(text)
    elif name == SHELL and status == "success" and text.startswith(_TIMEOUT):
        status = "error"
    if name == SHELL and status == "success" and exit_code is None and as_object(args).get("is_background"):
        status = "suppressed"
    event = author.call(call_id, name, status, text, is_shell=name == SHELL, args=args, exit_code=exit_code, **fields)
    return {**event, CALL_DIGEST: call_digest(name, args)}


def named_calls(reply: Record) -> list[Record]:
    """Return a reply's calls, each with an id that no other in the reply has."""
    names, calls = Occurrences(), enumerate(as_objects(reply.get("toolCalls")))
    return [call | {"id": names.name(as_text(call.get("id")) or str(number))} for number, call in calls]


def recorded_event(author: Author, reply: Record, call: Record) -> GeminiEvent:
    """Return the event for a finished entry of a reply's `toolCalls`, in a transcript."""
    status, text = recorded_result(call)
    name, asked = as_text(call.get("name")), parse_time(reply.get("timestamp"))
    ended = parse_time(call.get("timestamp")) or asked
    took = round((ended - asked) * 1000) if asked and ended and ended > asked and status != "cancelled" else None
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


def without_hook_context(text: str) -> str:
    """Remove the context that hooks added. Inside its tags, the client escapes angle brackets."""
    first, *rest = text.split("<hook_context>")
    parts = (part.partition("</hook_context>") for part in rest)
    return first + "".join(after if closed else f"<hook_context>{inside}" for inside, closed, after in parts)


def _unwrap(text: str) -> str:
    text = without_hook_context(text).rstrip()
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip("\n")
    return text


def _split_footer(text: str) -> tuple[str, dict[str, str]]:
    """Return a command's output, and the labelled lines under it that say something."""
    old_style = text.startswith("Command: ")
    text = text.partition("\nOutput: ")[2] if old_style else text.removeprefix("Output: ")
    footer = {}
    for label in _FOOTER_LABELS:
        rest, _, last = text.rpartition("\n")
        # Newer clients write `Error` only for a command that could not run. Otherwise the line is the command's own.
        if last.startswith(f"{label}: ") and (label != "Error" or old_style):
            text, footer[label] = rest, last[len(label) + 2 :]
    return "" if text == "(empty)" else text.rstrip(), {
        key: value for key, value in footer.items() if value != "(none)"
    }


def _mcp_complaint(text: str) -> str:
    """Return the server's own words. The client's message also holds the arguments, which would split the signature."""
    if not text.startswith("MCP tool '"):
        return text
    parts = as_objects((parse_object(f'{{"parts":{text.partition("} with response: ")[2]}}}') or {}).get("parts"))
    responses = (as_object(as_object(part.get("functionResponse")).get("response")) for part in parts)
    said = [content_text((as_object(response.get("error")) or response).get("content")) for response in responses]
    return content_text(said) or text
