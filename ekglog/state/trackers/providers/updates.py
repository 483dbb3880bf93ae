"""Counts each model call, and starts and ends cooldowns."""

import math
from copy import copy

from ekglog.core.kinds import Category
from ekglog.core.times import HOUR, MINUTE
from ekglog.parse.machines import is_local_provider, is_senders_trouble, names_loopback
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures import Signature
from ekglog.parse.signatures.quotas import quota_scope
from ekglog.state.store.table import Tables
from ekglog.state.trackers.providers.rows import HALF_LIFE, PROVIDERS, Coolable, Cooldown, Model, Provider

CALLERS_FAULTS = (Category.CONTEXT_OVERFLOW, Category.BAD_REQUEST, Category.CONTENT_FILTER)
NEEDS_A_PERSON = (Category.AUTH, Category.QUOTA)
_WHOLE_PROVIDER = (*NEEDS_A_PERSON, "network")
_LASTING = (*NEEDS_A_PERSON, "model_not_found")
# These depend on the machine's own key or connection, so other hosts' events neither start nor end such a cooldown.
_THIS_MACHINES = (*_LASTING, "network")

# Cooldowns, in seconds. Each level of backoff multiplies the first cooldown by `_GROWTH`.
_BRIEF, _USUAL, _LONG, _LONGEST = 5, 30, 15 * MINUTE, HOUR
_GROWTH = 3
_TOP_LEVEL = 6
# A retry costs one call, and a cooldown costs more the more calls it diverts: so it is sized in calls, within bounds.
_CALLS_DIVERTED, _FEWEST_SECONDS, _MOST_SECONDS = 5, 15, 2 * MINUTE
# With this many recent successes, a lone failure is more likely a blip than the start of an outage.
_PROVEN = 30
# The highest level that a new cooldown starts at, and how far each success lowers that.
_HIGHEST_START, _RELIEF = 3.0, 0.5
# A success after this many failures in a row ends an outage, and leaves the next cooldown to start afresh.
_OUTAGE_FAILURES = 3

_MOST_MODELS = 32
# This is more than there are coding clients, so a full list always names some other agent.
_MOST_CALLERS = 32
_MOST_SIGNATURES = 8


def is_shared(event: PreparedEvent) -> bool:
    """Tell whether another host's model call says anything of how the provider would serve this one."""
    if is_local_provider(event.provider):
        return False
    is_own = event.signature.category in _THIS_MACHINES or is_senders_trouble(event)
    return not (event.status == "error" and (is_own or names_loopback(event.log[:2000])))


def observe(event: PreparedEvent, tables: Tables) -> None:
    status, at = event.status, event.at
    if status == "cancelled" or (status == "error" and event.signature.category in CALLERS_FAULTS):
        return
    row = tables[PROVIDERS][event.provider] = tables[PROVIDERS][event.provider] or Provider(at)
    if event.agent not in row.callers and len(row.callers) < _MOST_CALLERS:
        row.callers.append(event.agent)
    models = row.models
    model = models.get(event.model) or _new_model(row, event.model, at)
    age = at - model.last
    weight = _fade(model, at, age) if age else 1.0
    if at > row.last:
        row.last = at
    if status == "error":
        model.bad += weight
        _fail(row, model, event)
        return
    model.good += weight
    if event.duration_ms is not None:
        model.timed += weight
        model.time_ms += weight * event.duration_ms
    if event.is_relayed:
        _recover_elsewhere(row, model, at)
        return
    if at > model.ok_at:
        model.ok_at = at
        if at > row.ok_at:
            row.ok_at = at
    if model.cooldown or row.cooldown or row.refusal or ("" in models and models[""].cooldown):
        _recover(row, model, at)
    elif age >= 0:
        model.gap += 0.1 * ((age if age < MINUTE else MINUTE) - model.gap)
        if model.backoff_level:
            model.backoff_level = max(model.backoff_level - _RELIEF, 0.0)


