"""What a client's hook input means, in terms that are the same for every client.

Each client has a module with three functions. `read(payload) -> Moment`; `tell(payload, text) -> dict | None`, the
output that puts `text` before the model, or None if this hook event cannot; and `deny(payload, reason) -> dict`,
the output that stops a call that is about to run.
"""

from __future__ import annotations

from ekglog.events import Event


class Moment:
    """`stage` is start, prompt, before, after, end or other."""

    def __init__(self, stage: str, session: str, task: str, cwd: str) -> None:
        self.stage = stage
        self.session = session
        # The session, or the subagent's own task.
        self.task = task
        self.cwd = cwd
        # Calls that have just ended. The hook adds `source` and `checkout`, and `time` where it is missing.
        self.events: list[Event] = []
        # Calls that an earlier hook may have recorded already. The hook appends those whose id is new.
        self.recovered: list[Event] = []
        # At the stage `prompt`, what the user typed.
        self.prompt = ""
        # At the stage `before`, the call's `tool` and `args`, as its event will have them.
        self.upcoming: Event | None = None


# A denial's reason starts with this, so that the denied call is recorded as cancelled and adds no strike.
DENIAL = "ekglog stopped this call"
