"""Turns one Qwen Code tool call into an event, for the hook and the importer alike."""

import re
from typing import Unpack

from ekglog.clients.author import Author
from ekglog.clients.gemini_results import SHELL, read_outcome
from ekglog.clients.readers.results import Circumstances
from ekglog.clients.readers.values import Record, as_object, as_objects, content_text
from ekglog.core.events import Event

BACKGROUNDED = ("Background shell started.", 'Foreground command "')
_DECLINED = "Qwen Code requires permission to use "
_TIMEOUT = "Command timed out after "
_TRUNCATED = "Tool output was too large"
_LAST_LABEL = "\nProcess Group PGID: "


def call_name(call_id: str, use: int = 1) -> str:
    """Return the name for a use of an id. The client's own suffix for a reused id must not make it look random."""
    name = call_id.replace("__qwen_dup_", "#dup")
    return name if use == 1 else f"{name}#{use}"


def call_event(
    author: Author, name: str, tool: str, args: object, status: str, text: str, **fields: Unpack[Circumstances]
) -> Event:
    """Return the event for a finished call. `status` is the client's, and `text` is what the model saw."""
    if tool == SHELL:
        text = _command_report(text)
    if status == "error" and text.startswith(_DECLINED):
        status = "cancelled"
    elif tool == SHELL and status == "success" and text.startswith(BACKGROUNDED):
        status, text = "suppressed", ""
    elif tool == SHELL and status == "success" and text.startswith(_TIMEOUT):
        status = "error"
    status, text, exit_code = read_outcome(tool, args, status, text)
    return author.call(name, tool, status, text, is_shell=tool == SHELL, args=args, exit_code=exit_code, **fields)


def function_parts(parts: object, kind: str) -> list[Record]:
    """Return the `functionCall` or the `functionResponse` objects among a message's parts."""
    return [found for part in as_objects(parts) if (found := as_object(part.get(kind)))]


def response_text(answer: Record) -> str:
    """Return the text of a `functionResponse`, without the remarks that ekglog's hook appended."""
    response = as_object(answer.get("response"))
    text = content_text(response.get("error")) or content_text(response.get("output"))
    # Lines further up are the tool's own, as when the agent reads a file that mentions ekglog.
    return re.sub(r"(?:\nekglog: [^\n]*\n?)+\Z", "", text).rstrip() if "\nekglog: " in text else text


def _command_report(text: str) -> str:
    """Return the labelled lines about a command, without the notices that the client and hooks put around them."""
    if text.startswith(_TRUNCATED):
        text = text.partition("Truncated part of the output:\n")[2] or text
    report, label, rest = text.rpartition(_LAST_LABEL)
    return report + label + rest.partition("\n")[0] if label and text.startswith("Command: ") else text
