"""Raises a strategy's confidence where the task's own calls follow a pattern that goes with success."""

from ekglog.advice.insights.analysis import MIN_FREQUENCY, USUAL_LENGTH
from ekglog.advice.insights.associations import associations
from ekglog.advice.insights.findings import Insight, spelled
from ekglog.advice.insights.history import Session, load_sessions
from ekglog.advice.insights.patterns import tally
from ekglog.advice.strategies.strategy import Strategy
from ekglog.core.settings import Settings
from ekglog.state.store.database import Store
from ekglog.state.trackers.experience import unsolved_task
from ekglog.state.trackers.feedback import verdict_on
from ekglog.state.trackers.tasks import record_of


def boost(answer: Strategy, store: Store, settings: Settings, task: str) -> None:
    own = tally(_alone(store, task), USUAL_LENGTH, 1) if answer.strategy and settings.pattern_boost else {}
    if not own:
        return
    if "associations" not in store.memo:
        store.memo["associations"] = _associations(store)
    known, overall_rate = store.memo["associations"]
    found = [(insight, met) for insight in known if (met := own.get(tuple(insight.sequence)))]
    # One bad sign, or a failed call inside a good pattern, and there is no boost.
    if not found or any(insight.type != "recommendation" or met.clean_share < 1 for insight, met in found):
        return
    best = max((insight for insight, _ in found), key=lambda insight: insight.evidence["success_rate"])
    odds = _odds(answer.confidence) * _odds(best.evidence["success_rate"]) / _odds(overall_rate)
    raised = int(min(odds / (1 + odds), answer.confidence * (1 + settings.pattern_boost)) * 1000) / 1000
    if raised > answer.confidence:
        sequence, answer.confidence = spelled(best.sequence), raised
        answer.reasoning += f" This task's {sequence} goes with success, which raises that to {raised:.0%}."


def _alone(store: Store, task: str) -> list[Session]:
    """Return the task's session, without the calls of the other tasks in it."""
    known = record_of(store.tables, task) or unsolved_task(store.tables, task)
    name = known.session if known else task
    own = "" if name == task else task
    return [Session(each.summary, [c for c in each.calls if c.task == own]) for each in load_sessions(store, name)]


def _associations(store: Store) -> tuple[list[Insight], float]:
    """Return the findings that are not marked unhelpful, and the share of all sessions that succeeded."""
    sessions = [session for session in load_sessions(store) if session.passed is not None]
    found = [
        insight
        for insight in associations(sessions, tally(sessions, USUAL_LENGTH, MIN_FREQUENCY))
        if all(verdict_on(item, store.tables) != "unhelpful" for item in (insight.id, insight.evidence["pattern"]))
    ]
    return found, sum(bool(session.passed) for session in sessions) / max(len(sessions), 1)


def _odds(chance: float) -> float:
    chance = min(max(chance, 0.02), 0.98)
    return chance / (1 - chance)
