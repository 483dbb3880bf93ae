"""Declares the pages in which `ekglog.state.trackers.sessions` stores tool calls."""

from msgspec import Struct

from ekglog.state.store.table import Record

CALLS_PER_PAGE = 200


class RecordedCall(Struct, array_like=True, frozen=True, gc=False):
    """One tool call of a session."""

    # The name and the kind of its `Call`.
    name: str
    kind: str
    failed: bool
    duration_ms: int | float | None
    # This is the same for the same call with the same result, and 0 if its arguments are unknown.
    result_hash: int
    # The file that was read or edited, or a slow command; else empty.
    target: str
    # The task or subagent that made it; empty for the session's own calls.
    task: str
    # A prompt or a long pause came before it, in which anything may have changed.
    after_break: bool


class CallPage(Record):
    # Consecutive calls of one session, oldest first.
    calls: list[RecordedCall] = []
