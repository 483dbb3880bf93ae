"""The part of `Workspace` that explores the history: insights, totals, strategies and templates."""

import os
from abc import ABC, abstractmethod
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
from ekglog.state.fold.timely import TimelyEngine
from ekglog.state.trackers.feedback import VERDICTS
from ekglog.workspace.facade.arguments import When, as_names, as_seconds
from ekglog.workspace.publish.item_ids import whole_id
from ekglog.workspace.publish.publisher import Publisher

T = TypeVar("T")


class AnalysisMethods(ABC):
    engine: TimelyEngine

    @abstractmethod
    def record(self, /, **fields: Any) -> None: ...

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
        _check_length(length)
        return Listing(
            *self._analyse(lambda analysis: analysis.patterns(length, min_frequency, hidden_too=all), timeout, session)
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
        _check_length(length)
        if type not in (None, *INSIGHT_TYPES):
            raise EkglogError(f"unknown type of insight {type!r}; use one of {', '.join(INSIGHT_TYPES)}")
        found, behind = self._analyse(lambda analysis: analysis.insights(length, hidden_too=all), timeout)
        return Listing([insight for insight in found if type in (None, insight.type)][:limit], behind)

    def feedback(self, id: str, verdict: str, *, source: str | None = None) -> None:
        """Mark a pattern, an insight or a lesson `helpful`, `unhelpful` or `neutral`. `source` says by what route."""
        if verdict not in VERDICTS:
            raise EkglogError(f"unknown feedback {verdict!r}; use one of {', '.join(VERDICTS)}")
        id = whole_id(self.engine, id)
        if not self._analyse(lambda analysis: analysis.knows(safe_name(id)))[0]:
            raise EkglogError(f"nothing has the id {id!r:.60}; `ekglog lessons`, `patterns` and `insights` list them")
        self.record(kind="feedback", item=id, value=verdict, source=source)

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
        untried = as_names(candidates)
        chosen, behind = self.engine.read_within(
            lambda store: choose_strategy(
                store, self.engine.settings, task_type, agent, task, algorithm, untried if explore else None
            ),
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
        return self.engine.read_within(lambda store: question(Publisher(self.engine).analysis(store, only)), timeout)


def _check_length(length: int) -> None:
    if length not in range(2, 6):
        raise EkglogError(f"a sequence's length must be from 2 to 5, not {length!r}")
