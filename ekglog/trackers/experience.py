"""What `task` events teach: how each strategy has done, and how each task went.

`strategies[type]` holds fading sums for each agent, situation and strategy: the quick learner. `episodes` holds each
task's attempts in order, keyed by type: what the reinforcement learners train on. `trying[task]` points to the
episode of a task that has not succeeded yet.
"""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

from ekglog.base.config import Settings
from ekglog.base.text import safe_name
from ekglog.base.times import DAY, MINUTE
from ekglog.events import Event
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

MEMORY = 400 * DAY
HALF_LIFE = 60 * DAY
UNTYPED = "general"
_KEPT_PER_TRIAL = 0.5 ** (1 / 100)
SPEED_WEIGHT = 0.1
_USUAL_MS = 5 * MINUTE * 1000
_MOST_CELLS = 400
_MOST_ATTEMPTS = 50

STRATEGIES: TableName[Any] = TableName("strategies")
AGENTS: TableName[Any] = TableName("agents", 2 * MEMORY)
EPISODES: TableName[Any] = TableName("episodes", MEMORY)
TRYING: TableName[Any] = TableName("trying", lambda settings: 2 * settings.longest_window)


def reward_of(event: Event) -> float:
    """As given, else +1 or -1, with up to 0.1 added for an attempt under five minutes or taken for one over."""
    if "reward" in event:
        return float(event["reward"])
    took = event.get("duration_ms", _USUAL_MS)
    return float((-1 if event["status"] == "error" else 1) + SPEED_WEIGHT * (_USUAL_MS - took) / (_USUAL_MS + took))


def count_for_agent(event: Event, tables: Tables) -> None:
    name = safe_name(event["agent"])
    row = tables["agents"][name]
    if row is None or event["at"] - row["last"] > MEMORY:
        row = tables["agents"][name] = {"last": event["at"], "calls": 0, "outcomes": 0, "learned": 0}
    elif event["at"] > row["last"]:
        row["last"] = event["at"]
    if event["kind"] != "task":
        row["calls"] += 1
    elif event["status"] != "cancelled":
        row["outcomes"] += 1
        row["learned"] += "strategy" in event


def learn(event: Event, tables: Tables, settings: Settings) -> bool:
    """Take in one attempt. True if it was the first of its episode."""
    task, at, passed = event["task"], event["at"], event["status"] != "error"
    trying = tables["trying"][task] if task else None
    if trying and (at - trying["last"] > settings.window("task") or trying["attempts"] >= _MOST_ATTEMPTS):
        trying = None
    if "strategy" not in event:
        if trying and passed:
            tables["trying"][task] = None
        return False
    strategy, agent = safe_name(event["strategy"]), safe_name(event.get("agent", ""))
    task_type = safe_name(event["task_type"]) if "task_type" in event else trying["type"] if trying else UNTYPED
    if trying and trying["type"] != task_type:
        trying = None
    row = tables["strategies"][task_type] = tables["strategies"][task_type] or {"last": at, "episodes": 0, "cells": {}}
    row["last"] = max(at, row["last"])
    _add_trial(row["cells"], f"{agent}\t{trying['strategy'] if trying else ''}\t{strategy}", event)
    row["episodes"] += not trying
    key = trying["episode"] if trying else f"{task_type}\t{row['episodes']:012}"
    episode = tables["episodes"][key] = tables["episodes"][key] or {"attempts": []}
    episode["attempts"].append((strategy, reward_of(event), agent))
    episode["last"] = at
    if task:
        failures = Counter(attempt[0] for attempt in episode["attempts"])
        state = {
            "failures": failures,
            "last": at,
            "episode": key,
            "attempts": len(episode["attempts"]),
            "strategy": strategy,
        }
        tables["trying"][task] = (
            None if passed else state | {"type": task_type, "agent": agent, "session": event.get("session", task)}
        )
    return not trying


def _add_trial(cells: dict[str, Row], key: str, event: Event) -> None:
    at, reward = event["at"], reward_of(event)
    if key not in cells:
        if len(cells) >= _MOST_CELLS:
            del cells[min(cells, key=lambda known: cells[known]["last"])]
        cells[key] = {"last": at, "trials": 0, "sums": [0.0] * 5}
    cell = cells[key]
    age = (at - cell["last"]) / HALF_LIFE
    kept, weight = (math.exp2(-age) * _KEPT_PER_TRIAL, 1.0) if age >= 0 else (1.0, math.exp2(age))
    total, successes, rewards, squares, weight_squares = cell["sums"]
    cell["sums"] = [
        kept * total + weight,
        kept * successes + weight * (event["status"] != "error"),
        kept * rewards + weight * reward,
        kept * squares + weight * reward**2,
        kept**2 * weight_squares + weight**2,
    ]
    cell["trials"] += 1
    cell["last"] = max(at, cell["last"])
