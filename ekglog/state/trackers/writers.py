"""Keeps when each client's hook last wrote to the log."""

from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables

HOOK = "hook"

# The key is the client's name.
HEARD = TableName("heard", row=Record)


def note_hook(event: PreparedEvent, tables: Tables) -> None:
    tables[HEARD][event.agent] = Record(max(event.at, last_heard(tables, event.agent) or 0))


def last_heard(tables: Tables, client: str) -> float | None:
    """Return the time of the newest event that the client's hook wrote, or None if it has written none."""
    row = tables[HEARD][client]
    return row.last if row else None
