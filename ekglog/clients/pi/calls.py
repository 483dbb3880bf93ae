"""What pi's hook and its transcript must agree on: a reply's id, and how a call ended."""

import re

from ekglog.clients.author import is_denial
from ekglog.clients.readers.results import ToolResult, stated_exit_code, stated_status
from ekglog.clients.readers.values import Record, as_object, as_text, content_text, fingerprint
from ekglog.clients.script_file import without_remarks
from ekglog.parse.calls.tools import tool_kind

_RANDOM_ID_CHARS = 20
_EXIT_LINE = re.compile(r"(?m)^\(?Command exited with code (-?\d{1,9})\)?\Z")
_CANCELLED = re.compile(
    r"(?m)^(?:Command|Operation) aborted\Z|\ASkipped due to queued user message|\A\[\w+\] missing tool result"
)


def reply_key(session: str, asked: float | None, written: float, model: str, said: str, call_ids: list[str]) -> str:
    """Return what a reply's id is made of. It leaves the session out where it can, since a fork copies replies."""
    unique = all(len(call_id) >= _RANDOM_ID_CHARS for call_id in call_ids) if call_ids else asked is not None
    return fingerprint("" if unique else session, asked or written, model, said, call_ids)


def outcome_of(message: Record, tool: str) -> ToolResult:
    """Return how a call ended. pi flags a failure, while OpenClaw mostly tells of it only in `details`."""
    text, details = without_remarks(content_text(message.get("content"))), as_object(message.get("details"))
    flagged = message.get("isError") is True
    status, exit_code = stated_status(details), stated_exit_code(details)
    if flagged and (_CANCELLED.search(text) or is_denial(text)):
        return ToolResult("cancelled", text)
    if not flagged and details.get("status") == "running" and tool_kind(tool) == "shell":
        return ToolResult("suppressed", "")
    line = _EXIT_LINE.search(text)
    if line and (flagged or exit_code or (line[0].startswith("(") and tool_kind(tool) == "shell")):
        text, exit_code = text[: line.start()].rstrip(), int(line[1])
    if status == "success" and (flagged or exit_code):
        status = "error"
    if status == "error" and text.startswith("{"):
        text = as_text(details.get("error")) or text
    return ToolResult(status, "" if text == "(no output)" else text, exit_code)
