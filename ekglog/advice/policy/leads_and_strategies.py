"""Finds what the learners can add to advice: a better strategy, and leads for an error that has no fix."""

from ekglog.advice.strategies.knowledge import Knowledge, Lead, describe_best, load_knowledge
from ekglog.advice.strategies.leads import leads_for
from ekglog.advice.strategies.strategy import Strategist
from ekglog.core.files import stamp
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings
from ekglog.state.store.database import Store
from ekglog.state.trackers.experience import UnsolvedTask, unsolved_task
from ekglog.state.trackers.feedback import verdict_on
from ekglog.state.trackers.tasks import record_of


def knowledge_of(layout: Layout) -> Knowledge | None:
    """Return what the last consolidation found. Without one, the learners are not even imported."""
    if (known := stamp(layout.knowledge)) is None:
        return None
    return load_knowledge(layout.knowledge, known)


def still_trying(store: Store, settings: Settings, task: str) -> UnsolvedTask | None:
    """Return how the task has gone, if its last attempt had a strategy and failed."""
    trying = unsolved_task(store.tables, task)
    return trying if trying and store.newest - trying.last <= settings.window("task") else None


def better_strategy(store: Store, layout: Layout, settings: Settings, task: str) -> tuple[str, str] | None:
    """Return a better strategy's name and the evidence, by the task's family or else by its type."""
    if not (trying := still_trying(store, settings, task)):
        return None
    knowledge, record = knowledge_of(layout), record_of(store.tables, task)
    family = knowledge.family_of(record.terms.split()) if knowledge and record else None
    if (
        family
        and (best := family["best"])
        and verdict_on(best["insight"], store.tables) != "unhelpful"
        and trying.failures.get(best["strategy"], 0) < 2
    ):
        return (best["strategy"], describe_best(family, best)) if best["strategy"] != trying.strategy else None
    answer = Strategist(store, trying.task_type, trying.agent or None, trying).by_counts()
    return (answer.strategy, answer.reasoning) if answer.strategy and answer.strategy != trying.strategy else None


def related(store: Store, layout: Layout, lesson_id: str, session: str) -> list[Lead]:
    """Return what the last consolidation links with an error that has no fix."""
    if not (knowledge := knowledge_of(layout)):
        return []
    return leads_for(knowledge, store.tables, lesson_id, session, layout.root)