def _new_model(row: Provider, name: str, at: float) -> Model:
    models = row.models
    if len(models) >= _MOST_MODELS:
        del models[min(models, key=lambda known: (models[known].last, known))]
    models[name] = Model(at, gap=_USUAL / _CALLS_DIVERTED)
    return models[name]


def _fade(model: Model, at: float, age: float) -> float:
    """Bring the counts forward to `at`, and return the weight of an event of that time."""
    if age < 0:
        return math.exp2(age / HALF_LIFE)
    kept = math.exp2(-age / HALF_LIFE)
    model.last = at
    model.good *= kept
    model.bad *= kept
    model.excused *= kept
    model.timed *= kept
    model.time_ms *= kept
    if age > HOUR + _LONGEST:
        model.backoff_level = 0.0
    return 1.0


def _fail(row: Provider, model: Model, event: PreparedEvent) -> None:
    at, signature = event.at, event.signature
    hits = row.hits
    for key in (signature.id, event.text_id or signature.id):
        hits[key] = max(at, hits.get(key, 0))
    while len(hits) > _MOST_SIGNATURES:
        del hits[min(hits, key=hits.__getitem__)]
    scope = _quota_scope(row, event) if signature.category == Category.QUOTA and event.model else "account"
    is_provider_wide = signature.category in _WHOLE_PROVIDER and scope != "model"
    holder: Coolable = row if is_provider_wide else model
    if at < math.floor(holder.ok_at) or event.is_replayed_undated:
        return
    if signature.category not in _THIS_MACHINES and at < math.floor(holder.relayed_ok_at):
        return
    if event.is_relayed and _is_this_machines(holder) and holder.cooldown and at < holder.cooldown.until:
        return
    # Writers differ in the precision of their times, and a stand-in time can be well after the event.
    since = at - HOUR if event.is_undated else math.floor(at)
    if is_provider_wide and signature.category in NEEDS_A_PERSON and (not row.refusal or at >= row.refusal["at"]):
        row.refusal = {"at": at, "since": since, "category": signature.category, "text": signature.text}
    _cool(holder, model, event, since)
    if is_provider_wide and scope != "account" and row.cooldown:
        # It may prove to be this model's alone: a sibling's success then ends only the provider's cooldown.
        model.cooldown = copy(row.cooldown)


def _quota_scope(row: Provider, event: PreparedEvent) -> str | None:
    """Go by the error's words, and where they leave it open, by whether another model works."""
    scope = quota_scope(event.log, event.model)
    others = [other for name, other in row.models.items() if name not in ("", event.model)]
    # Once a second model has run out, the earlier successes of a third show nothing.
    spent = [out.at for other in others if (out := other.cooldown) and out.category == Category.QUOTA]
    since = event.at if scope else max([event.at - _LONG, *spent])
    return "model" if scope != "account" and any(other.ok_at > since for other in others) else scope


def _cool(holder: Coolable, model: Model, event: PreparedEvent, since: float) -> None:
    at, signature, batch = event.at, event.signature, event.batch
    first = _first_cooldown(model, signature)
    cooldown = holder.cooldown
    if cooldown is None or at > cooldown.until + HOUR:
        level = model.backoff_level
        cooldown = holder.cooldown = Cooldown(
            began=at, at=at, until=at, since=since, backoff_level=level, batch=batch, category=signature.category
        )
        if level <= _RELIEF and _is_brief(model, signature):
            first = _BRIEF
    elif at < cooldown.at - HOUR:
        return
    elif batch is not None and batch == cooldown.batch:
        pass
    elif at >= cooldown.until:
        cooldown.backoff_level = min(cooldown.backoff_level + 1, _TOP_LEVEL)
        # Finding an outage still on says little about how a provider that has worked does between outages.
        model.excused += model.good / (model.good + 5) if at == model.last else 0
    elif cooldown.until - at < 4 * first + _GROWTH * (at - cooldown.began):
        # Calls made during the cooldown are weak evidence: a hundred that fail at once show no long outage.
        cooldown.backoff_level = min(cooldown.backoff_level + 0.25, _TOP_LEVEL)
    cooldown.failures += 1
    cooldown.batch = batch
    seconds = min(first * _GROWTH**cooldown.backoff_level, _LONGEST)
    wait = signature.retry_after_sec or 0
    if (until := at + max(seconds, wait)) > cooldown.until:
        cooldown.until, cooldown.stated = until, wait >= seconds
    if at >= cooldown.at:
        cooldown.at, cooldown.since, cooldown.category = at, since, signature.category


