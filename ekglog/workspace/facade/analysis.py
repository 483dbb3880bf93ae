"""The part of `Workspace` that explores the history: insights, totals, strategies and templates."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ekglog.advice.checks.queries import Checks, all_checks
from ekglog.advice.insights.analysis import Analysis
from ekglog.advice.insights.findings import INSIGHT_TYPES, Insight, Pattern
from ekglog.advice.insights.stats import stats
from ekglog.advice.policy.answers import Listing
from ekglog.advice.policy.strategies import choose_strategy
from ekglog.advice.strategies.similar import SimilarTask, similar_tasks
from ekglog.advice.strategies.strategy import Strategy
from ekglog.advice.templates.library import Templates
from ekglog.core.errors import EkglogError
from ekglog.core.text import safe_name
from ekglog.state.trackers.feedback import VERDICTS
from ekglog.workspace.facade.base import When, WorkspaceBase, as_names, as_seconds
from ekglog.workspace.publish.insight_files import analysis_of

T = TypeVar("T")


class AnalysisMethods(WorkspaceBase):
    def checks(self, *, timeout: float | None = None) -> Checks:
        """List the project's tests, builds and linters as they really pass, and what is failing or flaky."""
        found, behind = self.engine.read_within(lambda store: all_checks(store.tables), timeout)
        found.behind = behind
        return found

    def patterns(
        self,
        length: int = 3,
        min_frequency: int = 5,
        *,
        session: str | None = None,
        all: bool = False,
        timeout: float | None = None,
    ) -> Listing[Pattern]:
        """List sequences of 2 to 5 tool calls, most frequent first. `all` adds those marked unhelpful."""
        return Listing(
            *self._analyse(lambda each: list(each.patterns(length, min_frequency, hidden_too=all)), timeout, session)
        )

    def insights(
        self,
        type: str | None = None,
        limit: int | None = None,
        *,
        length: int = 3,
        all: bool = False,
        timeout: float | None = None,
    ) -> Listing[Insight]:
        """List what the history shows, by impact. `all` adds those marked unhelpful."""
        if type not in (None, *INSIGHT_TYPES):
            raise EkglogError(f"unknown type of insight {type!r}; use one of {', '.join(INSIGHT_TYPES)}")
        found, behind = self._analyse(lambda analysis: analysis.insights(length, hidden_too=all), timeout)
        return Listing([insight for insight in found if type in (None, insight.type)][:limit], behind)

    def feedback(self, id: str, verdict: str, *, source: str | None = None) -> str:
        """Mark a pattern, an insight or a lesson `helpful`, `unhelpful` or `neutral`, and return its whole id.

        `source` says by what route the feedback came.
        """
        if verdict not in VERDICTS:
            raise EkglogError(f"unknown feedback {verdict!r}; use one of {', '.join(VERDICTS)}")
        whole, _ = self._analyse(lambda analysis: analysis.full_id(safe_name(id)))
        self.record(kind="feedback", item=whole, value=verdict, source=source)
        return whole

    def stats(self, window: str = "24h", *, at: When = None, timeout: float | None = None) -> dict[str, Any]:
        """Return the totals since `window` (such as `6h`, `7d` or `all`) before `at`."""
        clock = as_seconds(at)
        totals, behind = self.engine.read_within(lambda store: stats(store, window, clock), timeout)
        return {**totals, "behind": behind}

    def report(
        self, output: str | os.PathLike[str] | None = None, *, window: str = "auto", at: When = None
    ) -> dict[str, Any]:
        """Write the HTML report, by default to `memory/ekg/report.html`. Returns its `path` and the span it covers."""
        from ekglog.workspace.report.writer import write_report

        return write_report(self.engine, None if output is None else os.fspath(output), window, as_seconds(at))

    def strategy(
        self,
        task_type: str | None = None,
        agent: str | None = None,
        *,
        task: str | None = None,
        algorithm: str = "counts",
        explore: bool = False,
        candidates: Iterable[str] | None = None,
        timeout: float | None = None,
    ) -> Strategy:
        """Pick the best strategy for a type of task, or with `explore` draw one from those known and `candidates`."""
        untried = as_names(candidates) if explore else None
        chosen, behind = self.engine.read_within(
            lambda store: choose_strategy(store, self.engine.settings, task_type, agent, task, algorithm, untried),
            timeout,
        )
        chosen.behind = behind
        return chosen

    def similar(self, text: str, limit: int = 5, *, timeout: float | None = None) -> Listing[SimilarTask]:
        """Find past tasks and sessions whose summary is like `text`, closest first."""
        return Listing(*self.engine.read_within(lambda store: similar_tasks(store, text, limit), timeout))

    @property
    def template(self) -> Templates:
        """Give access to the session templates: `create`, `list`, `get`, `show`, `delete`, `stats` and `inject`."""
        return Templates(self.engine, self.record)

    def _analyse(
        self, question: Callable[[Analysis], T], timeout: float | None = None, session: str | None = None
    ) -> tuple[T, bool]:
        only = None if session is None else safe_name(session)
        return self.engine.read_within(lambda store: question(analysis_of(store, self.layout, only)), timeout)
