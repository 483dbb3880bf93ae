"""The keyword arguments of the functions that build events. Only the type checker needs this module."""

from typing import Any, TypedDict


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
