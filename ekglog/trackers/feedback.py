"""What people and agents have said of a pattern, an insight or a lesson. The latest word stands."""

from __future__ import annotations

from typing import Any

from ekglog.base.text import safe_name
from ekglog.events import Event
from ekglog.store.table import TableName
from ekglog.trackers import Tables

VERDICTS = ("helpful", "neutral", "unhelpful")

FEEDBACK: TableName[Any] = TableName("feedback")


def note(event: Event, tables: Tables) -> None:
    if "item" in event and (verdict := event.get("value")) in VERDICTS:
        tables["feedback"][safe_name(event["item"])] = {"last": event["at"], "verdict": verdict}


def verdict_on(item: str, tables: Tables) -> str:
    row = tables["feedback"][item]
    return row["verdict"] if row else "neutral"
