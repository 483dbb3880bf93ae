"""The slow stage of the fold: lessons, checks, and the sessions, tasks and strategies that insights are made of."""

from ekglog.advice.checks import rows as check_rows
from ekglog.advice.checks import tracker as checks
from ekglog.advice.lessons import hearing, rows
from ekglog.advice.lessons.learn import learn_from
from ekglog.advice.policy import chain_lessons
from ekglog.core.events import OWN_KINDS
from ekglog.core.settings import Settings
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.fold.stage import Stage
from ekglog.state.store import search
from ekglog.state.store.table import Tables
from ekglog.state.trackers import experience, feedback, sessions, tasks, templates


def route(event: PreparedEvent, tables: Tables, settings: Settings) -> None:
    kind, task = event.kind, event.task
    if kind in OWN_KINDS:
        _route_own(event, tables)
        return
    if event.agent:
        experience.count_for_agent(event, tables)
    if task and "summary" in event.written:
        tasks.describe(event, tables)
    if event.status == "cancelled":
        if task and event.is_denial:
            chain_lessons.note(event, [], tables)
    elif kind == "llm":
        if task and event.status == "error":
            _learn(event, sessions.session_of(event, tables), tables)
    elif kind == "task":
        _route_outcome(event, tables, settings)
    elif task:
        session = sessions.session_of(event, tables)
        sessions.add_step(event, session, tables)
        _learn(event, session, tables)
        checks.note_call(event, tables)


def _route_outcome(event: PreparedEvent, tables: Tables, settings: Settings) -> None:
    opened = experience.learn(event, tables, settings)
    if not event.task:
        return
    session = sessions.session_of(event, tables)
    if event.status == "error":
        _learn(event, session, tables)
    sessions.note_outcome(event, session)
    tasks.conclude(event, session, tables, opened=opened)
    templates.note_outcome(session, tables)


def _learn(event: PreparedEvent, session: sessions.SessionRow, tables: Tables) -> None:
    if found := learn_from(event, tables):
        sessions.note_error(session, found[0], event.task)
    if event.status == "error":
        chain_lessons.note(event, found, tables)


def _note_brief(event: PreparedEvent, tables: Tables) -> None:
    listed = event.written.get("args", {}).get("lessons")
    told = [key for key in listed if isinstance(key, str)] if isinstance(listed, list) else []
    hearing.note_told(event, told, tables)
    session = sessions.session_of(event, tables)
    for key in told if event.task == (event.session or event.task) else ():
        sessions.note_shown(session, key)


def _route_own(event: PreparedEvent, tables: Tables) -> None:
    kind, task = event.kind, event.task
    if kind == "feedback" and not hearing.is_on_own_lesson(event, tables):
        feedback.note(event, tables)
        hearing.note_feedback(event, tables)
    elif kind == "template_use":
        templates.note_use(event, sessions.session_of(event, tables) if task else None, tables)
    if not task:
        return
    if kind == "prompt":
        if "summary" in event.written:
            tasks.describe(event, tables)
        sessions.note_prompt(task, tables)
        checks.note_prompt(event, tables)
    elif kind == "shown" and event.written.get("value") == "checks":
        checks.note_shown(event, tables)
    elif kind == "shown" and event.written.get("value") == "brief":
        _note_brief(event, tables)
    elif kind == "shown" and event.written.get("value") in ("similar", "on_error"):
        sessions.note_shown(sessions.session_of(event, tables), event.written.get("item", ""))
    elif kind == "session_end":
        sessions.note_end(task, tables)


SLOW = Stage(
    name="slow",
    tables=(
        *(*rows.TABLES, *check_rows.TABLES, chain_lessons.CHAIN_LESSONS, feedback.FEEDBACK),
        *(sessions.SESSIONS, sessions.SESSION_COUNT, sessions.CALL_PAGES, tasks.TASKS),
        *(experience.STRATEGIES, experience.AGENTS, experience.EPISODES, experience.TRYING, templates.TEMPLATES),
    ),
    route=route,
    schema=search.SCHEMA,
)
