"""The public face of ekglog."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from ekglog.advice.advisor import Advisor, read_error
from ekglog.advice.answers import Advice, Listing, Rank
from ekglog.advice.ranks import rank_providers, split_candidate
from ekglog.base.errors import EkglogError
from ekglog.base.layout import Layout, find_workspace
from ekglog.base.text import safe_name
from ekglog.base.times import parse_time
from ekglog.fold.follower import Progress
from ekglog.fold.timely import TimelyEngine
from ekglog.lessons.written import find_written_root
from ekglog.publish.incidents import write_incidents
from ekglog.trackers.feedback import VERDICTS
from ekglog.workspace.lessons import LessonMethods
from ekglog.workspace.linking import LinkMethods

if TYPE_CHECKING:
    from ekglog.forgetting import Forgotten
    from ekglog.insights.analysis import Analysis
    from ekglog.insights.findings import Insight, Pattern
    from ekglog.learning.similar import SimilarTask
    from ekglog.learning.strategy import Strategy
    from ekglog.live.tracking import Tracked
    from ekglog.templates.library import Templates
    from ekglog.upkeep.health import Status

T = TypeVar("T")
When = str | float | datetime | None


class Workspace(LessonMethods, LinkMethods):
    """A folder with a log of events. One object may be shared between threads and across a fork.

    With no `path`, the workspace is found as the command line finds it. Every query first catches up with the
    log. `at` is the time that cooldowns and waits are judged by: RFC 3339, epoch seconds or a datetime.
    After `timeout` seconds a query answers from what is folded, and marks the answer `behind`.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        root = find_workspace(os.getcwd()) if path is None else path
        self._found = root is not None
        # A fresh clone has the repository's lessons, and no workspace yet.
        self.layout = Layout(find_written_root(os.getcwd()) or os.getcwd() if root is None else root)
        self.engine = TimelyEngine(self.layout, write_incidents)

    def __repr__(self) -> str:
        return f"Workspace({self.layout.root!r})"

    def __reduce__(self) -> tuple[type[Workspace], tuple[str]]:
        return Workspace, (self.layout.root,)

    def record(self, /, **fields: Any) -> None:
        """Append one event. `status` is required; `time` defaults to now."""
        from ekglog.log.append import append, check_fields

        self.require()
        check_fields(fields)
        append(self.layout, [fields])

    def track(self, **fields: Any) -> Tracked:
        """Return a context manager, sync or async, that records how its block ended and how long it took."""
        from ekglog.live.tracking import Tracked

        self.require()
        return Tracked(self.record, fields)

    def reset(self, *, task: str | None = None, provider: str | None = None, tool: str | None = None) -> None:
        """Close a task's chains, or end the cooldown of a `provider`, a `provider/model`, or a `tool` or host."""
        if not task and not provider and not tool:
            raise EkglogError("nothing to reset; name a task, a provider or a tool")
        name, model = self.engine.read(lambda store: split_candidate(store, provider)) if provider else (None, None)
        self.record(kind="reset", task_id=task, provider=name, model=model, tool=tool)

    def advise(
        self,
        task: str | None = None,
        error: str | None = None,
        candidates: Iterable[str] | None = None,
        at: When = None,
        policy: str = "default",
        threshold: int | None = None,
        *,
        timeout: float | None = None,
    ) -> Advice:
        """Say what `task` should do about `error` (text, an `errsig` or a signature id), or its worst chain."""
        clock, names, task = _clock(at), _names(candidates), None if task is None else str(task)
        text = None if error is None else str(error)
        if threshold is not None and threshold < 1:
            raise EkglogError(f"the threshold must be 1 or more, not {threshold}")
        if _is_classic(policy):
            from ekglog.advice.classic import classic_advice

            threshold = threshold or self.engine.read_within(lambda _: self.engine.settings.threshold, timeout)[0]
            return classic_advice(self.layout, task or "", text, names, threshold, clock)
        advice, behind = self.engine.read_within(
            lambda store: Advisor(store, self.layout, self.engine.settings, clock, threshold).advise(task, text, names),
            timeout,
        )
        advice.behind = behind
        return advice

    def rank(
        self,
        candidates: Iterable[str] | None = None,
        error: str | None = None,
        at: When = None,
        policy: str = "default",
        *,
        timeout: float | None = None,
    ) -> Listing[Rank]:
        """Rank the candidates (`provider` or `provider/model`), or else the providers in the log, best first."""
        clock, names = _clock(at), _names(candidates)
        if _is_classic(policy):
            from ekglog.advice.classic import classic_ranks
            from ekglog.log.window import recent_events

            return Listing(classic_ranks(recent_events(self.layout.log), names, error))
        error_ids = read_error(str(error))[1] if error else ()
        return Listing(*self.engine.read_within(lambda store: rank_providers(store, names, error_ids, clock), timeout))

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
        from ekglog.insights.findings import INSIGHT_TYPES

        _check_length(length)
        if type not in (None, *INSIGHT_TYPES):
            raise EkglogError(f"unknown type of insight {type!r}; use one of {', '.join(INSIGHT_TYPES)}")
        found, behind = self._analyse(lambda analysis: analysis.insights(length, hidden_too=all), timeout)
        return Listing([insight for insight in found if type in (None, insight.type)][:limit], behind)

    def feedback(self, id: str, verdict: str, *, source: str | None = None) -> None:
        """Mark a pattern, an insight or a lesson `helpful`, `unhelpful` or `neutral`. `source` says by what route."""
        from ekglog.publish.item_ids import whole_id

        if verdict not in VERDICTS:
            raise EkglogError(f"unknown feedback {verdict!r}; use one of {', '.join(VERDICTS)}")
        id = whole_id(self.engine, id)
        if not self._analyse(lambda analysis: analysis.knows(safe_name(id)))[0]:
            raise EkglogError(f"nothing has the id {id!r:.60}; `ekglog lessons`, `patterns` and `insights` list them")
        self.record(kind="feedback", item=id, value=verdict, source=source)

    def stats(self, window: str = "24h", *, at: When = None, timeout: float | None = None) -> dict[str, Any]:
        """Return the totals since `window` (such as `6h`, `7d` or `all`) before `at`."""
        from ekglog.insights.stats import stats

        clock = _clock(at)
        totals, behind = self.engine.read_within(lambda store: stats(store, window, clock), timeout)
        return {**totals, "behind": behind}

    def report(
        self, output: str | os.PathLike[str] | None = None, *, window: str = "auto", at: When = None
    ) -> dict[str, Any]:
        """Write the HTML report, by default to `memory/ekg/report.html`. Returns its `path` and the span it covers."""
        from ekglog.report.writer import write_report

        return write_report(self.engine, None if output is None else os.fspath(output), window, _clock(at))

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
        from ekglog.advice.strategies import choose_strategy

        untried = _names(candidates)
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
        from ekglog.learning.similar import similar_tasks

        return Listing(*self.engine.read_within(lambda store: similar_tasks(store, text, limit), timeout))

    def consolidate(self) -> dict[str, Any]:
        """Run the slow learner and publish what it finds. Returns the families of tasks, and counts of the rest."""
        from ekglog.learning.consolidate import consolidate, summary
        from ekglog.publish.publisher import Publisher

        if not self.exists():
            return summary(self.engine.read(consolidate))
        content = Publisher(self.engine).publish_knowledge()
        self.sync(exchange=False)
        return summary(content)

    @property
    def template(self) -> Templates:
        """Give access to the session templates: `create`, `list`, `get`, `show`, `delete`, `stats` and `inject`."""
        from ekglog.templates.library import Templates

        return Templates(self.engine, self.record)

    def _analyse(
        self, question: Callable[[Analysis], T], timeout: float | None = None, session: str | None = None
    ) -> tuple[T, bool]:
        from ekglog.publish.publisher import Publisher

        only = None if session is None else safe_name(session)
        return self.engine.read_within(lambda store: question(Publisher(self.engine).analysis(store, only)), timeout)

    def overview(
        self,
        *,
        candidates: Iterable[str] | None = None,
        at: When = None,
        threshold: int | None = None,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Return all current advice, as in `advice.json`."""
        from ekglog.advice.overview import overview

        clock, names = _clock(at), _names(candidates)
        found, behind = self.engine.read_within(
            lambda store: overview(Advisor(store, self.layout, self.engine.settings, clock, threshold), names), timeout
        )
        for advice in found["tasks"].values():
            advice["behind"] = behind
        return {**found, "behind": behind}

    def status(self) -> Status:
        """Report the counts, the daemon, the installed hooks, and any problems with their remedies."""
        from ekglog.upkeep.health import add_hooks

        return add_hooks(self._counts(), self.layout)

    def _counts(self, link_cause: str | None = None) -> Status:
        from ekglog.link.settings import is_linked
        from ekglog.upkeep.health import status

        report = self.engine.read(lambda store: status(store, self.layout))
        if is_linked(self.layout):
            from ekglog.link.relay import forgetting_problems, link_state

            report.link = link_state(self.layout, link_cause)
            if report.link and report.link.cause:
                report.problems.append(f"The last exchange with other hosts failed: {report.link.cause}.")
            report.problems += forgetting_problems(self.layout)
        return report

    def sync(self, *, progress: Progress | None = None, exchange: bool = True) -> Status:
        """Catch up and write the published files. `progress` gets the bytes read and the bytes to read.

        A linked workspace first exchanges events, unless `exchange` is false. If that fails, `link.cause` says why.
        """
        from ekglog.base.config import load_settings
        from ekglog.forgetting import apply_retention
        from ekglog.link.erasing import erase
        from ekglog.publish.publisher import Publisher

        cause = None
        if self.exists():
            consolidated = os.path.exists(self.layout.knowledge)
            cause = self._exchange() if exchange else None
            apply_retention(self.layout, load_settings(self.layout.settings), erase)
            self.engine.read(lambda _: None, progress=progress, must_store=True)
            publisher = Publisher(self.engine)
            if consolidated and not os.path.exists(self.layout.knowledge):
                publisher.publish_knowledge()
            publisher.publish_advice()
            publisher.publish_snapshot()
            publisher.publish_insights()
        return self._counts(cause)

    def rebuild(self, *, progress: Progress | None = None) -> Status:
        """Throw the derived state away, and `sync` from the oldest part of the log."""
        if self.exists():
            self.engine.start_over()
            if os.path.exists(self.layout.knowledge):
                self.engine.read(lambda _: None, progress=progress, must_store=True)
                self.consolidate()
        return self.sync(progress=progress, exchange=False)

    def rotate(self) -> str | None:
        """Turn the live log into a dated part of the history. Returns its path, or None if the log is empty."""
        from ekglog.log.rotate import rotate

        return rotate(self.layout)

    def forget(
        self,
        *,
        session: str | None = None,
        task: str | None = None,
        where: str | None = None,
        text: str | None = None,
        before: When = None,
        dry_run: bool = False,
    ) -> Forgotten:
        """Erase a session, a task, the events `where` FIELD=VALUE or `before` a time, or a text. It does not ask."""
        from ekglog.forgetting import choose, forget
        from ekglog.link.erasing import erase
        from ekglog.link.settings import load_link

        selection = choose(session=session, task=task, where=where, text=text, before=before)
        if not self.exists():
            raise EkglogError(f"no workspace at {self.layout.root}, so there is nothing to forget; pass --workspace")
        consolidated = os.path.exists(self.layout.knowledge)
        if dry_run:
            return forget(self.layout, selection, dry_run=True)
        forgotten = erase(self.layout, selection)
        if link := load_link(self.layout):
            forgotten.pending = "this host is linked with --pull-only" if link.pull_only else self._exchange()
        self.close()
        self.consolidate() if consolidated else self.sync(exchange=False)
        return forgotten

    def close(self) -> None:
        """Let go of the store. The next query opens it again."""
        self.engine.close()

    def exists(self) -> bool:
        return self.engine.has_log()

    def require(self) -> None:
        """Raise unless there is a workspace, or one was named for writing to make."""
        if not self._found and not self.layout.exists():
            raise EkglogError(f"no workspace at or above {self.layout.root}; run `ekglog init` or pass --workspace")


def _clock(at: When) -> float:
    seconds = time.time() if at is None else parse_time(at)
    if seconds is None:
        raise EkglogError(f"cannot read the time {at!r:.60}; use RFC 3339 or epoch seconds")
    return seconds


def _names(candidates: Iterable[str] | None) -> list[str]:
    return [candidates] if isinstance(candidates, str) else list(candidates or ())


def _check_length(length: int) -> None:
    if length not in range(2, 6):
        raise EkglogError(f"a sequence's length must be from 2 to 5, not {length!r}")


def _is_classic(policy: str) -> bool:
    if policy != "default" and policy != "classic":
        raise EkglogError(f"unknown policy {policy!r}; use 'default' or 'classic'")
    return policy == "classic"
