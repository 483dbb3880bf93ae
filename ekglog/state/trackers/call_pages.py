"""Declares the pages in which `ekglog.state.trackers.sessions` stores tool calls."""

from typing import NamedTuple

from ekglog.state.store.table import Timed

CALLS_PER_PAGE = 200


class RecordedCall(NamedTuple):
    """One tool call of a session."""

    # The name and the kind of its `Call`.
    name: str
    kind: str
    failed: bool
    duration_ms: float | None
    # This is the same for the same call with the same result, and 0 if its arguments are unknown.
    result_hash: int
    # The file that was read or edited, or a slow command; else empty.
    target: str
    # The task or subagent that made it; empty for the session's own calls.
    task: str
    # A prompt or a long pause came before it, in which anything may have changed.
    after_break: bool


class CallPage(Timed):
    """Consecutive calls of one session. They are stored by column, so that no call repeats the fields' names."""

    # Each list holds the `RecordedCall` field of its name for every call, oldest first.
    name: list[str]
    kind: list[str]
    failed: list[bool]
    duration_ms: list[float | None]
    result_hash: list[int]
    target: list[str]
    task: list[str]
    after_break: list[bool]


def new_page() -> CallPage:
    return {
        "last": 0,
        "name": [],
        "kind": [],
        "failed": [],
        "duration_ms": [],
        "result_hash": [],
        "target": [],
        "task": [],
        "after_break": [],
    }


def calls_in(page: CallPage, start: int = 0) -> list[RecordedCall]:
    """Return the page's calls from position `start` on, which counts from the end if it is negative."""
    calls = map(
        RecordedCall,
        page["name"][start:],
        page["kind"][start:],
        page["failed"][start:],
        page["duration_ms"][start:],
        page["result_hash"][start:],
        page["target"][start:],
        page["task"][start:],
        page["after_break"][start:],
    )
    return list(calls)
