"""`stuck[checkout]` lists the chains that escalated there and that no task there has got past since."""

from __future__ import annotations

from typing import Any

from ekglog.base.text import safe_name
from ekglog.events import Event
from ekglog.store.table import TableName
from ekglog.trackers import Tables
from ekglog.trackers.chains import resolved

_MOST_LISTED = 8

STUCK: TableName[Any] = TableName("stuck", lambda settings: 2 * settings.longest_window)


def note_stuck(event: Event, tables: Tables) -> None:
    checkout, entry = safe_name(event["checkout"]), [event["task"], event["signature"].id]
    row = tables["stuck"][checkout]
    others = [known for known in row["chains"] if known != entry] if row else []
    tables["stuck"][checkout] = {"last": event["at"], "chains": [*others, entry][-_MOST_LISTED:]}


def note_success(event: Event, tables: Tables) -> None:
    checkout = safe_name(event["checkout"])
    if row := tables["stuck"][checkout]:
        row["chains"] = [entry for entry in row["chains"] if _is_still_stuck(entry, event, tables)]
        if not row["chains"]:
            tables["stuck"][checkout] = None


def _is_still_stuck(entry: list[str], event: Event, tables: Tables) -> bool:
    chains = tables["chains"][entry[0]]
    chain = chains and chains["open"].get(entry[1])
    return bool(chain) and not (event["kind"] == "tool" and resolved(event, {entry[1]: chain}))
