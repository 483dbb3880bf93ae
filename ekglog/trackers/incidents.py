"""Incidents that wait to be written to the user's notes: at most one for a signature in six hours."""

from __future__ import annotations

from typing import Any

from ekglog.base.times import DAY, HOUR
from ekglog.events import Event
from ekglog.signatures.classic import classic_signature
from ekglog.store.table import TableName
from ekglog.trackers import Tables

QUIET_PERIOD = 6 * HOUR

INCIDENTS: TableName[Any] = TableName("incidents", 2 * DAY, shortlists=lambda row: bool(row.get("marked")))


def raise_incident(event: Event, tables: Tables) -> None:
    at, signature = event["at"], event["signature"].id
    row = tables["incidents"][signature]
    if row and at - row["last"] < QUIET_PERIOD:
        return
    pending = [incident for incident in row["pending"] if at - incident["at"] < DAY] if row else []
    pending.append({"at": at, "task": event["task"], "classic": classic_signature(event["classic"])})
    tables["incidents"][signature] = {"last": at, "pending": pending, "marked": True}
