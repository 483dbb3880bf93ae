"""Turns OpenCode's parts and messages into events, the same way for the hook and for an import."""

import re

from ekglog.clients.author import Author, is_denial
from ekglog.clients.opencode import CLIENT
from ekglog.clients.readers.results import ToolResult, elapsed_ms
from ekglog.clients.readers.values import Record, as_count, as_object, as_text, total
from ekglog.clients.reused_ids import is_random
from ekglog.clients.script_file import without_remarks
from ekglog.core.events import Event, coerce
from ekglog.core.times import parse_time
from ekglog.parse.calls.tools import tool_kind

ENDED = ("completed", "error")
ABORTED = "MessageAbortedError"
_CANCELLED = re.compile(
    r"(?:Error: )?(?:The user (?:rejected permission|has specified a rule|dismissed)"
    r"|Tool execution (?:aborted|denied|(?:was )?interrupted)|(?:The operation was )?[Aa]borted\.?$|Cancelled$)"
)
# The client's own note under a command's output, when it ended the command.
_SHELL_NOTE = re.compile(r"<(shell|bash)_metadata>\n([^<]*)\n</\1_metadata>\Z")


def call_event(author: Author, part: Record) -> Event:
    """Return the event for a part of type `tool` that has ended."""
    state, tool = as_object(part.get("state")), as_text(part.get("tool"))
    args, (status, text, exit_code) = coerce("args", state.get("input")), _outcome(tool, state)
    if tool == "invalid":
        # The client turns a call that it cannot parse, or to a tool that it lacks, into a passing call of this tool.
        asked = as_object(args)
        tool, args, status, text = as_text(asked.get("tool")), None, "error", as_text(asked.get("error")) or text
    call_id, times = as_text(part.get("callID")), as_object(state.get("time"))
    return author.call(
        # A gateway may use one id again and again. A part's id is the client's own, but a fork changes it.
        call_id if is_random(call_id) else as_text(part.get("id")),
        tool,
        status,
        text,
        is_shell=tool_kind(tool) == "shell",
        args=args,
        exit_code=exit_code,
        batch=as_text(part.get("messageID")),
        duration_ms=elapsed_ms(parse_time(times.get("start")), parse_time(times.get("end"))),
    )


def _outcome(tool: str, state: Record) -> ToolResult:
    if state.get("status") == "error":
        error = as_text(state.get("error"))
        return ToolResult("cancelled" if is_denial(error) or _CANCELLED.match(error) else "error", error)
    text = without_remarks(as_text(state.get("output")))
    if tool_kind(tool) != "shell":
        runs_on = tool == "task" and as_object(state.get("metadata")).get("background") is True
        return ToolResult("suppressed" if runs_on else "success", text)
    exit_code = coerce("exit_code", as_object(state.get("metadata")).get("exit"))
    note = _SHELL_NOTE.search(text) if exit_code is None else None
    output = text[: note.start()].rstrip() if note else text
    output = "" if output == "(no output)" else output
    if note:
        return ToolResult("cancelled" if "User aborted" in note[2] else "error", f"{output}\n{note[2]}".strip())
    # The client gives null for a command that a signal ended.
    was_killed = as_object(state.get("metadata")).get("exit", 0) is None
    return ToolResult("error" if exit_code or was_killed else "success", output, exit_code)


def reply_event(author: Author, message: Record) -> Event:
    """Return the event for a message of the assistant, which is one call of the model."""
    error, tokens, times = (as_object(message.get(name)) for name in ("error", "tokens", "time"))
    details, cache = as_object(error.get("data")), as_object(tokens.get("cache"))
    event = author.event(
        as_text(message.get("id")),
        kind="llm",
        status="cancelled" if error.get("name") == ABORTED else "error" if error else "success",
        provider=as_text(message.get("providerID")),
        model=as_text(message.get("modelID")),
        http_status=as_count(details.get("statusCode")),
        duration_ms=elapsed_ms(parse_time(times.get("created")), parse_time(times.get("completed"))),
        tokens_in=total(tokens.get("input"), cache.get("read"), cache.get("write")),
        tokens_out=total(tokens.get("output"), tokens.get("reasoning")),
        cost_usd=coerce("cost_usd", message.get("cost")) or None,
        log=as_text(details.get("message")) or as_text(error.get("name")),
    )
    if wait := as_count(as_object(details.get("responseHeaders")).get("retry-after")):
        event["retry_after_sec"] = wait
    return event


def author_of(session: str, root: str) -> Author:
    """Return whose a session's events are. A subagent has a session of its own, below the user's `root`."""
    return Author(CLIENT, root, session) if root and root != session else Author(CLIENT, session)


def typed_text(parts: list[Record]) -> str:
    """Return what the user typed, without what the client and its plug-ins added to the message."""
    typed = (part for part in parts if part.get("type") == "text" and not part.get("synthetic"))
    return "\n".join(as_text(part.get("text")) for part in typed)


def is_notice(parts: list[Record]) -> bool:
    """Return whether the client wrote this message to say that a subagent in the background has ended."""
    return not typed_text(parts) and any(as_text(part.get("text")).startswith("<task ") for part in parts)
