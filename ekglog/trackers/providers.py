"""The health of model providers.

`providers[name]` holds a record for each model ("" where events name none), and a bench for faults that strike
the whole provider. Counts fade by event time, and are the same in whatever order the events arrive.
"""

from __future__ import annotations

import math

from ekglog.events import Event
from ekglog.times import HOUR, MINUTE
from ekglog.trackers import Row, Tables

HALF_LIFE = 2 * HOUR
CALLERS_FAULTS = ("context_overflow", "bad_request", "content_filter")
NEEDS_A_PERSON = ("auth", "quota")
_WHOLE_PROVIDER = (*NEEDS_A_PERSON, "network")
# The first cooldown, in seconds. It doubles with each failure that follows one.
_FIRST_COOLDOWN = {"auth": 15 * MINUTE, "quota": 15 * MINUTE, "model_not_found": 15 * MINUTE}
_USUAL_FIRST_COOLDOWN = 30
_LONGEST_COOLDOWN = HOUR
_MOST_MODELS = 32
_MOST_SIGNATURES = 8


def observe(event: Event, tables: Tables) -> None:
    status, at = event["status"], event["at"]
    if status == "cancelled" or (status == "error" and event["signature"].category in CALLERS_FAULTS):
        return
    row = tables["providers"][event["provider"]]
    if row is None:
        row = tables["providers"][event["provider"]] = {"last": at, "ok_at": 0, "models": {}, "hits": {}}
    model = row["models"].get(event.get("model", "")) or _new_model(row, event.get("model", ""), at)
    weight = _fade(model, at)
    if at > row["last"]:
        row["last"] = at
    if status == "error":
        model["bad"] += weight
        _fail(row, model, event)
        return
    model["good"] += weight
    if "duration_ms" in event:
        model["timed"] += weight
        model["time_ms"] += weight * event["duration_ms"]
    if at > model["ok_at"]:
        model["ok_at"] = at
        if at > row["ok_at"]:
            row["ok_at"] = at
    if "bench" in model or "bench" in row or "alert" in row or "" in row["models"]:
        for holder in (model, row, row["models"].get("", model)):
            _lift(holder, at)


def _new_model(row: Row, name: str, at: float) -> Row:
    models: dict[str, Row] = row["models"]
    if len(models) >= _MOST_MODELS:
        del models[min(models, key=lambda known: (models[known]["last"], known))]
    models[name] = {"last": at, "ok_at": 0, "good": 0.0, "bad": 0.0, "timed": 0.0, "time_ms": 0.0}
    return models[name]


def _fade(model: Row, at: float) -> float:
    """Bring the counts forward to `at`, and return the weight of an event of that time."""
    age = at - model["last"]
    if age <= 0:
        return math.exp2(age / HALF_LIFE)
    kept = math.exp2(-age / HALF_LIFE)
    model["last"] = at
    model["good"] *= kept
    model["bad"] *= kept
    model["timed"] *= kept
    model["time_ms"] *= kept
    return 1.0


def _fail(row: Row, model: Row, event: Event) -> None:
    at, signature = event["at"], event["signature"]
    hits = row["hits"]
    for key in (signature.id, event.get("text_id", signature.id)):
        hits[key] = max(at, hits.get(key, 0))
    while len(hits) > _MOST_SIGNATURES:
        del hits[min(hits, key=hits.__getitem__)]
    holder = row if signature.category in _WHOLE_PROVIDER else model
    if at < math.floor(holder["ok_at"]) or event.get("untimely"):
        return
    # Writers differ in the precision of their times, and a stand-in time can be well after the event.
    since = at - HOUR if event.get("undated") else math.floor(at)
    if signature.category in NEEDS_A_PERSON and at >= row.get("alert", {"at": 0})["at"]:
        row["alert"] = {"at": at, "since": since, "category": signature.category, "text": signature.text}
        row["marked"] = True
    _bench(holder, event, since)


def _bench(holder: Row, event: Event, since: float) -> None:
    at, signature = event["at"], event["signature"]
    bench = holder.get("bench")
    if bench is None or at > bench["until"] + HOUR:
        bench = holder["bench"] = {"at": at, "until": at, "level": 0.0, "failures": 1, "batch": event.get("batch")}
    elif at < bench["at"] - HOUR:
        return
    elif "batch" not in event or event["batch"] != bench["batch"]:
        # Calls that were already under way when the cooldown began are weak evidence of a longer outage.
        bench["level"] = min(bench["level"] + (1 if at >= bench["until"] else 0.25), 12)
        bench["failures"] += 1
        bench["batch"] = event.get("batch")
    first = _FIRST_COOLDOWN.get(signature.category, _USUAL_FIRST_COOLDOWN)
    cooldown = min(first * math.exp2(bench["level"]), _LONGEST_COOLDOWN)
    bench["until"] = max(bench["until"], at + cooldown, at + (signature.retry_after_sec or 0))
    if at >= bench["at"]:
        bench.update(at=at, since=since, category=signature.category)


def _lift(holder: Row, at: float) -> None:
    if "bench" in holder and at >= holder["bench"]["since"]:
        del holder["bench"]
    if "alert" in holder and at >= holder["alert"]["since"]:
        del holder["alert"], holder["marked"]


def reset(event: Event, tables: Tables) -> None:
    """End the cooldowns of a provider, or of one of its models."""
    if row := tables["providers"][event["provider"]]:
        named = event.get("model")
        for holder in (row, *(model for name, model in row["models"].items() if named is None or name in (named, ""))):
            _lift(holder, math.inf)
            holder["ok_at"] = max(holder["ok_at"], min(event["at"], row["last"]))
