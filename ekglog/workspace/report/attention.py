"""Finds what needs attention now, and the open chains."""

from collections.abc import Iterator
from typing import NamedTuple

from ekglog.advice.insights.findings import Insight
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.answers import Advice, Rank
from ekglog.core.text import count, quoted
from ekglog.core.times import parse_time
from ekglog.state.trackers.providers import queries as providers
from ekglog.state.trackers.tasks import record_of
from ekglog.workspace.report.wording import minute

_MOST_OF_A_KIND = 3


class Concern(NamedTuple):
    """Something that needs attention. Text from events is in backticks."""

    urgent: bool
    label: str
    title: str
    detail: str
    section: str | None = None


class FailingTask(NamedTuple):
    """A task with an open chain, the advice that it gets, and the time of that chain's last strike."""

    task: str
    summary: str | None
    advice: Advice
    last: float


def open_chains(advisor: Advisor) -> list[FailingTask]:
    """Return the worst chain of each recent task: escalated first, then by strikes."""
    chains = []
    for task in advisor.recent_tasks():
        advice = advisor.advise_stored(task, None, ())
        if signature := advice.signature:
            last = max(chain.last for chain in advisor.open_chains(task) if chain.id == signature.id)
            about = record_of(advisor.store.tables, task) or record_of(advisor.store.tables, task.partition("/")[0])
            chains.append(FailingTask(task, about.summary if about else None, advice, last))
    return sorted(chains, key=lambda chain: (not chain.advice.should_escalate, -chain.advice.strikes))


def concerns(
    advisor: Advisor, chains: list[FailingTask], ranks: list[Rank], insights: list[Insight]
) -> Iterator[Concern]:
    alerts = providers.alerts(advisor.store.tables, _MOST_OF_A_KIND)
    for name, alert in alerts.items():
        fault, remedy = "rejects its credentials", "Renew the key"
        if alert["category"] == "quota":
            fault, remedy = "is out of quota", "Add credit or raise the limit"
        detail = f"It answered {quoted(alert['text'])} and has not succeeded since. {remedy}."
        yield Concern(True, "Provider", f"{quoted(name, 60)} {fault}", detail)
    stuck = [chain for chain in chains if chain.advice.should_escalate]
    for chain in stuck[:_MOST_OF_A_KIND]:
        yield Concern(True, "Escalated", f"{quoted(chain.task, 60)} is stuck", chain.advice.message, "chains")
    if more := len(stuck[_MOST_OF_A_KIND:]):
        yield Concern(True, "Escalated", f"And {count(more, 'more task')}", "", "chains")
    for rank in [rank for rank in ranks if rank.state == "cooling" and rank.name not in alerts][:_MOST_OF_A_KIND]:
        title = f"{quoted(rank.name, 60)} is best avoided until {minute(parse_time(rank.retry_at) or advisor.at)} UTC"
        yield Concern(False, "Cooling", title, f"It is {rank.reason}.")
    for insight in [insight for insight in insights if insight.type == "warning"][:_MOST_OF_A_KIND]:
        yield Concern(False, "Warning", insight.title, insight.description, "insights")
    if rejected := advisor.store.progress["rejected"]:
        title = f"{count(rejected, 'line')} of the log could not be read"
        yield Concern(False, "Log", title, "`ekglog status` gives the line numbers and causes.")
