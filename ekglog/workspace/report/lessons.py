"""Sorts the lessons into what a person should mend, what still recurs, and what has stopped."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from ekglog.advice.lessons.answers import Finding
from ekglog.advice.lessons.audit import find_sources
from ekglog.advice.lessons.evidence import LessonEvidence, by_prefix, evidence_for, sessions_told
from ekglog.advice.lessons.ranking import Ranked, rank_lessons, standing
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.opening_brief import brief_lessons
from ekglog.advice.review.history import read_history
from ekglog.advice.review.triggers import firing_of
from ekglog.clients import resume_command
from ekglog.core.layout import current_place
from ekglog.core.text import count
from ekglog.state.fold.engine import Engine
from ekglog.state.trackers import sessions
from ekglog.workspace.report.mending import Mend, mend_for

_MOST_SESSIONS = 2000
# Told sessions must have been due this many repeats at the old rate, before having none says anything.
_FEWEST_EXPECTED = 3


class Stopped(NamedTuple):
    """A mistake that no longer comes, with a word and a sentence on how that is known."""

    lesson: LessonEvidence
    label: str
    reason: str


@dataclass
class LessonsOverview:
    finding_count: int
    # The ids of the lessons that the next brief has room for.
    briefed: set[str]
    mends: list[Mend] = field(default_factory=list)
    recurring: list[LessonEvidence] = field(default_factory=list)
    lint_rules: list[LessonEvidence] = field(default_factory=list)
    stopped: list[Stopped] = field(default_factory=list)


def explain(engine: Engine, id: str) -> LessonEvidence:
    """Return the evidence for the one lesson whose id starts with `id`."""
    root = engine.layout.root
    checkout = current_place(root)[0]
    ranked = engine.read(lambda store: rank_lessons(store.tables, checkout, every=True, root=root))
    found = {lesson.id: lesson for lesson in ranked}
    chosen = found[by_prefix(id, list(found), "lesson's id", "`ekglog lessons --all` lists them")]
    # A line that teaches two mistakes has one replacement, so all lessons are audited together.
    lesson = _explained(chosen, engine.read(lambda store: find_sources(ranked, checkout, store.tables)))
    if chosen.entry and chosen.entry.on_error:
        firing = firing_of(chosen.entry, read_history(engine.layout))
        lesson.told.sessions, lesson.told.repeated, lesson.stale = firing.told, firing.repeated, firing.is_stale
    elif chosen.is_written:
        lesson.told.sessions = engine.read(lambda store: sessions_told(store.tables, lesson.id))
    return lesson


def _explained(lesson: Ranked, findings: list[Finding]) -> LessonEvidence:
    """Return the lesson's evidence, with its sources and the commands that reopen its sessions."""
    evidence = evidence_for(lesson)
    evidence.sources = [each for each in findings if each.lesson == lesson.id]
    for each in evidence.occurrences:
        each.resume = resume_command(each.agent, each.session)
    return evidence


def lessons_overview(advisor: Advisor) -> LessonsOverview:
    tables, root = advisor.store.tables, advisor.layout.root
    checkout = current_place(root)[0]
    times = sessions.latest_times(tables, _MOST_SESSIONS)
    every = rank_lessons(tables, checkout, every=True, root=root)
    kept = {lesson.id for lesson in standing(every)}
    findings = find_sources(every, checkout, tables)
    found = LessonsOverview(len(findings), {lesson.id for lesson in brief_lessons(advisor, checkout).lessons})
    for ranked in sorted(every, key=lambda each: each.is_written):
        lesson = _explained(ranked, findings)
        if lesson.sources:
            found.mends.append(mend_for(lesson))
        if lesson.kind == "etiquette" or lesson.state == "hidden":
            continue
        later_sessions = len(times) - bisect_right(times, ranked.row.last)
        if not ranked.is_written and (why := _why_stopped(lesson, later_sessions)):
            found.stopped.append(Stopped(lesson, *why))
        elif lesson.id in kept:
            (found.lint_rules if lesson.kind == "lint" else found.recurring).append(lesson)
    found.stopped.sort(key=lambda each: (each.label == "Faded", each.lesson.kind == "lint", -each.lesson.sessions))
    found.recurring.sort(key=lambda lesson: lesson.id not in found.briefed)
    found.lint_rules.sort(key=lambda rule: -rule.sessions)
    return found


def _why_stopped(lesson: LessonEvidence, later_sessions: int) -> tuple[str, str] | None:
    told = lesson.told
    if lesson.state == "ended":
        return "Ended", "The call has succeeded since."
    if lesson.state == "contradicted":
        return "Ended", "The checkout shows that it no longer holds."
    if lesson.state == "faded":
        return "Faded", f"It has not come in the last {count(later_sessions, 'session')}."
    expected = told.sessions * told.before / max(told.sessions_before, 1)
    # A session that was not told may also have made the mistake since.
    has_returned = told.repeated or lesson.sessions > told.before
    if lesson.state == "current" and not has_returned and expected >= _FEWEST_EXPECTED:
        before = f"{told.before:,} of {told.sessions_before:,}"
        return "Heeded", f"It came in none of the {told.sessions:,} sessions that were told, and in {before} before."
    return None
