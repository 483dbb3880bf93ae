"""Defines the Prometheus metrics. No label takes more than a fixed number of values, whatever the events hold.

To add figures, write a class with a `collect` method and register it in `Metrics.registry`. It runs in a thread.
"""

import time
from collections.abc import Iterator
from contextlib import closing

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ekglog.advice.insights.stats import stats
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.ranks import rank_providers
from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.tail import Tail
from ekglog.state.store.database import Store
from ekglog.workspace.facade import Workspace
from ekglog.workspace.link.relay import link_state
from ekglog.workspace.upkeep.health import LinkState, daemon_state

_CATCH_UP_SEC = 0.5
_LABEL_CHARS = 80
_BUCKETS_SEC = (0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics:
    def __init__(self, root: str) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter("ekglog_http_requests", "Requests answered.", ("route", "code"), registry=registry)
        self.request_seconds = Histogram(
            "ekglog_http_request_seconds", "Time to answer.", ("route",), buckets=_BUCKETS_SEC, registry=registry
        )
        self.body_bytes = Gauge("ekglog_http_body_bytes", "Request bodies held in memory.", registry=registry)
        self.accepted = Counter("ekglog_events_accepted", "Events that this server logged.", registry=registry)
        self.rejected = Counter("ekglog_events_rejected", "Events and spans that it rejected.", registry=registry)
        ProcessCollector(namespace="ekglog", registry=registry)
        registry.register(_WorkspaceCollector(Workspace(root)))


def _link_metrics(link: LinkState) -> Iterator[Metric]:
    yield GaugeMetricFamily("ekglog_link_connected", "1 if the last exchange reached the broker.", int(link.connected))
    yield GaugeMetricFamily("ekglog_link_unsent", "Events that the broker has yet to acknowledge.", link.unsent)
    yield GaugeMetricFamily("ekglog_link_unread", "Messages of the stream that have yet to be read.", link.unread)
    yield GaugeMetricFamily("ekglog_link_skipped", "Malformed messages and lines from the stream.", link.skipped)
    failing = GaugeMetricFamily("ekglog_link_failing", "1 if the last exchange failed.", labels=("cause",))
    failing.add_metric((one_line(link.cause or "", 2 * _LABEL_CHARS),), int(bool(link.cause)))
    yield failing


def _agent_metrics(store: Store, now: float) -> Iterator[Metric]:
    """Yield the last day's figures of the busiest agents. They are gauges, since `forget` can lower any of them."""
    agents = {one_line(row["name"], _LABEL_CHARS): row for row in stats(store, "24h", now)["by_agent"]}
    for figure in ("calls", "errors", "tokens_in", "tokens_out", "cost_usd"):
        family = GaugeMetricFamily(f"ekglog_agent_{figure}", f"`{figure}` in the last 24 hours.", labels=("agent",))
        for name, row in agents.items():
            family.add_metric((name,), row[figure])
        yield family


class _WorkspaceCollector(Collector):
    """Reports what the workspace knows, whoever wrote the events."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def collect(self) -> Iterator[Metric]:
        daemon = daemon_state(self._workspace.layout)
        is_working = daemon.running and not daemon.error
        yield GaugeMetricFamily("ekglog_daemon_up", "1 if a daemon runs and its last pass worked.", int(is_working))
        try:
            found, _ = self._workspace.engine.read_within(self._from_store, _CATCH_UP_SEC)
        except (EkglogError, OSError, LogMoved):
            found = []
        yield GaugeMetricFamily("ekglog_store_up", "1 if the store could be read for this scrape.", int(bool(found)))
        yield from found
        if link := link_state(self._workspace.layout):
            yield from _link_metrics(link)

    def _from_store(self, store: Store) -> list[Metric]:
        layout, progress, now = self._workspace.layout, store.progress, time.time()
        with closing(Tail(layout.log, progress["position"])) as tail:
            unread = tail.unread_bytes()
        advisor = Advisor(store, layout, self._workspace.engine.settings, now)
        cooling = GaugeMetricFamily("ekglog_provider_cooling", "1 while a provider cools down.", labels=("provider",))
        score = GaugeMetricFamily("ekglog_provider_score", "A provider's score in `rank`.", labels=("provider",))
        # `rank_providers` lists only those that were called last.
        ranks = {one_line(rank.name, _LABEL_CHARS): rank for rank in rank_providers(store, (), (), now)}
        for name, rank in ranks.items():
            cooling.add_metric((name,), int(rank.state == "cooling"))
            score.add_metric((name,), rank.score)
        return [
            GaugeMetricFamily("ekglog_log_events", "Events read from the log.", progress["events"]),
            GaugeMetricFamily("ekglog_log_rejected", "Lines of the log that are no event.", progress["rejected"]),
            GaugeMetricFamily("ekglog_backlog_bytes", "The part of the log that has yet to be read.", unread),
            GaugeMetricFamily("ekglog_open_escalations", "Tasks that should escalate.", advisor.count_escalated()),
            cooling,
            score,
            *_agent_metrics(store, now),
        ]
