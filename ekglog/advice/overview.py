"""Everything that an agent should know now: the content of `advice.json`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ekglog.advice.advisor import Advisor
from ekglog.advice.answers import as_json
from ekglog.advice.ranks import rank_providers
from ekglog.advice.session import brief_lessons
from ekglog.base.times import format_time
from ekglog.lessons.queries import as_lesson
from ekglog.trackers.providers import alerts as provider_alerts

_MOST_ALERTS = 20


def overview(advisor: Advisor, candidates: Sequence[str] = ()) -> dict[str, Any]:
    store = advisor.store
    alerts = provider_alerts(store.tables, _MOST_ALERTS)
    providers = as_json(rank_providers(store, candidates, (), advisor.at))
    if unlisted := sorted(alerts.keys() - {rank["name"] for rank in providers}):
        providers += as_json(rank_providers(store, unlisted, (), advisor.at))
    for rank in providers:
        if alert := alerts.get(rank["name"]):
            rank["alert"] = {"category": alert.category, "error": alert.text, "time": format_time(alert.at)}
    return {
        "version": 1,
        "updated_at": format_time(int(advisor.at)),
        "tasks": {task: as_json(advisor.advise_stored(task, None, candidates)) for task in advisor.recent_tasks()},
        "providers": providers,
        "lessons": as_json([as_lesson(lesson) for lesson in brief_lessons(advisor).lessons]),
    }
