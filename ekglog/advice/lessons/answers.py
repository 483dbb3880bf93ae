"""The lessons, fixes and findings that queries return. Their attributes are the keys of what commands print."""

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
    """A mistake that recurs across sessions. `chance` estimates how likely the next session is to make it."""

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
    # The thing at fault, as an agent would type it, and what sort of thing that is.
    subject: str = ""
    kind: str = "step"
    # `current`, or why agents are not told of it: `held`, `ended`, `contradicted`, `faded` or `hidden`.
    state: str = "current"
    # For a written lesson, the start of the commands that it is about, and whether they are to be stopped.
    when: str | None = None
    deny: bool = False
    # The text in a failing call's output on which a written lesson is told.
    on_error: str | None = None
    # It was learned, and `message` is a person's words for it.
    reworded: bool = False


@dataclass(kw_only=True)
class Brief:
    """What an agent is told at a session's start, and the lessons that it is made of."""

    text: str
    lessons: list[Lesson]
    # The query ran out of time, and the log has events that this answer does not take in.
    behind: bool = False


@dataclass(kw_only=True)
class Cost:
    """The calls that failed, the further calls until a fix, and the time that both took where it is known."""

    failed_calls: int = 0
    recovery_calls: int = 0
    seconds: float = 0.0


@dataclass(kw_only=True)
class Finding:
    """A line that teaches a mistake."""

    # The path is relative to the checkout, and lines count from 1. `text` is the whole line, without its end.
    path: str
    line: int
    text: str
    # The lesson's id and message, the sessions that made the mistake, and what it has cost. Its findings share these.
    lesson: str
    message: str
    sessions: int
    cost: Cost
    # The line with all of its edits made, or None if this mistake has no edit that is surely right.
    replacement: str | None
    # The replacement has just been written to the file.
    fixed: bool = False
