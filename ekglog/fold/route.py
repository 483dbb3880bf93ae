"""Hands each prepared event to the trackers that care about it."""

from __future__ import annotations

from ekglog.config import Settings
from ekglog.events import OWN_KINDS, Event
from ekglog.times import DAY
from ekglog.trackers import Tables, chains, fixes, handover, incidents, lessons, loops, providers, sessions

# Raise this with any change to what the trackers store, or to how errors are signed: stores are then rebuilt.
FOLD_VERSION = 1


def retention(settings: Settings) -> dict[str, float]:
    """Each table, and the seconds of event time after which no answer depends on a row of it."""
    longest_chain = 2 * max(settings.window("task"), settings.window("tool"))
    return {
        "chains": longest_chain,
        "streaks": longest_chain,
        "incidents": 2 * DAY,
        "providers": 365 * DAY,
        "sessions": 2 * sessions.SILENCE,
        "lessons": 2 * lessons.MEMORY,
        "stuck": longest_chain,
        "repairs": DAY,
        "recent": longest_chain,
    }


TABLES = tuple(retention(Settings()))


def route(event: Event, tables: Tables, settings: Settings) -> None:
    kind = event["kind"]
    if kind in OWN_KINDS:
        _route_own(event, tables)
        return
    status = event["status"]
    if kind == "llm" and event.get("provider"):
        providers.observe(event, tables)
    if not event["task"] or status == "cancelled":
        return
    _learn(event, tables)
    _count_strikes(event, tables, settings)
    if kind == "tool":
        loops.follow(event, tables)
    elif kind == "task":
        loops.end_loop(event["task"], tables)


def _learn(event: Event, tables: Tables) -> None:
    is_call, teaches = event["kind"] == "tool", event["status"] == "error" and lessons.can_teach(event)
    if event["kind"] == "llm" and not teaches:
        return
    session = sessions.session_number(event, tables)
    if is_call:
        fixes.follow(event, session, tables)
    if teaches:
        lesson = lessons.count_error(event, session, tables)
        if is_call:
            fixes.watch(event, lesson, tables)


def _count_strikes(event: Event, tables: Tables, settings: Settings) -> None:
    kind, status = event["kind"], event["status"]
    streak = chains.follow_streak(event, tables, settings) if kind == "task" and event.get("session") else 0
    if status != "error":
        chains.close(event, tables)
        if "checkout" in event:
            handover.note_success(event, tables)
        return
    strikes = max(chains.strike(event, tables, settings)["strikes"], streak)
    if strikes >= settings.threshold and not event.get("untimely"):
        incidents.raise_incident(event, tables)
        if "checkout" in event:
            handover.note_stuck(event, tables)


def _route_own(event: Event, tables: Tables) -> None:
    kind, task = event["kind"], event["task"]
    if kind == "reset" and "provider" in event:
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
    elif kind == "shown":
        chains.note_shown(event, tables)
    elif kind == "session_end":
        sessions.note_end(task, tables)
