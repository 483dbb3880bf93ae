"""Hands each prepared event to the trackers that care about it."""

from __future__ import annotations

import math

from ekglog.config import Settings
from ekglog.events import OWN_KINDS, Event
from ekglog.times import DAY
from ekglog.trackers import (
    Tables,
    activity,
    chains,
    experience,
    feedback,
    fixes,
    handover,
    incidents,
    lessons,
    loops,
    providers,
    sessions,
    tasks,
    templates,
)

# Raise this with any change to what the trackers store, or to how errors are signed: stores are then rebuilt.
FOLD_VERSION = 4


def retention(settings: Settings) -> dict[str, float]:
    """Each table, and the seconds of event time after which no answer depends on a row of it."""
    longest_chain = 2 * max(settings.window("task"), settings.window("tool"))
    return {
        "chains": longest_chain,
        "streaks": longest_chain,
        "incidents": 2 * DAY,
        "providers": 365 * DAY,
        "sessions": 2 * sessions.MEMORY,
        "steps": sessions.MEMORY,
        **dict.fromkeys(("activity", "feedback", "templates", "strategies"), math.inf),
        "lessons": 2 * lessons.MEMORY,
        "stuck": longest_chain,
        "tasks": 2 * tasks.MEMORY,
        "agents": 2 * experience.MEMORY,
        "episodes": experience.MEMORY,
        "trying": longest_chain,
        "repairs": DAY,
        "recent": longest_chain,
    }


TABLES = tuple(retention(Settings()))


def route(event: Event, tables: Tables, settings: Settings) -> None:
    kind = event["kind"]
    if kind in OWN_KINDS:
        _route_own(event, tables)
        return
    period = activity.count(event, tables)
    if kind == "llm" and event.get("provider"):
        providers.observe(event, tables)
    if "agent" in event:
        experience.count_for_agent(event, tables)
    if "summary" in event and event["task"]:
        tasks.describe(event, tables)
    if event["status"] == "cancelled":
        return
    opened = kind == "task" and experience.learn(event, tables, settings)
    if not event["task"]:
        return
    _learn(event, tables, opened=opened)
    if _count_strikes(event, tables, settings):
        period["escalations"] += 1
    if kind == "task":
        loops.end_loop(event["task"], tables)
    elif kind == "tool" and loops.follow(event, tables):
        period["escalations"] += 1


def _learn(event: Event, tables: Tables, *, opened: bool) -> None:
    kind, teaches = event["kind"], event["status"] == "error" and lessons.can_teach(event)
    if kind == "llm" and not teaches:
        return
    session = sessions.session_of(event, tables)
    if kind == "tool":
        sessions.add_step(event, session, tables)
        fixes.follow(event, session["number"], tables)
    if teaches:
        lesson = lessons.count_error(event, session["number"], tables)
        sessions.note_error(session, lesson, event["task"])
        if kind == "tool":
            fixes.watch(event, lesson, tables)
    if kind == "task":
        sessions.note_outcome(event, session)
        tasks.conclude(event, session, tables, opened=opened)
        if "templates" in session:
            templates.note_outcome(session, tables)


def _count_strikes(event: Event, tables: Tables, settings: Settings) -> bool:
    """True if a chain has just reached the threshold."""
    kind, status = event["kind"], event["status"]
    streak = chains.follow_streak(event, tables, settings) if kind == "task" and event.get("session") else 0
    if status != "error":
        chains.close(event, tables)
        if "checkout" in event:
            handover.note_success(event, tables)
        return False
    chain = chains.strike(event, tables, settings)
    strikes = max(chain["strikes"], streak)
    if strikes < settings.threshold:
        return False
    if not event.get("untimely"):
        incidents.raise_incident(event, tables)
    if "checkout" in event:
        handover.note_stuck(event, tables)
    is_new = strikes == settings.threshold and "escalated" not in chain
    chain["escalated"] = True
    return bool(is_new)


def _route_own(event: Event, tables: Tables) -> None:
    kind, task = event["kind"], event["task"]
    if kind == "reset" and "provider" in event:
        providers.reset(event, tables)
    elif kind == "feedback":
        feedback.note(event, tables)
    elif kind == "template_use":
        templates.note_use(event, sessions.session_of(event, tables) if task else None, tables)
    if not task:
        return
    if kind == "reset":
        loops.end_loop(task, tables)
        chains.reset(task, tables)
    elif kind == "prompt":
        if "summary" in event:
            tasks.describe(event, tables)
        # A call that the person asks for again is no loop.
        loops.end_loop(task, tables)
        chains.note_prompt(task, tables)
    elif kind == "shown" and event.get("value") == "similar":
        sessions.note_shown(sessions.session_of(event, tables), event.get("item", ""))
    elif kind == "shown":
        chains.note_shown(event, tables)
    elif kind == "session_end":
        sessions.note_end(task, tables)
