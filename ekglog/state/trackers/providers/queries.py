"""Answers questions about providers."""

import math
from collections.abc import Collection
from operator import attrgetter
from typing import NamedTuple

from ekglog.core.kinds import Category
from ekglog.core.times import DAY
from ekglog.state.store.table import Tables
from ekglog.state.trackers.providers.rows import HALF_LIFE, PROVIDERS, Cooldown, Model, Provider, Refusal


class Health(NamedTuple):
    # The counts of the model, or of all the provider's models together. None if the model has had no calls.
    counts: Model | None
    cooldown: Cooldown | None
    # When one of the errors that were asked about last came, or minus infinity.
    hit_at: float


def is_known(tables: Tables, provider: str) -> bool:
    return tables[PROVIDERS][provider] is not None


def callers_of(tables: Tables, provider: str) -> list[str]:
    row = tables[PROVIDERS][provider]
    return row.callers if row else []


def recent_providers(tables: Tables, limit: int) -> list[str]:
    """Return the names of the providers that were used within 30 days of the latest one."""
    rows = tables[PROVIDERS].newest(limit)
    return sorted(name for name, row in rows if row.last > rows[0][1].last - 30 * DAY)


def health_of(tables: Tables, provider: str, model: str | None, error_ids: Collection[str] = ()) -> Health | None:
    """Return the health of a model, or with None of the whole provider. An unknown provider has none."""
    row = tables[PROVIDERS][provider]
    if row is None:
        return None
    models = row.models
    own = None if model is None else models.get(model) or models.get(f"{provider}/{model}")
    counted = list(models.values()) if model is None else [own] if own else [models[""]] if "" in models else []
    hit_at = max([row.hits.get(key, -math.inf) for key in error_ids], default=-math.inf)
    return Health(_pooled(counted) if counted else None, _longest_cooldown(row, model, own), hit_at)


def _pooled(models: list[Model]) -> Model:
    pool = Model(max([model.last for model in models]))
    for model in models:
        kept = math.exp2((model.last - pool.last) / HALF_LIFE)
        pool.good += kept * model.good
        pool.bad += kept * model.bad
        pool.excused += kept * model.excused
        pool.timed += kept * model.timed
        pool.time_ms += kept * model.time_ms
    return pool


def _longest_cooldown(row: Provider, model: str | None, own: Model | None) -> Cooldown | None:
    """Count a provider as a whole as out only while every model that was lately in use is out."""
    models = row.models
    cooldowns = [row.cooldown, models[""].cooldown if "" in models else None]
    if own:
        cooldowns.append(own.cooldown)
    elif model is None:
        in_use = [record.cooldown for record in models.values() if record.last > row.last - DAY]
        if in_use and all(in_use):
            cooldowns.append(min(filter(None, in_use), key=attrgetter("until")))
    return max(filter(None, cooldowns), key=attrgetter("until"), default=None)


def alert_of(tables: Tables, provider: str) -> Refusal | None:
    row = tables[PROVIDERS][provider]
    return row.refusal if row else None


def alerts(tables: Tables, limit: int) -> dict[str, Refusal]:
    """Return the alerts by provider, the most recently used first."""
    rows = tables[PROVIDERS].newest(limit, shortlisted=True)
    return {name: alert for name, row in rows if (alert := row.refusal)}


def has_refused_since(tables: Tables, provider: str, model: str, at: float) -> bool:
    """Tell whether the provider has an alert or no success since `at`, or the model is still out of quota."""
    row = tables[PROVIDERS][provider]
    if row is None:
        return False
    cooldown = row.models[model].cooldown if model in row.models else None
    return row.refusal is not None or row.ok_at < at or (cooldown is not None and cooldown.category == Category.QUOTA)


def working_sibling(tables: Tables, provider: str, model: str) -> str | None:
    """Return `provider/model` for another model that has worked within a day, if this one alone is out of quota."""
    row = tables[PROVIDERS][provider]
    if row is None or row.refusal or row.cooldown or not model:
        return None
    working = {
        name: ok_at
        for name, other in row.models.items()
        if name not in ("", model)
        and not other.cooldown
        and (ok_at := max(other.ok_at, other.relayed_ok_at)) > row.last - DAY
    }
    return f"{provider}/{max(working, key=working.__getitem__)}" if working else None
