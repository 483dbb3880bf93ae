"""The quick stage of the fold: chains, loops, outages and providers. `advise` and `rank` wait for it."""

from ekglog.core.events import OWN_KINDS
from ekglog.core.settings import Settings
from ekglog.parse import machines
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.fold.stage import Stage
from ekglog.state.store.table import Tables
from ekglog.state.trackers import activity, handover, incidents, loops, notices, outages, rejects, writers
from ekglog.state.trackers.chains import updates as chains
from ekglog.state.trackers.chains.identity import chain_key
from ekglog.state.trackers.chains.rows import CHAINS, STREAKS, SUCCEEDED, URGENT
from ekglog.state.trackers.providers import updates as providers
from ekglog.state.trackers.providers.queries import alert_of
from ekglog.state.trackers.providers.rows import PROVIDERS


def route(event: PreparedEvent, tables: Tables, settings: Settings) -> None:
    kind = event.kind
    if event.source == writers.HOOK and not event.is_relayed:
        writers.note_hook(event, tables)
    if kind in OWN_KINDS:
        _route_own(event, tables)
        return
    status, task = event.status, event.task
    period = activity.count(event, tables)
    if status == "cancelled":
        if task and event.is_denial and _strike(event, 0, tables, settings):
            activity.count_escalation(event, period)
        return
    if event.service:
        outages.observe(event, tables)
    streak = 0
    if kind == "llm":
        if event.provider and (not event.is_relayed or providers.is_shared(event)):
            if status == "error":
                _observe_failure(event, period, tables)
            else:
                providers.observe(event, tables)
    elif kind == "task" and task:
        loops.end_loop(task, tables)
        if event.session and not chains.is_outdated(event, tables):
            streak = chains.follow_streak(event, tables, settings)
    if not task:
        return
    if status == "error":
        if _strike(event, streak, tables, settings):
            activity.count_escalation(event, period)
    else:
        chains.close(event, tables)
        if event.checkout and not event.is_relayed:
            handover.note_success(event, tables)
    if kind == "tool" and not (event.is_relayed and machines.is_senders_trouble(event)) and loops.follow(event, tables):
        activity.count_escalation(event, period)
        notices.note_loop(event, tables, settings)


def _observe_failure(event: PreparedEvent, period: activity.Period, tables: Tables) -> None:
    needs_a_person = event.signature.category in providers.NEEDS_A_PERSON
    was_clear = needs_a_person and not alert_of(tables, event.provider)
    providers.observe(event, tables)
    if was_clear and alert_of(tables, event.provider):
        notices.note_refusal(event, tables)
    if until := providers.cooldown_set_by(event, tables):
        activity.note_cooldown(period, event.provider, until)


def _strike(event: PreparedEvent, streak: int, tables: Tables, settings: Settings) -> bool:
    """Strike the error's chain, and return whether it has just reached the threshold."""
    if chains.is_outdated(event, tables) or (event.is_relayed and machines.is_senders_trouble(event)):
        return False
    key = chain_key(event)
    strikes = max(chains.strike(event, key, tables, settings), streak)
    if strikes < settings.threshold:
        needs_a_person = event.kind == "llm" and event.signature.category in providers.NEEDS_A_PERSON
        if needs_a_person or (strikes == settings.threshold - 1 and incidents.is_known(tables, key)):
            chains.note_urgent(event, tables)
        return False
    if not event.is_replayed_undated and not event.is_relayed:
        incidents.raise_incident(event, tables)
    if event.checkout and not event.is_relayed:
        handover.note_stuck(event, key, tables)
    is_new = chains.note_escalation(event, key, tables) and strikes == settings.threshold
    if is_new:
        notices.note_chain(event, key, tables)
    return is_new


def _route_own(event: PreparedEvent, tables: Tables) -> None:
    kind, task = event.kind, event.task
    if kind == "reset" and event.tool:
        outages.reset(event, tables)
    if kind == "reset" and event.provider:
        providers.reset(event, tables)
    if not task:
        return
    if kind == "reset":
        loops.end_loop(task, tables)
        chains.reset(task, tables)
    elif kind == "prompt":
        # A call that the person asks for again is no loop.
        loops.end_loop(task, tables)
        chains.note_prompt(task, tables)
    elif kind == "shown" and event.written.get("value") not in ("brief", "similar", "checks", "on_error"):
        chains.note_shown(event, tables)


QUICK = Stage(
    name="quick",
    tables=(
        *(CHAINS, STREAKS, URGENT, SUCCEEDED, loops.RECENT_CALLS, handover.STUCK),
        *(PROVIDERS, outages.SERVICES, incidents.INCIDENTS, notices.NOTICES),
        *(activity.ACTIVITY, writers.HEARD, rejects.REJECTS),
    ),
    route=route,
)
