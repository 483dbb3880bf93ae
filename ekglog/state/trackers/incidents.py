"""Incidents that wait to be written to the user's notes: at most one for a signature in six hours."""

from typing import NamedTuple

from ekglog.core.times import DAY, HOUR
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures.classic import classic_signature
from ekglog.state.store.table import Record, TableName, Tables

QUIET_PERIOD = 6 * HOUR


class PendingIncident(NamedTuple):
    signature_id: str
    # When the task escalated.
    at: float
    task: str
    # The error's classic signature.
    classic: str


class _Incidents(Record):
    # These have not been written yet.
    pending: list[PendingIncident]


# The key is the signature's id.
INCIDENTS = TableName("incidents", 2 * DAY, row=_Incidents, shortlists=lambda row: bool(row.pending))


def raise_incident(event: PreparedEvent, tables: Tables) -> None:
    at, signature = event.at, event.signature.id
    row = tables[INCIDENTS][signature]
    if row and at - row.last < QUIET_PERIOD:
        return
    pending = [incident for incident in row.pending if at - incident.at < DAY] if row else []
    pending.append(PendingIncident(signature, at, event.task, classic_signature(event.classic_source)))
    tables[INCIDENTS][signature] = _Incidents(at, pending)


def is_known(tables: Tables, signature_id: str) -> bool:
    return tables[INCIDENTS][signature_id] is not None


def has_pending(tables: Tables) -> bool:
    return bool(tables[INCIDENTS].newest(1, shortlisted=True))


def drop_pending(tables: Tables, until: float) -> None:
    """Drop the pending incidents from up to that time, whether or not they have been committed."""
    table = tables[INCIDENTS]
    for key in {*table, *(key for key, _ in table.newest(shortlisted=True))}:
        if row := table[key]:
            row.pending = [incident for incident in row.pending if incident.at > until]


def take_pending(tables: Tables, limit: int) -> list[PendingIncident]:
    """Remove the incidents of up to `limit` signatures from the table, and return them, oldest first."""
    taken = []
    for key, row in reversed(tables[INCIDENTS].newest(limit, shortlisted=True)):
        taken += row.pending
        tables[INCIDENTS][key] = _Incidents(row.last, [])
    return taken
