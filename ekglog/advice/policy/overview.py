"""Everything that an agent should know now: the content of `advice.json`."""

from collections.abc import Sequence
from typing import Any

from ekglog.advice.lessons.queries import as_lesson
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.answers import Advice, as_json
from ekglog.advice.policy.opening_brief import BriefLessons, brief_lessons, check_lines
from ekglog.advice.policy.ranks import rank_providers
from ekglog.clients import hooked_clients
from ekglog.core.times import format_time
from ekglog.state.store.database import Store
from ekglog.state.trackers.providers.queries import alerts as provider_alerts
from ekglog.state.trackers.providers.queries import callers_of

_MOST_ALERTS = 20


def overview(advisor: Advisor, candidates: Sequence[str] = (), told: BriefLessons | None = None) -> dict[str, Any]:
    store = advisor.store
    alerts = provider_alerts(store.tables, _MOST_ALERTS)
    providers = as_json(rank_providers(store, candidates, (), advisor.at))
    if not candidates:
        providers = [rank for rank in providers if rank["state"] == "cooling" or _is_chosen(store, rank["name"])]
    if unlisted := sorted(alerts.keys() - {rank["name"] for rank in providers}):
        providers += as_json(rank_providers(store, unlisted, (), advisor.at))
    for rank in providers:
        if alert := alerts.get(rank["name"]):
            rank["alert"] = {"category": alert["category"], "error": alert["text"], "time": format_time(alert["at"])}
    lessons = (told or brief_lessons(advisor)).lessons
    return {
        "version": 1,
        "updated_at": format_time(int(advisor.at)),
        "tasks": {task: as_json(_task_advice(advisor, task, candidates)) for task in advisor.recent_tasks()},
        "escalated": advisor.count_escalated(),
        "providers": providers,
        "outages": as_json(advisor.current_outages()),
        "lessons": as_json([as_lesson(lesson) for lesson in lessons]),
        "checks": check_lines(advisor, advisor.layout.root, lessons),
    }


def _task_advice(advisor: Advisor, task: str, candidates: Sequence[str]) -> Advice:
    """Advise a task. A coding client's session is not sent to a provider that some other client uses."""
    failing = {chain.provider for chain in advisor.open_chains(task) if chain.kind == "llm" and chain.provider}
    if candidates or not failing or any(_is_chosen(advisor.store, provider) for provider in failing):
        return advisor.advise_stored(task, None, candidates)
    advice = advisor.advise_stored(task, None, sorted(failing))
    advice.providers = []
    return advice


def _is_chosen(store: Store, provider: str) -> bool:
    """Tell whether anything but a coding client calls the provider. A client's model cannot pick its provider."""
    return not set(callers_of(store.tables, provider)) <= hooked_clients().keys()
