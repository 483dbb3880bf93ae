"""Gathers all that the page shows from one view of the store."""

from typing import Any

from ekglog.advice.insights.analysis import Analysis
from ekglog.advice.lessons.evidence import told_totals
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.ranks import rank_providers
from ekglog.state.trackers import activity
from ekglog.state.trackers.providers.queries import alert_of
from ekglog.workspace.report.attention import concerns, open_chains
from ekglog.workspace.report.examples import find_examples
from ekglog.workspace.report.lessons import lessons_overview
from ekglog.workspace.report.strips import recent_sessions
from ekglog.workspace.report.timeline import Timeline, choose_span

_MOST_PROVIDERS = 6
_MOST_ERRORS = 8


def gather(advisor: Advisor, analysis: Analysis, window: str) -> dict[str, Any]:
    store = advisor.store
    span = choose_span(store, window, advisor.at)
    chains, found = open_chains(advisor), analysis.insights()
    insights = [each for each in found if each.type != "optimization"]
    content = {
        "at": advisor.at,
        "window": window,
        "span": span,
        "newest": store.newest,
        "has_calls": activity.has_calls(store.tables),
        "concerns": list(concerns(advisor, chains, rank_providers(store, (), (), advisor.at), insights)),
        "time_spent": [each for each in found if each.type == "optimization"],
        "lessons": lessons_overview(advisor),
        "told": told_totals(store.tables, 0),
        "chains": chains,
        "insights": insights,
    }
    if span is None:
        return content
    timeline = Timeline(store, span)
    providers, errors = timeline.whole.by("provider", kind="llm"), list(timeline.whole.commonest(store.tables, 2))
    examples = find_examples(advisor.layout, {error.id for error in errors[:_MOST_ERRORS]}, store.newest)
    return content | {
        "has_older": activity.has_calls_before(store.tables, span.since),
        "total": timeline.whole.work(),
        "bins": [each.work() for each in timeline.bins],
        "escalations": [each.escalations for each in timeline.bins],
        "providers": [_provider(advisor, timeline, total) for total in providers[:_MOST_PROVIDERS]],
        "provider_count": len(providers),
        "errors": [_error(timeline, error.id, examples.get(error.id)) for error in errors[:_MOST_ERRORS]],
        "error_count": len(errors),
        "sessions": recent_sessions(store, span.since),
    }


def _provider(advisor: Advisor, timeline: Timeline, total: dict[str, Any]) -> dict[str, Any]:
    name = total["name"]
    return {
        "name": name,
        "state": rank_providers(advisor.store, [name], (), advisor.at)[0].state,
        "alert": alert_of(advisor.store.tables, name),
        "total": total,
        "bins": [each.work(kind="llm", provider=name) for each in timeline.bins],
        "cooldowns": timeline.cooldowns[name],
    }


def _error(timeline: Timeline, key: str, example: str | None) -> dict[str, Any]:
    family, last = timeline.whole.latest[key]
    bins = {number: each.counts[key] for number, each in enumerate(timeline.bins) if key in each.counts}
    return {"family": family, "count": timeline.whole.counts[key], "last": last, "bins": bins, "example": example}
