"""Past tasks like a given text. SQLite's FTS5 finds candidates; their cosine with the text orders them."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ekglog.base.terms import terms_of
from ekglog.base.times import format_time
from ekglog.store.database import Store
from ekglog.store.search import document_counts, matching_rows
from ekglog.store.table import Row
from ekglog.trackers.tasks import MEMORY, errors_of

_CANDIDATES = 60
_RELATED = 0.17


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


def similar_tasks(store: Store, text: str, limit: int) -> list[SimilarTask]:
    wanted = set(terms_of(text))
    since = store.progress["last"] - MEMORY
    rows = [
        (task, row)
        for task, row in matching_rows(store.connection, wanted, _CANDIDATES + limit)
        if row["last"] >= since
    ]
    total, counts = document_counts(store.connection, wanted.union(*(row["terms"].split() for _, row in rows)))

    def weight(terms: set[str]) -> float:
        # A word that no task has used says no more than one that a single task has.
        return sum(math.log(1 + (total + 5) / counts.get(term, 1)) ** 2 for term in terms)

    scored = []
    for task, row in rows:
        terms = set(row["terms"].split())
        shared = weight(terms & wanted)
        score = shared / math.sqrt(weight(terms) * weight(wanted))
        if score >= _RELATED or shared >= 0.6 * weight(wanted):
            scored.append((round(score, 3), row["last"], task))
    return [_described(store, task, dict(rows)[task], score) for score, _, task in sorted(scored, reverse=True)[:limit]]


def _described(store: Store, task: str, row: Row, score: float) -> SimilarTask:
    met = dict.fromkeys([*row["errors"], *errors_of(task, store["sessions"][row["session"]])])
    return SimilarTask(
        task_id=task,
        summary=row["summary"],
        status=row.get("status"),
        strategy=row.get("strategy"),
        errors=[{"id": key, "error": lesson["error"]} for key in met if (lesson := store["lessons"][key])][:10],
        score=score,
        last_seen=format_time(row["last"]),
    )
