"""Gathers all that the page shows from one view of the store."""

from typing import Any

from ekglog.advice.insights.analysis import Analysis
from ekglog.advice.insights.worth import is_actionable
from ekglog.advice.lessons.evidence import told_totals
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.answers import Rank
from ekglog.advice.policy.ranks import rank_providers
from ekglog.state.trackers import activity
from ekglog.state.trackers.providers.queries import alert_of
from ekglog.workspace.report.attention import concerns, open_chains
from ekglog.workspace.report.examples import find_examples
from ekglog.workspace.report.lessons import lessons_overview
from ekglog.workspace.report.span import choose_span
from ekglog.workspace.report.strips import recent_sessions
from ekglog.workspace.report.timeline import ErrorTrend, Timeline

_MOST_PROVIDERS = 6
_MOST_ERRORS = 8
_MOST_CHAINS = 12
_MOST_INSIGHTS = 12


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
        "chains": chains[:_MOST_CHAINS],
        "chain_count": len(chains),
        "insights": insights[:_MOST_INSIGHTS],
        "insight_count": len(insights),
    }
    if span is None:
        return content
    timeline = Timeline(store, span)
    recurring = [
        each for each in timeline.errors.values() if each.count > 1 and is_actionable(each.latest, store.tables)
    ]
    return content | {
        "has_older": activity.has_calls_before(store.tables, span.since),
        "total": timeline.pulse.total(),
        "bins": timeline.pulse.bins(),
        "escalations": timeline.pulse.marks,
        "providers": _providers(advisor, timeline),
        "provider_count": len(timeline.providers),
        "errors": _errors(advisor, recurring),
        "error_count": len(recurring),
        "sessions": recent_sessions(store, span.since),
    }


def _providers(advisor: Advisor, timeline: Timeline) -> list[dict[str, Any]]:
    totals = {name: series.total() for name, series in timeline.providers.items()}
    busiest = sorted(totals, key=lambda name: (-totals[name]["calls"], name))[:_MOST_PROVIDERS]
    ranks: dict[str, Rank] = {rank.name: rank for rank in rank_providers(advisor.store, busiest, (), advisor.at)}
    return [
        {
            "name": name,
            "state": ranks[name].state,
            "alert": alert_of(advisor.store.tables, name),
            "total": totals[name],
            "bins": timeline.providers[name].bins(),
            "cooldowns": timeline.providers[name].marks,
        }
        for name in busiest
    ]


def _errors(advisor: Advisor, recurring: list[ErrorTrend]) -> list[dict[str, Any]]:
    store = advisor.store
    errors = sorted(recurring, key=lambda error: (-error.count, error.latest.id))[:_MOST_ERRORS]
    examples = find_examples(advisor.layout, {error.latest.id for error in errors}, store.newest)
    return [
        {
            "text": error.latest.text,
            "category": error.latest.category,
            "session": error.latest.session,
            "count": error.count,
            "last": error.last,
            "bins": error.bins,
            "example": examples.get(error.latest.id),
        }
        for error in errors
    ]
