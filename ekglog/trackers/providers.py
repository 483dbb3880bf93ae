"""The health of model providers.

`providers[name]` holds a record for each model ("" where events name none), and a bench for faults that strike
the whole provider. A model's `good` and `bad` counts fade by event time, and are the same in whatever order the
events arrive. A bench lasts from a failure to the next success, so it outlives its cooldown, which ends at `until`.
"""

from __future__ import annotations

import math
from typing import Any

from ekglog.base.times import HOUR, MINUTE
from ekglog.events import Event
from ekglog.signatures import Signature
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

HALF_LIFE = 3 * HOUR
CALLERS_FAULTS = ("context_overflow", "bad_request", "content_filter")
NEEDS_A_PERSON = ("auth", "quota")
_WHOLE_PROVIDER = (*NEEDS_A_PERSON, "network")
_LASTING = (*NEEDS_A_PERSON, "model_not_found")

# Cooldowns, in seconds. Each level of a bench multiplies the first cooldown by `_GROWTH`.
_BRIEF, _USUAL, _LONG, _LONGEST = 5, 30, 15 * MINUTE, HOUR
_GROWTH = 3
_TOP_LEVEL = 6
# A retry costs one call, and a cooldown costs more the more calls it diverts: so it is sized in calls, within bounds.
_CALLS_DIVERTED, _FEWEST_SECONDS, _MOST_SECONDS = 5, 15, 2 * MINUTE
# With this many recent successes, a lone failure is more likely a blip than the start of an outage.
_PROVEN = 30
# Strain is the level that a new bench starts at. It carries a brown-out across the successes in between.
_MOST_STRAIN, _RELIEF = 3.0, 0.5
# A success after this many failures in a row ends an outage, and leaves no strain.
_OUTAGE_FAILURES = 3

_MOST_MODELS = 32
_MOST_SIGNATURES = 8

PROVIDERS: TableName[Any] = TableName(
    "providers", 365 * 86400, shortlists=lambda row: bool(row.get("marked")), keeps_shortlist=True
)


def observe(event: Event, tables: Tables) -> None:
    status, at = event["status"], event["at"]
    if status == "cancelled" or (status == "error" and event["signature"].category in CALLERS_FAULTS):
        return
    row = tables["providers"][event["provider"]]
    if row is None:
        row = tables["providers"][event["provider"]] = {"last": at, "ok_at": 0, "models": {}, "hits": {}}
    models = row["models"]
    model = models.get(event.get("model", "")) or _new_model(row, event.get("model", ""), at)
    age = at - model["last"]
    weight = _fade(model, at, age) if age else 1.0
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
    if "bench" in model or "bench" in row or "alert" in row or ("" in models and "bench" in models[""]):
        _recover(row, model, at)
    elif age >= 0:
        model["gap"] += 0.1 * ((age if age < MINUTE else MINUTE) - model["gap"])
        if model["strain"]:
            model["strain"] = max(model["strain"] - _RELIEF, 0.0)


def _new_model(row: Row, name: str, at: float) -> Row:
    models: dict[str, Row] = row["models"]
    if len(models) >= _MOST_MODELS:
        del models[min(models, key=lambda known: (models[known]["last"], known))]
    counts = dict.fromkeys(("good", "bad", "excused", "timed", "time_ms", "strain"), 0.0)
    models[name] = {"last": at, "ok_at": 0, "gap": _USUAL / _CALLS_DIVERTED, **counts}
    return models[name]


def _fade(model: Row, at: float, age: float) -> float:
    """Bring the counts forward to `at`, and return the weight of an event of that time."""
    if age < 0:
        return math.exp2(age / HALF_LIFE)
    kept = math.exp2(-age / HALF_LIFE)
    model["last"] = at
    model["good"] *= kept
    model["bad"] *= kept
    model["excused"] *= kept
    model["timed"] *= kept
    model["time_ms"] *= kept
    if age > HOUR + _LONGEST:
        model["strain"] = 0.0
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
    _bench(holder, model, event, since)


def _bench(holder: Row, model: Row, event: Event, since: float) -> None:
    at, signature, batch = event["at"], event["signature"], event.get("batch")
    first = _first_cooldown(model, signature)
    bench = holder.get("bench")
    if bench is None or at > bench["until"] + HOUR:
        level = model["strain"]
        bench = holder["bench"] = {"began": at, "at": at, "until": at, "level": level, "failures": 0}
        if level <= _RELIEF and _is_brief(model, signature):
            first = _BRIEF
    elif at < bench["at"] - HOUR:
        return
    elif batch is not None and batch == bench["batch"]:
        pass
    elif at >= bench["until"]:
        bench["level"] = min(bench["level"] + 1, _TOP_LEVEL)
        # Finding an outage still on says little about how a provider that has worked does between outages.
        model["excused"] += model["good"] / (model["good"] + 5) if at == model["last"] else 0
    elif bench["until"] - at < 4 * first + _GROWTH * (at - bench["began"]):
        # Calls made during the cooldown are weak evidence: a hundred that fail at once show no long outage.
        bench["level"] = min(bench["level"] + 0.25, _TOP_LEVEL)
    bench["failures"] += 1
    bench["batch"] = batch
    cooldown = min(first * _GROWTH ** bench["level"], _LONGEST)
    wait = signature.retry_after_sec or 0
    if (until := at + max(cooldown, wait)) > bench["until"]:
        bench.update(until=until, stated=wait >= cooldown)
    if at >= bench["at"]:
        bench.update(at=at, since=since, category=signature.category)


def _first_cooldown(model: Row, signature: Signature) -> float:
    if signature.category in _LASTING:
        return _LONG
    if signature.category == "rate_limit":
        return _USUAL
    return float(min(max(_CALLS_DIVERTED * model["gap"], _FEWEST_SECONDS), _MOST_SECONDS))


def _is_brief(model: Row, signature: Signature) -> bool:
    """Whether a first failure needs next to no cooldown of our own: it states its wait, or looks like a blip."""
    if signature.category in _LASTING:
        return False
    return bool(signature.retry_after_sec) or (signature.category != "rate_limit" and model["good"] >= _PROVEN)


def _recover(row: Row, model: Row, at: float) -> None:
    for holder in (row["models"].get("", model), row, model):
        bench = holder.get("bench")
        if bench and at >= bench["since"]:
            is_over = bench["failures"] >= _OUTAGE_FAILURES or bench["category"] in _LASTING
            is_old = at > bench["until"] + HOUR
            model["strain"] = 0.0 if is_over or is_old else min(bench["level"] + 1 - _RELIEF, _MOST_STRAIN)
        _lift(holder, at)


def _lift(holder: Row, at: float) -> None:
    if "bench" in holder and at >= holder["bench"]["since"]:
        del holder["bench"]
    if "alert" in holder and at >= holder["alert"]["since"]:
        del holder["alert"], holder["marked"]


def reset(event: Event, tables: Tables) -> None:
    """End the penalties of a provider, or of one of its models."""
    row = tables["providers"][event["provider"]]
    if row is None:
        return
    # An event's time may be up to an hour ahead of the clock that dates the reset.
    named, until = event.get("model"), event["at"] + HOUR
    models = [model for name, model in row["models"].items() if named is None or name in (named, "")]
    for holder in (row, *models):
        _lift(holder, until)
        holder["ok_at"] = max(holder["ok_at"], min(event["at"], row["last"]))
    for model in models:
        if model["last"] <= until:
            model["strain"] = 0.0
    if named is None:
        row["hits"] = {key: at for key, at in row["hits"].items() if at > until}
