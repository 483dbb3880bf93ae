"""Orders providers and models by how likely the next call is to succeed."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from operator import itemgetter

from ekglog.advice.answers import Rank
from ekglog.base.text import safe_name
from ekglog.base.times import DAY, HOUR, format_span, format_time
from ekglog.store.database import Store
from ekglog.store.table import Row
from ekglog.trackers.providers import HALF_LIFE

# Hopeful, so that an untried provider is preferred to a mediocre one until it has a record of its own.
PRIOR_RATE = 0.97
_PRIOR_CALLS = 5.0
# The most that latency can take from a score: it only breaks near-ties.
_LATENCY_WEIGHT = 0.01
_TYPICAL_LATENCY_MS = 2000
# Below every provider that has only ever succeeded, however slowly.
_UNKNOWN = PRIOR_RATE - _LATENCY_WEIGHT
_SAME_ERROR_PENALTY = 0.3
_MOST_LISTED = 50
_CAUSES = {
    "auth": "rejected credentials",
    "model_not_found": "an unknown model",
    "network": "a network error",
    "overloaded": "an overload",
    "quota": "an exhausted quota",
    "rate_limit": "a rate limit",
    "server_error": "a server error",
    "timeout": "a timeout",
}
_counts = itemgetter("last", "good", "bad", "excused", "timed", "time_ms")


def rank_providers(store: Store, candidates: Sequence[str], error_ids: Collection[str], at: float) -> list[Rank]:
    """Best first. With no candidates, the providers that the log knows."""
    names = dict.fromkeys(candidates) if candidates else known_providers(store)
    ranked = sorted((_rank(store, name, error_ids, at) for name in names), key=_order)
    return [rank for _, rank in ranked]


def _order(ranked: tuple[float, Rank]) -> tuple[float, float]:
    # Ties keep the caller's order, which is the caller's preference.
    return ranked[0], -ranked[1].score


def known_providers(store: Store) -> list[str]:
    if "providers" not in store.memo:
        rows = store["providers"].newest(_MOST_LISTED)
        store.memo["providers"] = sorted(name for name, row in rows if row["last"] > rows[0][1]["last"] - 30 * DAY)
    names: list[str] = store.memo["providers"]
    return names


def split_candidate(store: Store, candidate: str) -> tuple[str, str | None]:
    """The provider and the model. A provider's own name may hold a slash."""
    name = safe_name(candidate)
    provider, slash, model = name.partition("/")
    return (provider, model) if slash and not store["providers"][name] else (name, None)


def _rank(store: Store, name: str, error_ids: Collection[str], at: float) -> tuple[float, Rank]:
    """The rank, and the end of its cooldown or 0."""
    provider, model = split_candidate(store, name)
    row = store["providers"][provider]
    if row is None:
        return 0, Rank(name=name, score=_UNKNOWN, state="unknown", reason="no calls on record")
    own = None if model is None else row["models"].get(model) or row["models"].get(safe_name(name))
    if model is None:
        score, reason = _score(list(row["models"].values()), at)
    elif own:
        score, reason = _score([own], at)
    else:
        score, reason = _score([row["models"][""]] if "" in row["models"] else [], at)
    if error_ids and (since := at - max([row["hits"].get(key, -math.inf) for key in error_ids])) < HOUR:
        score *= 1 - _SAME_ERROR_PENALTY * (1 - max(since, 0) / HOUR)
        reason += "; lately hit by this error"
    bench = _longest_bench(row, model, own)
    if bench and bench["until"] > at:
        reason = f"{'waiting as the provider asked' if bench['stated'] else 'cooling'} after {_cause(bench)}; {reason}"
        # Below zero, so that scores fall in the order of the list: the longer the wait, the lower.
        score = -(left := bench["until"] - at) / (left + HOUR)
        return bench["until"], Rank(
            name=name, score=round(score, 9), state="cooling", retry_at=format_time(bench["until"]), reason=reason
        )
    state = "ok" if model is None or own or "" in row["models"] else "unknown"
    return 0, Rank(name=name, score=round(max(score, 0.0), 9), state=state, reason=reason)


def _score(models: list[Row], at: float) -> tuple[float, str]:
    if not models:
        return _UNKNOWN, "no calls on record for this model"
    last, good, bad, excused, timed, time_ms = _counts(models[0]) if len(models) == 1 else _pooled(models)
    rate = (good + PRIOR_RATE * _PRIOR_CALLS) / (good + bad - excused + _PRIOR_CALLS)
    latency = time_ms / timed if timed else _TYPICAL_LATENCY_MS
    score = rate - _LATENCY_WEIGHT * latency / (latency + _TYPICAL_LATENCY_MS)
    # Old news counts for ever less but never for nothing, so it still orders providers that are all stale.
    score = _UNKNOWN + (score - _UNKNOWN) / (1 + max(at - last, 0) / HALF_LIFE)
    reason = _record(good, bad, f"up to {format_time(int(last))}" if at - last > HOUR else "lately")
    if timed:
        reason += f", taking {format_span(latency / 1000)} on average"
    if excused >= 0.5:
        reason += "; repeat failures in an outage count for less"
    return score, reason


def _pooled(models: list[Row]) -> tuple[float, ...]:
    last = max([model["last"] for model in models])
    good = bad = excused = timed = time_ms = 0.0
    for model in models:
        kept = math.exp2((model["last"] - last) / HALF_LIFE)
        good += kept * model["good"]
        bad += kept * model["bad"]
        excused += kept * model["excused"]
        timed += kept * model["timed"]
        time_ms += kept * model["time_ms"]
    return last, good, bad, excused, timed, time_ms


def _record(good: float, bad: float, when: str) -> str:
    calls = round(good + bad)
    percent = round(100 * good / (good + bad))
    if calls == 1 and percent in (0, 100):
        return f"1 call {when}, which {'succeeded' if percent else 'failed'}"
    share = "over 99" if percent == 100 and bad >= 0.5 else "under 1" if percent == 0 and good >= 0.5 else percent
    return f"{share}% of about {max(calls, 2)} calls {when} succeeded"


def _cause(bench: Row) -> str:
    cause = _CAUSES.get(bench["category"], "an error")
    if bench["failures"] > 1:
        return f"{bench['failures']} failures in a row, most recently {cause}"
    return f"{cause}, a few calls after another failure" if bench["level"] else cause


def _longest_bench(row: Row, model: str | None, own: Row | None) -> Row | None:
    """A provider as a whole is out only while every model that was lately in use is out."""
    models = row["models"]
    benches = [row.get("bench"), models[""].get("bench") if "" in models else None]
    if own:
        benches.append(own.get("bench"))
    elif model is None:
        in_use = [record.get("bench") for record in models.values() if record["last"] > row["last"] - DAY]
        if in_use and all(in_use):
            benches.append(min(in_use, key=_until))
    return max(filter(None, benches), key=_until, default=None)


def _until(bench: Row) -> float:
    return float(bench["until"])
