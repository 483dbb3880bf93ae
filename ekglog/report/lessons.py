"""Sorts the lessons into what a person should mend, what still recurs, and what has stopped."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

from ekglog.advice.advisor import Advisor
from ekglog.advice.session import brief_lessons
from ekglog.base.text import count
from ekglog.clients import resume_command
from ekglog.fold.engine import Engine
from ekglog.lessons.evidence import LessonEvidence, by_prefix, evidence_for
from ekglog.lessons.ranking import Ranked, rank_lessons
from ekglog.trackers import sessions

_MOST_LESSONS = 24
_MOST_RULES = 12
_MOST_STOPPED = 12
_MOST_SESSIONS = 2000
# Told sessions must have been due this many repeats at the old rate, before having none says anything.
_FEWEST_EXPECTED = 3


class Stopped(NamedTuple):
    """A mistake that no longer comes, with a word and a sentence on how that is known."""

    lesson: LessonEvidence
    label: str
    reason: str


class LessonsOverview(NamedTuple):
    """The lessons of the page. Each list is cut short, and its count is of the whole."""

    recurring: list[LessonEvidence]
    recurring_count: int
    lint_rules: list[LessonEvidence]
    lint_rule_count: int
    stopped: list[Stopped]
    stopped_count: int
    # The ids of the lessons that the next brief has room for.
    briefed: set[str]


def explain(engine: Engine, id: str) -> LessonEvidence:
    """Return the evidence for the one lesson whose id starts with `id`."""
    root = engine.layout.root
    found = {lesson.id: lesson for lesson in engine.read(lambda store: rank_lessons(store.tables, root, every=True))}
    return _explained(found[by_prefix(id, list(found), "lesson's id", "`ekglog lessons --all` lists them")])


def _explained(lesson: Ranked) -> LessonEvidence:
    """Return the lesson's evidence, with the commands that reopen its sessions."""
    evidence = evidence_for(lesson)
    for each in evidence.occurrences:
        each.resume = resume_command(each.agent, each.session)
    return evidence


def lessons_overview(advisor: Advisor) -> LessonsOverview:
    tables, root = advisor.store.tables, advisor.layout.root
    times = sessions.latest_times(tables, _MOST_SESSIONS)
    # This leaves out the lessons that a wider one covers.
    standing = {lesson.id for lesson in rank_lessons(tables, root)}
    recurring, rules, stopped = [], [], []
    for ranked in rank_lessons(tables, root, every=True):
        lesson = _explained(ranked)
        if lesson.kind in ("etiquette", "written") or lesson.state == "hidden":
            continue
        if why := _why_stopped(lesson, len(times) - bisect_right(times, ranked.row["last"])):
            stopped.append(Stopped(lesson, *why))
        elif lesson.id in standing:
            (rules if lesson.kind == "lint" else recurring).append(lesson)
    stopped.sort(key=lambda each: (each.lesson.state == "faded", each.lesson.kind == "lint", -each.lesson.sessions))
    rules.sort(key=lambda rule: -rule.sessions)
    return LessonsOverview(
        recurring=recurring[:_MOST_LESSONS],
        recurring_count=len(recurring),
        lint_rules=rules[:_MOST_RULES],
        lint_rule_count=len(rules),
        stopped=stopped[:_MOST_STOPPED],
        stopped_count=len(stopped),
        briefed={lesson.id for lesson in brief_lessons(advisor).lessons},
    )


def _why_stopped(lesson: LessonEvidence, later_sessions: int) -> tuple[str, str] | None:
    told = lesson.told
    if lesson.state == "ended":
        return "Mended", "The call has succeeded since."
    if lesson.state == "contradicted":
        return "Mended", "The checkout shows that it no longer holds."
    if lesson.state == "faded":
        return "Faded", f"It has not come in the last {count(later_sessions, 'session')}."
    expected = told.sessions * told.before / max(told.sessions_before, 1)
    # A session that was not told may also have made the mistake since.
    has_returned = told.repeated or lesson.sessions > told.before
    if lesson.state == "current" and not has_returned and expected >= _FEWEST_EXPECTED:
        before = f"{told.before:,} of {told.sessions_before:,}"
        return "Heeded", f"It came in none of the {told.sessions:,} sessions that were told, and in {before} before."
    return None
