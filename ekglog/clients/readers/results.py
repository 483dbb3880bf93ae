"""Builds events from their fields, and judges a tool call whose client says how it ended only in its result."""

import re
from typing import Any, NamedTuple, TypedDict, Unpack, cast

from ekglog.clients.readers.values import EXCERPT_CHARS, SHELL_EXCERPT_CHARS, Record, as_object, as_text
from ekglog.core.events import Event, coerce
from ekglog.core.json_lines import DECODER
from ekglog.core.text import excerpt
from ekglog.parse.calls.tools import tool_kind

_STATUSES = {
    **dict.fromkeys(("error", "failed", "timeout"), "error"),
    **dict.fromkeys(("cancelled", "interrupted", "blocked", "approval_required", "approval-pending"), "cancelled"),
}
_CANCELLED = re.compile(r"\[?Tool execution (?:cancelled|skipped)|BLOCKED: ")
_BACKGROUND_KEYS = ("background", "run_in_background", "is_background")
_OUTPUT_KEYS = ("output", "stdout", "stderr")


class Circumstances(TypedDict, total=False):
    """Says who made an attempt, when, and at what cost. The fields are those of `Event`, and None leaves one out."""

    id: str | None
    time: float | None
    session: str | None
    task_id: str | None
    agent: str | None
    channel: str | None
    checkout: str | None
    batch: str | None
    summary: str | None
    duration_ms: float | None
    provider: str | None
    model: str | None
    http_status: int | None
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None


class CallFields(Circumstances, total=False):
    """Adds a tool call's arguments, in whatever shape the client gave them, and its exit code."""

    args: Any
    exit_code: int | None


class EventFields(CallFields, total=False):
    """Adds what was attempted and how it ended."""

    kind: str
    status: str
    tool: str
    log: str | None


class ToolResult(NamedTuple):
    status: str
    text: str
    exit_code: int | None = None


def stated_exit_code(details: Record) -> int | None:
    codes = (coerce("exit_code", details.get(key)) for key in ("exit_code", "exitCode", "returncode"))
    return next((code for code in codes if code is not None), None)


def stated_status(details: Record) -> str:
    """Return what a structured result says of itself."""
    if status := _STATUSES.get(as_text(details.get("status")).lower()):
        return status
    failed = stated_exit_code(details) or details.get("error") or details.get("success") is False
    return "error" if failed else "success"


def read_result(text: str, failure: re.Pattern[str]) -> ToolResult:
    """Judge a result that is a JSON object, perhaps with a remark after it, or else text that `failure` matches."""
    text = text.strip()
    details = _leading_object(text)
    if not details:
        return ToolResult(
            "cancelled" if _CANCELLED.match(text) else "error" if failure.match(text) else "success", text
        )
    status, exit_code = stated_status(details), stated_exit_code(details)
    error = as_text(details.get("error")) or as_text(as_object(details.get("error")).get("message"))
    output = "\n".join(filter(None, (as_text(details.get(key)).strip() for key in _OUTPUT_KEYS)))
    if _CANCELLED.match(error) or (exit_code == 130 and "[Command interrupted" in output):
        status = "cancelled"
    if status != "success" and not error and not output:
        error = as_text(details.get("message"))
    if error or output or exit_code is not None:
        text = output if error in output else f"{output}\n{error}".strip()
    return ToolResult(status, text, exit_code)


def _leading_object(text: str) -> Record:
    try:
        return as_object(DECODER.raw_decode(text)[0]) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def tool_event(name: str, args: object, outcome: ToolResult, **fields: Unpack[Circumstances]) -> Event:
    status, text, exit_code = outcome
    if status == "success" and tool_kind(name) == "shell" and True in map(as_object(args).get, _BACKGROUND_KEYS):
        status, exit_code = "suppressed", None
    if status != "error":
        text = excerpt(text, SHELL_EXCERPT_CHARS if tool_kind(name) in ("shell", "wait") else EXCERPT_CHARS)
    return filled(
        kind="tool",
        status=status,
        tool=name or "unknown",
        args=coerce("args", args),
        exit_code=exit_code,
        log=text,
        **fields,
    )


def filled(**fields: Unpack[EventFields]) -> Event:
    """Return an event of the fields that have a value."""
    return cast(Event, {name: value for name, value in fields.items() if value not in (None, "", {})})


def elapsed_ms(start: float | None, end: float | None) -> int | None:
    return round((end - start) * 1000) if start and end and end > start else None
