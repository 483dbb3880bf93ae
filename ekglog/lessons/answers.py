"""The lessons and fixes that queries return. Their attributes are the keys of the JSON that commands print."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(kw_only=True)
class Fix:
    """What got past an error in `sessions` sessions: a call made `instead`, or a step taken `first`."""

    kind: str
    tool: str
    text: str
    sessions: int
    instead_of: str | None = None


@dataclass(kw_only=True)
class Lesson:
    """An error that recurs across sessions. `chance` estimates how likely the next session is to hit it."""

    id: str
    error: str
    count: int
    sessions: int
    fix: Fix | None
    call: str | None
    chance: float
    last_seen: str
    message: str
    feedback: str = "neutral"
