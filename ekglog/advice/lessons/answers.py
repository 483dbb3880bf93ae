"""The lessons and fixes that queries return. Their attributes are the keys of the JSON that commands print."""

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
