"""Orders providers and models by how likely the next call is to succeed."""

from collections.abc import Collection, Sequence

from ekglog.advice.policy.answers import Rank
from ekglog.core.text import safe_name
from ekglog.core.times import HOUR, format_span, format_time
from ekglog.state.store.database import Store
from ekglog.state.trackers.providers.queries import health_of, is_known, recent_providers
from ekglog.state.trackers.providers.rows import HALF_LIFE, Cooldown, Model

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
CAUSES = {
    "auth": "rejected credentials",
    "model_not_found": "an unknown model",
    "network": "a network error",
    "overloaded": "an overload",
    "quota": "an exhausted quota",
    "rate_limit": "a rate limit",
    "server_error": "a server error",
    "timeout": "a timeout",
}


def rank_providers(store: Store, candidates: Sequence[str], error_ids: Collection[str], at: float) -> list[Rank]:
    """Rank the candidates, or with none the providers that the log knows, best first."""
    if not candidates and "providers" not in store.memo:
        store.memo["providers"] = recent_providers(store.tables, _MOST_LISTED)
    names = dict.fromkeys(candidates or store.memo["providers"])
    ranked = [_rank(store, name, error_ids, at) for name in names]
    # Ties keep the caller's order, which is the caller's preference.
    return [rank for _, rank in sorted(ranked, key=lambda each: (each[0], -each[1].score))]


def split_candidate(store: Store, candidate: str) -> tuple[str, str | None]:
    """Return the provider and the model. A provider's own name may hold a slash."""
    name = safe_name(candidate)
    provider, slash, model = name.partition("/")
    return (provider, model) if slash and not is_known(store.tables, name) else (name, None)


def _rank(store: Store, name: str, error_ids: Collection[str], at: float) -> tuple[float, Rank]:
    """Return the end of the candidate's cooldown or 0, and its rank."""
    health = health_of(store.tables, *split_candidate(store, name), error_ids)
    if health is None:
        return 0, Rank(name=name, score=_UNKNOWN, state="unknown", reason="no calls on record")
    score, reason = _score(health.counts, at) if health.counts else (_UNKNOWN, "no calls on record for this model")
    if (since := at - health.hit_at) < HOUR:
        score *= 1 - _SAME_ERROR_PENALTY * (1 - max(since, 0) / HOUR)
        reason += "; lately hit by this error"
    if (cooldown := health.cooldown) and (left := cooldown.until - at) > 0:
        waiting = "waiting as the provider asked" if cooldown.stated else "cooling"
        reason = f"{waiting} after {_cause(cooldown)}; {reason}"
        # Below zero, so that scores fall in the order of the list: the longer the wait, the lower.
        score, until = round(-left / (left + HOUR), 9), cooldown.until
        return until, Rank(name=name, score=score, state="cooling", retry_at=format_time(until), reason=reason)
    return 0, Rank(
        name=name, score=round(max(score, 0.0), 9), state="ok" if health.counts else "unknown", reason=reason
    )


def _score(counts: Model, at: float) -> tuple[float, str]:
    last, good, bad, excused, timed = counts.last, counts.good, counts.bad, counts.excused, counts.timed
    rate = (good + PRIOR_RATE * _PRIOR_CALLS) / (good + bad - excused + _PRIOR_CALLS)
    latency = counts.time_ms / timed if timed else _TYPICAL_LATENCY_MS
    score = rate - _LATENCY_WEIGHT * latency / (latency + _TYPICAL_LATENCY_MS)
    # Old news counts for ever less but never for nothing, so it still orders providers that are all stale.
    score = _UNKNOWN + (score - _UNKNOWN) / (1 + max(at - last, 0) / HALF_LIFE)
    reason = _record(good, bad, f"up to {format_time(int(last))}" if at - last > HOUR else "lately")
    if timed:
        reason += f", taking {format_span(latency / 1000)} on average"
    if excused >= 0.5:
        reason += "; repeat failures in an outage count for less"
    return score, reason


def _record(good: float, bad: float, when: str) -> str:
    calls = round(good + bad)
    percent = round(100 * good / (good + bad))
    if calls == 1 and percent in (0, 100):
        return f"1 call {when}, which {'succeeded' if percent else 'failed'}"
    share = "over 99" if percent == 100 and bad >= 0.5 else "under 1" if percent == 0 and good >= 0.5 else percent
    return f"{share}% of about {max(calls, 2)} calls {when} succeeded"


def _cause(cooldown: Cooldown) -> str:
    cause = CAUSES.get(cooldown.category, "an error")
    if cooldown.failures > 1:
        return f"{cooldown.failures} failures in a row, most recently {cause}"
    return f"{cause}, a few calls after another failure" if cooldown.backoff_level else cause
