"""Loads the recent sessions from the store for analysis."""

from dataclasses import dataclass

from ekglog.state.store.database import Store
from ekglog.state.trackers.call_pages import RecordedCall
from ekglog.state.trackers.sessions import MEMORY, SessionRow, calls_of, full_name, newest_sessions, summary_of

MOST_SESSIONS = 10_000
MOST_CALLS = 120_000


@dataclass(eq=False)
class Session:
    """A session with its recent calls, oldest first."""

    summary: SessionRow
    calls: list[RecordedCall]

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def passed(self) -> bool | None:
        """Tell whether the session succeeded, or return None if it has no outcome."""
        return None if self.summary.outcome is None else self.summary.outcome != "error"

    def streams(self) -> list[list[RecordedCall]]:
        """Return the calls of the session itself and of each subagent or task in it, apart."""
        streams: dict[str, list[RecordedCall]] = {}
        for call in self.calls:
            streams.setdefault(call.task, []).append(call)
        return list(streams.values())


def load_sessions(store: Store, only: str | None = None) -> list[Session]:
    """Return the newest sessions first, up to a bound, so that the analysis does not grow with the log."""
    since = store.newest - MEMORY
    if only is None:
        summaries = list(newest_sessions(store.tables, MOST_SESSIONS, since))
    else:
        found = summary_of(store.tables, full_name(store.tables, only) or only)
        summaries = [found] if found and found.last >= since else []
    sessions, room = [], MOST_CALLS
    for summary in summaries:
        if room > 0:
            sessions.append(Session(summary, calls_of(store.tables, summary, room, since)))
            room -= len(sessions[-1].calls)
    return sessions
