"""Raises a strategy's confidence where the task's own calls follow a pattern that goes with success."""

from ekglog.advice.insights.analysis import MIN_FREQUENCY, USUAL_LENGTH
from ekglog.advice.insights.associations import associations
from ekglog.advice.insights.findings import Insight, spelled
from ekglog.advice.insights.history import load_sessions
from ekglog.advice.insights.patterns import tally
from ekglog.advice.strategies.strategy import Strategy
from ekglog.core.settings import Settings
from ekglog.state.store.database import Store
from ekglog.state.trackers.call_pages import RecordedCall
from ekglog.state.trackers.experience import unsolved_task
from ekglog.state.trackers.feedback import verdict_on
from ekglog.state.trackers.tasks import record_of


def boost(answer: Strategy, store: Store, settings: Settings, task: str) -> None:
    calls = _calls_of_task(store, task) if answer.strategy and settings.pattern_boost else []
    if len(calls) < USUAL_LENGTH:
        return
    found = [insight for insight in _associations(store) if _came_up(insight, calls)]
    # One bad sign, or a failed call inside a good pattern, and there is no boost.
    if not found or any(i.type != "recommendation" or _came_up(i, calls, failing=True) for i in found):
        return
    best = max(found, key=lambda insight: insight.evidence["success_rate"])
    odds = _odds(answer.confidence) * _odds(best.evidence["success_rate"]) / _odds(store.memo["overall_rate"])
    raised = min(odds / (1 + odds), answer.confidence * (1 + settings.pattern_boost))
    if (raised := int(raised * 1000) / 1000) > answer.confidence:
        answer.reasoning += (
            f" This task's {spelled(best.sequence)} goes with success, which raises that to {raised:.0%}."
        )
        answer.confidence = raised


def _calls_of_task(store: Store, task: str) -> list[RecordedCall]:
    """Return the task's own calls, without those of the other tasks in its session."""
    known = record_of(store.tables, task) or unsolved_task(store.tables, task)
    name = known.session if known else task
    own = "" if name == task else task
    return [call for session in load_sessions(store, name) for call in session.calls if call.task == own]


def _associations(store: Store) -> list[Insight]:
    if "associations" not in store.memo:
        sessions = [session for session in load_sessions(store) if session.passed is not None]
        found = associations(sessions, tally(sessions, USUAL_LENGTH, MIN_FREQUENCY))
        store.memo["overall_rate"] = sum(bool(session.passed) for session in sessions) / max(len(sessions), 1)
        store.memo["associations"] = [
            insight
            for insight in found
            if all(verdict_on(item, store.tables) != "unhelpful" for item in (insight.id, insight.evidence["pattern"]))
        ]
    known: list[Insight] = store.memo["associations"]
    return known


def _came_up(insight: Insight, calls: list[RecordedCall], *, failing: bool = False) -> bool:
    windows = (calls[at : at + USUAL_LENGTH] for at in range(len(calls)))
    return any(
        [call.name for call in window] == insight.sequence and (not failing or any(call.failed for call in window))
        for window in windows
    )


def _odds(chance: float) -> float:
    chance = min(max(chance, 0.02), 0.98)
    return chance / (1 - chance)
