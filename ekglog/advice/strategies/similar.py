"""Finds past tasks like a given text. SQLite's FTS5 finds candidates; their cosine with the text orders them.

One cosine weighs words by rarity. Alone, it loses the tasks that recur most, since their words are the commonest,
so a second one counts all words alike.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ekglog.advice.lessons.queries import error_record
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.text import without_addresses
from ekglog.core.times import format_time
from ekglog.parse.terms import terms_of
from ekglog.state.store.database import Store
from ekglog.state.store.search import document_counts, matching_tasks
from ekglog.state.trackers.tasks import MEMORY, TaskRecord, errors_of, record_of

_CANDIDATES = 60
_RELATED = 0.17
_MOSTLY_THE_SAME_WORDS = 0.4


@dataclass(kw_only=True)
class SimilarTask:
    """`status` is None for a session with no outcome. `errors` have an `id` and an `error`; `score` is 0 to 1."""

    task_id: str
    summary: str
    status: str | None
    strategy: str | None
    errors: list[dict[str, str]]
    score: float
    last_seen: str


def similar_tasks(store: Store, text: str, limit: int, *, strict: bool = False) -> list[SimilarTask]:
    """Return the closest tasks first. With `strict`, which is for speaking unasked, common words count for little."""
    wanted = set(terms_of(text))
    wanted_words = _words(terms_of(without_addresses(text[:5000], "")))
    since = store.newest - MEMORY
    matches = (record_of(store.tables, key) for key in matching_tasks(store.connection, wanted, _CANDIDATES + limit))
    tasks = {task.id: task for task in matches if task and task.last >= since}
    total, counts = document_counts(store.connection, wanted.union(*(task.terms.split() for task in tasks.values())))

    def weight(terms: set[str]) -> float:
        # A word that no task has used says no more than one that a single task has.
        return sum(math.log(1 + (total + 5) / counts.get(term, 1)) ** 2 for term in terms)

    scored = []
    for task in tasks.values():
        terms = set(task.terms.split())
        shared = weight(terms & wanted)
        score = shared / math.sqrt(weight(terms) * weight(wanted))
        is_related = score >= _RELATED or shared >= 0.6 * weight(wanted)
        if not strict and (both := wanted_words & (words := _words(terms))):
            overlap = len(both) / math.sqrt(len(words) * len(wanted_words))
            is_related |= len(both) > 1 and overlap >= _MOSTLY_THE_SAME_WORDS
            score = max(score, (score + overlap) / 2)
        if is_related:
            scored.append((round(score, 3), task.last, task.id))
    return [_described(store, tasks[key], score) for score, _, key in sorted(scored, reverse=True)[:limit]]


def _words(terms: Iterable[str]) -> set[str]:
    """Leave out numbers and ids, which differ between any two tasks of one kind."""
    return {term for term in terms if not any(map(str.isdigit, term))}


def _described(store: Store, task: TaskRecord, score: float) -> SimilarTask:
    met = errors_of(store.tables, task)
    return SimilarTask(
        task_id=task.id,
        summary=outgoing(task.summary),
        status=task.status,
        strategy=task.strategy,
        errors=[
            {"id": key, "error": outgoing(lesson.error)} for key in met if (lesson := error_record(store.tables, key))
        ][:10],
        score=score,
        last_seen=format_time(task.last),
    )
