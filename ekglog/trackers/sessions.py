"""Numbers the sessions as they first appear. Lessons fade by this count, not by the calendar."""

from __future__ import annotations

from ekglog.events import Event
from ekglog.times import DAY
from ekglog.trackers import Tables

# A session that has been silent for longer is a new one.
SILENCE = 30 * DAY


def session_number(event: Event, tables: Tables) -> int:
    """Where events name no session, their task stands for one."""
    name, at = event.get("session") or event["task"], event["at"]
    row = tables["sessions"][name]
    if row is None or at - row["last"] > SILENCE:
        total = tables["meta"]["sessions"] = {"last": at, "count": sessions_so_far(tables) + 1}
        row = tables["sessions"][name] = {"last": at, "number": total["count"]}
    elif at > row["last"]:
        row["last"] = at
        row["ended"] = False
    number: int = row["number"]
    return number


def note_end(session: str, tables: Tables) -> None:
    if row := tables["sessions"][session]:
        row["ended"] = True


def sessions_so_far(tables: Tables) -> int:
    total = tables["meta"]["sessions"]
    return total["count"] if total else 0
