"""Gathers what a person needs in order to believe a lesson, and to see whether it has helped."""

from dataclasses import dataclass, field
from typing import TypedDict

from ekglog.advice.lessons.answers import Cost, Finding, Lesson
from ekglog.advice.lessons.fixes import proven_fixes
from ekglog.advice.lessons.queries import as_fix, as_lesson
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.lessons.rows import LESSONS, FixRow, LessonRow
from ekglog.core.errors import EkglogError
from ekglog.core.prefixes import completed
from ekglog.core.text import count, one_line
from ekglog.core.times import format_span, format_time
from ekglog.state.store.table import Tables
from ekglog.state.trackers import sessions


@dataclass(kw_only=True)
class Sighting:
    """The first time that a session made the mistake."""

    time: str
    session: str
    call: str
    agent: str | None
    # The command that reopens the session, where its client has one.
    resume: str | None = None


@dataclass(kw_only=True)
class FixRecord:
    """Something that was tried after the mistake. `trials` are the latest, oldest first: true where it worked."""

    kind: str
    text: str
    sessions: int
    trials: list[bool]
    # `offered` to agents, `held` until a person marks the lesson helpful, or `unproven`.
    state: str


@dataclass
class Told:
    """The sessions whose brief had the lesson, and those of them that made the mistake anyway."""

    sessions: int = 0
    repeated: int = 0
    # Before it was first told: the sessions that made the mistake, and all that there were.
    before: int = 0
    sessions_before: int = 0


class ToldTotals(TypedDict):
    """Counts the lessons in briefs, the sessions that heard any, and those that made such a mistake anyway."""

    lessons: int
    sessions: int
    repeated: int


@dataclass(kw_only=True)
class LessonEvidence(Lesson):
    """A lesson with its latest occurrences, newest first, and all else that speaks for it."""

    occurrences: list[Sighting] = field(default_factory=list)
    sources: list[Finding] = field(default_factory=list)
    fixes: list[FixRecord] = field(default_factory=list)
    cost: Cost = field(default_factory=Cost)
    told: Told = field(default_factory=Told)
    # Its `on_error` has long stopped matching.
    stale: bool = False


def evidence_for(lesson: Ranked) -> LessonEvidence:
    row = lesson.row
    sightings = [
        Sighting(time=format_time(each.at), session=each.session, call=each.call, agent=each.agent or None)
        for each in reversed(row.occurrences)
    ]
    fixes = sorted((fix for fix in row.fixes.values() if fix.texts), key=lambda fix: -sum(fix.credit.values()))
    return LessonEvidence(
        **vars(as_lesson(lesson)),
        occurrences=sightings,
        fixes=[_record(fix, lesson) for fix in fixes],
        cost=cost_of(row),
        told=Told(row.told, row.repeated, row.sessions_before, row.all_sessions_before),
    )


def cost_of(row: LessonRow) -> Cost:
    return Cost(failed_calls=row.count, recovery_calls=row.recovery_calls, seconds=round(row.seconds, 1))


def _record(fix: FixRow, lesson: Ranked) -> FixRecord:
    state = "unproven" if fix not in proven_fixes(lesson.row) else "offered" if fix in lesson.offered else "held"
    trials = [trial.worked for trial in fix.trials]
    # A person approves every form of a held fix, and so must see them all.
    text = " or ".join(dict.fromkeys(fix.texts)) if state == "held" else fix.text
    return FixRecord(kind=as_fix(fix).kind, text=text, sessions=len(fix.credit), trials=trials, state=state)


def cost_text(cost: Cost) -> str:
    more = f", {cost.recovery_calls:,} more to recover" if cost.recovery_calls else ""
    took = f", {format_span(cost.seconds)}" if cost.seconds >= 1 else ""
    return f"{count(cost.failed_calls, 'failed call')}{more}{took}"


def told_text(told: Told) -> str:
    if not told.sessions:
        return "in no session yet"
    before = f"; before that it came in {told.before:,} of {told.sessions_before:,}" if told.before else ""
    return f"in {count(told.sessions, 'session')}, and the mistake came anyway in {told.repeated:,}{before}"


def trials_text(fix: FixRecord) -> str:
    return f"worked in {sum(fix.trials)} of {count(len(fix.trials), 'recent trial')}"


def by_prefix(prefix: str, names: list[str], what: str, remedy: str) -> str:
    """Return the one name that starts with `prefix`."""
    if (found := completed(prefix, names, what)) is None:
        raise EkglogError(f"no {what} starts with {one_line(prefix, 60)!r}; {remedy}")
    return found


def lesson_ids(tables: Tables, prefix: str) -> list[str]:
    """Return the ids that start with `prefix`, of all that is or has been a lesson."""
    rows = tables[LESSONS]
    return [key for key in rows.keys_under(prefix, -1) if (row := rows.fetch(key)) and row.is_listed]


def sessions_told(tables: Tables, lesson_id: str) -> int:
    """Count the sessions whose brief had the lesson. A written one has no row to keep that count."""
    return sum(lesson_id in told for told in sessions.tellings(tables))


def told_totals(tables: Tables, since: float) -> ToldTotals:
    """Count what was told to the sessions that were active at `since` or later. A session counts once."""
    briefs = list(sessions.tellings(tables, since))
    repeated = sum(any(each["repeated"] for each in told.values()) for told in briefs)
    return ToldTotals(lessons=len({key for told in briefs for key in told}), sessions=len(briefs), repeated=repeated)
