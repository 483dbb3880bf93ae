"""The recent sessions, loaded from the store for analysis."""

from __future__ import annotations

from dataclasses import dataclass

from ekglog.store.database import Store
from ekglog.store.table import Row
from ekglog.trackers.sessions import MEMORY, PAGE, Step, page_key

MOST_SESSIONS = 10_000
MOST_CALLS = 120_000


@dataclass(eq=False)
class Session:
    name: str
    row: Row
    steps: list[Step]

    @property
    def passed(self) -> bool | None:
        """None if the session has no outcome."""
        return self.row["outcome"] != "error" if "outcome" in self.row else None

    def streams(self) -> list[list[Step]]:
        """The calls of the session itself and of each subagent or task in it, apart."""
        streams: dict[str, list[Step]] = {}
        for step in self.steps:
            streams.setdefault(step.task, []).append(step)
        return list(streams.values())


def load_sessions(store: Store, only: str | None = None) -> list[Session]:
    """Newest first, up to a bound on sessions and calls, so that the analysis does not grow with the log."""
    since = store.progress["last"] - MEMORY
    if only is None:
        rows = store["sessions"].newest(MOST_SESSIONS, since=since)
    else:
        rows = [(only, row)] if (row := store["sessions"][only]) and row["last"] >= since else []
    sessions, room = [], MOST_CALLS
    for name, row in rows:
        pages = range(max(row["calls"] - room, 0) // PAGE, -(-row["calls"] // PAGE))
        kept = (page for number in pages if (page := store["steps"].fetch(page_key(row, number))))
        steps = [tuple.__new__(Step, step) for page in kept if page["last"] >= since for step in page["steps"]]
        sessions.append(Session(name, row, steps))
        room -= len(steps)
        if room <= 0:
            break
    return sessions
