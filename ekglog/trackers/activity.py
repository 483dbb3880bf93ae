"""Counts by the quarter of an hour, kept for good: what `stats`, warnings and the report are made from.

A row's `cells` hold the sums for each combination of who called what. Its `errors` hold a count and a text for each
family of errors. Both are capped, so that a flood of distinct names cannot grow a row.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from ekglog.base.text import safe_name
from ekglog.base.times import MINUTE
from ekglog.events import Event
from ekglog.signatures import family_of
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

PERIOD = 15 * MINUTE
HEARTBEAT = "heartbeat"
DIMENSIONS = ("kind", "tool", "provider", "model", "source", "channel", "agent")
SUMS = ("calls", "errors", "cancelled", "timed", "duration_ms", "tokens_in", "tokens_out", "cost_usd")
OTHERS = "(others)"
_MOST_CELLS = 200
_MOST_ERRORS = 50
_MOST_COOLING = 50

ACTIVITY: TableName[Any] = TableName("activity")


def count(event: Event, tables: Tables) -> Row:
    """Returns the row of the event's period."""
    get, period = event.get, event["at"] // PERIOD
    row: Row | None = tables["activity"][key := _period_key(period)]
    if row is None:
        row = tables["activity"][key] = {"last": period * PERIOD, "cells": {}, "errors": {}, "escalations": 0}
    cells = row["cells"]
    name = _cell(event["kind"], get("tool"), get("provider"), get("model"), get("source"), get("channel"), get("agent"))
    cell = cells.get(name)
    if cell is None:
        if len(cells) >= _MOST_CELLS:
            name = _overflow_cell(name)
        cell = cells.setdefault(name, [0] * len(SUMS))
    cell[0] += 1
    if event["status"] == "error":
        cell[1] += 1
        if get("source") != HEARTBEAT:
            _count_error(event, row["errors"])
    elif event["status"] == "cancelled":
        cell[2] += 1
    if "duration_ms" in event:
        cell[3] += 1
        cell[4] += event["duration_ms"]
    if "tokens_in" in event:
        cell[5] += event["tokens_in"]
    if "tokens_out" in event:
        cell[6] += event["tokens_out"]
    if "cost_usd" in event:
        cell[7] += event["cost_usd"]
    return row


def count_escalation(event: Event, period: Row) -> None:
    period["escalations"] += event.get("source") != HEARTBEAT


def note_cooldown(event: Event, period: Row, tables: Tables) -> None:
    """After a provider's error: `cooling[provider]` is the latest end of a cooldown that was set in this period."""
    if row := tables["providers"][name := event["provider"]]:
        for holder in (row, row["models"].get(event.get("model", ""), ())):
            if "bench" in holder and holder["bench"]["at"] == event["at"]:
                cooling = period.setdefault("cooling", {})
                if name in cooling or len(cooling) < _MOST_COOLING:
                    cooling[name] = max(holder["bench"]["until"], cooling.get(name, 0))


@lru_cache(maxsize=64)
def _period_key(period: float) -> str:
    return str(int(period))


@lru_cache(maxsize=2048)
def _cell(*names: str | None) -> str:
    return "\t".join(safe_name(name) if name else "" for name in names)


def _overflow_cell(name: str) -> str:
    kind, *names = name.split("\t")
    return "\t".join((kind, *(name if name in ("", HEARTBEAT) else OTHERS for name in names)))


def _count_error(event: Event, errors: Row) -> None:
    signature = event["signature"]
    key, text = family_of(signature.text)
    if key in errors:
        errors[key]["count"] += 1
    elif len(errors) < _MOST_ERRORS:
        errors[key] = {"count": 1, "text": text, "category": signature.category, "ordinary": event.is_red_check}
        if event["task"]:
            errors[key]["session"] = event.get("session") or event["task"]
