"""Hands each prepared event to the trackers that care about it."""

from typing import Any

from ekglog.advice.lessons import rows as lesson_rows
from ekglog.advice.lessons import tracker as lessons
from ekglog.advice.lessons.learn import learn_from
from ekglog.core.events import OWN_KINDS
from ekglog.core.settings import Settings
from ekglog.parse import machines
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables
from ekglog.state.trackers import (
    activity,
    chains,
    experience,
    feedback,
    handover,
    incidents,
    loops,
    notices,
    outages,
    providers,
    rejects,
    sessions,
    tasks,
    templates,
    writers,
)

# Raise this with any change to what the trackers store, or to how errors are signed: stores are then rebuilt.
FOLD_VERSION = 24


TABLES: tuple[TableName[Any], ...] = (
    *(chains.CHAINS, chains.STREAKS, chains.URGENT, chains.SUCCEEDED),
    *(loops.RECENT_CALLS, handover.STUCK, incidents.INCIDENTS, providers.PROVIDERS),
    *(*lesson_rows.TABLES, feedback.FEEDBACK, rejects.REJECTS),
    *(sessions.SESSIONS, sessions.SESSION_COUNT, sessions.CALL_PAGES, activity.ACTIVITY, tasks.TASKS),
    *(experience.STRATEGIES, experience.AGENTS, experience.EPISODES, experience.TRYING, templates.TEMPLATES),
    *(writers.HEARD, writers.CALLERS),
    *(notices.NOTICES, outages.SERVICES),
)


def route(event: PreparedEvent, tables: Tables, settings: Settings) -> None:
    kind = event.kind
    if event.source == writers.HOOK and not event.is_relayed:
        writers.note_hook(event, tables)
    if kind in OWN_KINDS:
        _route_own(event, tables)
        return
    status, task = event.status, event.task
    period = activity.count(event, tables)
    if event.agent:
        experience.count_for_agent(event, tables)
    if task and "summary" in event.written:
        tasks.describe(event, tables)
    if status == "cancelled":
        if task and event.is_denial and _strike(event, 0, tables, settings):
            activity.count_escalation(event, period)
        return
    if event.service:
        outages.observe(event, tables)
    streak = 0
    if kind == "llm":
        if event.provider and (not event.is_relayed or providers.is_shared(event)):
            writers.note_caller(event, tables)
            if status == "error":
                _observe_failure(event, period, tables)
            else:
                providers.observe(event, tables)
        if task and status == "error":
            _learn(event, sessions.session_of(event, tables), tables)
    elif kind == "task":
        streak = _route_outcome(event, tables, settings)
    elif task:
        session = sessions.session_of(event, tables)
        sessions.add_step(event, session, tables)
        _learn(event, session, tables)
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


def _observe_failure(event: PreparedEvent, period: activity.PeriodRow, tables: Tables) -> None:
    needs_a_person = event.signature.category in providers.NEEDS_A_PERSON
    was_clear = needs_a_person and not providers.alert_of(tables, event.provider)
    providers.observe(event, tables)
    if was_clear and providers.alert_of(tables, event.provider):
        notices.note_refusal(event, tables)
    if until := providers.cooldown_set_by(event, tables):
        activity.note_cooldown(period, event.provider, until)


def _route_outcome(event: PreparedEvent, tables: Tables, settings: Settings) -> int:
    """Take in a `task` event, and return how many of its session have now failed alike in a row."""
    opened = experience.learn(event, tables, settings)
    if not event.task:
        return 0
    session = sessions.session_of(event, tables)
    if event.status == "error":
        _learn(event, session, tables)
    sessions.note_outcome(event, session)
    tasks.conclude(event, session, tables, opened=opened)
    templates.note_outcome(session, tables)
    loops.end_loop(event.task, tables)
    return (
        chains.follow_streak(event, tables, settings) if event.session and not chains.is_outdated(event, tables) else 0
    )


def _learn(event: PreparedEvent, session: sessions.SessionRow, tables: Tables) -> None:
    if found := learn_from(event, tables):
        event.lesson_ids = found
        sessions.note_error(session, found[0], event.task)


def _strike(event: PreparedEvent, streak: int, tables: Tables, settings: Settings) -> bool:
    """Strike the error's chain, and return whether it has just reached the threshold."""
    if chains.is_outdated(event, tables) or (event.is_relayed and machines.is_senders_trouble(event)):
        return False
    key = chains.chain_key(event)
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
        notices.note_chain(event, tables)
    return is_new


def _note_brief(event: PreparedEvent, tables: Tables) -> None:
    listed = event.written.get("args", {}).get("lessons")
    told = [key for key in listed if isinstance(key, str)] if isinstance(listed, list) else []
    lessons.note_told(event, told, tables)
    session = sessions.session_of(event, tables)
    for key in told if event.task == (event.session or event.task) else ():
        sessions.note_shown(session, key)


def _route_own(event: PreparedEvent, tables: Tables) -> None:
    kind, task = event.kind, event.task
    if kind == "reset" and event.tool:
        outages.reset(event, tables)
    if kind == "reset" and event.provider:
        providers.reset(event, tables)
    elif kind == "feedback" and not lessons.is_on_own_lesson(event, tables):
        feedback.note(event, tables)
        lessons.note_feedback(event, tables)
    elif kind == "template_use":
        templates.note_use(event, sessions.session_of(event, tables) if task else None, tables)
    if not task:
        return
    if kind == "reset":
        loops.end_loop(task, tables)
        chains.reset(task, tables)
    elif kind == "prompt":
        if "summary" in event.written:
            tasks.describe(event, tables)
        # A call that the person asks for again is no loop.
        loops.end_loop(task, tables)
        chains.note_prompt(task, tables)
        sessions.note_prompt(task, tables)
    elif kind == "shown" and event.written.get("value") == "brief":
        _note_brief(event, tables)
    elif kind == "shown" and event.written.get("value") == "similar":
        sessions.note_shown(sessions.session_of(event, tables), event.written.get("item", ""))
    elif kind == "shown":
        chains.note_shown(event, tables)
    elif kind == "session_end":
        sessions.note_end(task, tables)
