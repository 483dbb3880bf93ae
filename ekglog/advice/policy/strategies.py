"""Answers `strategy`: picks the situation and the algorithm, and applies the boost from patterns."""

from ekglog.advice.policy.leads_and_strategies import still_trying
from ekglog.advice.strategies.reinforcement import ALGORITHMS
from ekglog.advice.strategies.strategy import Strategist, Strategy
from ekglog.advice.strategies.support import boost
from ekglog.core.errors import EkglogError
from ekglog.core.settings import Settings
from ekglog.core.text import safe_name
from ekglog.state.store.database import Store
from ekglog.state.trackers.experience import UNTYPED


def choose_strategy(
    store: Store,
    settings: Settings,
    task_type: str | None,
    agent: str | None,
    task: str | None,
    algorithm: str,
    exploring: list[str] | None,
) -> Strategy:
    """Choose a strategy. `exploring` is None, or the untried strategies to draw from besides the known ones."""
    if algorithm not in ("counts", *ALGORITHMS):
        raise EkglogError(f"unknown algorithm {algorithm!r:.40}; use one of counts, {', '.join(ALGORITHMS)}")
    if exploring is not None and algorithm != "counts":
        raise EkglogError("exploring draws from the counts; leave the algorithm out")
    trying = still_trying(store, settings, safe_name(task)) if task else None
    task_type = safe_name(task_type) if task_type else trying.task_type if trying else UNTYPED
    situation = trying if trying and trying.task_type == task_type else None
    strategist = Strategist(store, task_type, safe_name(agent) if agent else None, situation)
    if exploring is not None:
        answer = strategist.by_exploring([safe_name(name) for name in exploring])
    else:
        answer = strategist.by_counts() if algorithm == "counts" else strategist.by_learner(algorithm)
    if task and not trying:
        boost(answer, store, settings, safe_name(task))
    return answer