def _first_cooldown(model: Model, signature: Signature) -> float:
    if signature.category in _LASTING:
        return _LONG
    if signature.category == Category.RATE_LIMIT:
        return _USUAL
    return min(max(_CALLS_DIVERTED * model.gap, _FEWEST_SECONDS), _MOST_SECONDS)


def _is_brief(model: Model, signature: Signature) -> bool:
    """Tell whether a first failure needs next to no cooldown of our own: it states its wait, or looks like a blip."""
    if signature.category in _LASTING:
        return False
    return bool(signature.retry_after_sec) or (signature.category != Category.RATE_LIMIT and model.good >= _PROVEN)


def _recover(row: Provider, model: Model, at: float) -> None:
    for holder in (row.models.get("", model), row, model):
        cooldown = holder.cooldown
        if cooldown and at >= cooldown.since:
            is_over = cooldown.failures >= _OUTAGE_FAILURES or cooldown.category in _LASTING
            is_old = at > cooldown.until + HOUR
            model.backoff_level = (
                0.0 if is_over or is_old else min(cooldown.backoff_level + 1 - _RELIEF, _HIGHEST_START)
            )
        _lift(holder, at)
    _end_refusal(row, at)


def _recover_elsewhere(row: Provider, model: Model, at: float) -> None:
    """Take in another host's success, which ends an outage but says nothing of this machine's key or connection."""
    model.relayed_ok_at = max(at, model.relayed_ok_at)
    for holder in (row.models.get("", model), model):
        if not _is_this_machines(holder):
            _lift(holder, at)
    if not model.cooldown:
        model.backoff_level = max(model.backoff_level - _RELIEF, 0.0)


def _is_this_machines(holder: Coolable) -> bool:
    return holder.cooldown is not None and holder.cooldown.category in _THIS_MACHINES


def _lift(holder: Coolable, at: float) -> None:
    if holder.cooldown and at >= holder.cooldown.since:
        holder.cooldown = None


def _end_refusal(row: Provider, at: float) -> None:
    if row.refusal and at >= row.refusal["since"]:
        row.refusal = None


def cooldown_set_by(event: PreparedEvent, tables: Tables) -> float | None:
    """Return the end of the cooldown that this failure has just started or kept up, if it has."""
    row = tables[PROVIDERS][event.provider]
    holders = (row, row.models.get(event.model)) if row else ()
    cooldowns = (holder.cooldown for holder in holders if holder)
    return max((each.until for each in cooldowns if each and each.at == event.at), default=None)


def reset(event: PreparedEvent, tables: Tables) -> None:
    """End the penalties of a provider, or of one of its models."""
    row = tables[PROVIDERS][event.provider]
    if row is None or (event.is_relayed and is_local_provider(event.provider)):
        return
    # An event's time may be up to an hour ahead of the clock that dates the reset.
    named, until = event.model or None, event.at + HOUR
    models = [model for name, model in row.models.items() if named is None or name in (named, "")]
    if event.is_relayed:
        for model in models:
            # It may arrive long after it was made, and must leave a later outage alone.
            if not _is_this_machines(model):
                _lift(model, event.at)
            model.relayed_ok_at = max(event.at, model.relayed_ok_at)
        return
    for holder in (row, *models):
        _lift(holder, until)
        holder.ok_at = max(holder.ok_at, min(event.at, row.last))
    _end_refusal(row, until)
    for model in models:
        if model.last <= until:
            model.backoff_level = 0.0
    if named is None:
        row.hits = {key: at for key, at in row.hits.items() if at > until}
