"""The public face of ekglog."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from ekglog.advice.policy.advisor import read_error
from ekglog.advice.policy.answers import Advice, Listing, Rank
from ekglog.advice.policy.classic import classic_advice, classic_ranks
from ekglog.advice.policy.overview import overview
from ekglog.advice.policy.ranks import rank_providers, split_candidate
from ekglog.advice.strategies.consolidate import consolidate
from ekglog.core.errors import EkglogError
from ekglog.core.settings import load_settings
from ekglog.state.fold.follower import Progress
from ekglog.state.log.rotate import rotate
from ekglog.state.log.window import recent_events
from ekglog.workspace.facade.base import When, as_names, as_seconds
from ekglog.workspace.facade.base import check_trust as check_trust
from ekglog.workspace.facade.lessons import LessonMethods
from ekglog.workspace.facade.linking import LinkMethods
from ekglog.workspace.publish.publisher import Publisher
from ekglog.workspace.sessions.tracking import Tracked

if TYPE_CHECKING:
    from ekglog.workspace.forgetting import Forgotten
    from ekglog.workspace.upkeep.health import Status

# `advise` gives the slow stage this long to get through a long backlog.
_SLOW_SEC = 0.3


class Workspace(LessonMethods, LinkMethods):
    """A folder with a log of events. One object may be shared between threads and across a fork.

    With no `path`, the workspace is found as the command line finds it, and refused if it came with a clone or
    a download. Every query first catches up with the log.
    `at` is the time that cooldowns and waits are judged by: RFC 3339, epoch seconds or a datetime.
    After `timeout` seconds a query answers from what is folded, and marks the answer `behind`.
    """

    def __repr__(self) -> str:
        return f"Workspace({self.layout.root!r})"

    def __reduce__(self) -> tuple[type[Workspace], tuple[str]]:
        return Workspace, (self.layout.root,)

    def track(self, **fields: Any) -> Tracked:
        """Return a context manager, sync or async, that records how its block ended and how long it took."""
        self.require()
        return Tracked(self.record, fields)

    def reset(self, *, task: str | None = None, provider: str | None = None, tool: str | None = None) -> None:
        """Close a task's chains, or end the cooldown of a `provider`, a `provider/model`, or a `tool` or host."""
        if not task and not provider and not tool:
            raise EkglogError("nothing to reset; name a task, a provider or a tool")
        name, model = None, None
        if provider:
            name, model = self.engine.read(lambda store: split_candidate(store, provider), slow_sec=0)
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
        clock, names, task = as_seconds(at), as_names(candidates), None if task is None else str(task)
        text = None if error is None else str(error)
        if threshold is not None and threshold < 1:
            raise EkglogError(f"the threshold must be 1 or more, not {threshold}")
        if _is_classic(policy):
            threshold = (
                threshold or self.engine.read_within(lambda _: self.engine.settings.threshold, timeout, slow_sec=0)[0]
            )
            return classic_advice(self.layout, task or "", text, names, threshold, clock)
        advice, behind = self.engine.read_within(
            lambda store: self._advisor(store, clock, threshold).advise(task, text, names),
            timeout,
            _SLOW_SEC,
            about=task or "",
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
        clock, names = as_seconds(at), as_names(candidates)
        if _is_classic(policy):
            return Listing(classic_ranks(recent_events(self.layout.log), names, error))
        error_ids = read_error(str(error))[1] if error else ()
        query = partial(rank_providers, candidates=names, error_ids=error_ids, at=clock)
        return Listing(*self.engine.read_within(query, timeout, slow_sec=0, about=""))

    def consolidate(self) -> dict[str, Any]:
        """Run the slow learner and publish what it finds. Returns the families of tasks, and counts of the rest."""
        if not self.exists():
            return self.engine.read(consolidate).summary()
        content = Publisher(self.engine).publish_knowledge()
        self.sync(exchange=False)
        return content.summary()

    def overview(
        self,
        *,
        candidates: Iterable[str] | None = None,
        at: When = None,
        threshold: int | None = None,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Return all current advice, as in `advice.json`."""
        clock, names = as_seconds(at), as_names(candidates)
        advisor = partial(self._advisor, at=clock, threshold=threshold)
        found, behind = self.engine.read_within(lambda store: overview(advisor(store), names), timeout)
        for advice in found["tasks"].values():
            advice["behind"] = behind
        return {**found, "behind": behind}

    def status(self) -> Status:
        """Report the counts, the daemon, the installed hooks, and any problems with their remedies."""
        from ekglog.workspace.upkeep.health import add_hooks

        return add_hooks(self._counts(), self.layout)

    def _counts(self, link_cause: str | None = None) -> Status:
        from ekglog.workspace.forgetting.agreement import awaited_agreement
        from ekglog.workspace.link.relay import link_problems, link_state
        from ekglog.workspace.upkeep.health import status

        report = self.engine.read(lambda store: status(store, self.layout))
        if awaited := awaited_agreement(self.layout, self.engine.settings):
            report.problems.append(awaited)
        report.link = link_state(self.layout, link_cause)
        if report.link and report.link.cause:
            report.problems.append(f"The last exchange with other hosts failed: {report.link.cause}.")
        report.problems += link_problems(self.layout)
        return report

    def sync(self, *, progress: Progress | None = None, exchange: bool = True) -> Status:
        """Catch up and write the published files. `progress` gets the bytes read and the bytes to read.

        A linked workspace first exchanges events, unless `exchange` is false. If that fails, `link.cause` says why.
        """
        from ekglog.workspace.forgetting import apply_retention
        from ekglog.workspace.link.erasing import erase

        cause = None
        if self.exists():
            consolidated = os.path.exists(self.layout.knowledge)
            cause = self._exchange() if exchange else None
            if (settings := load_settings(self.layout.settings)).keep_days:
                # Folding notes when undated lines were first seen, by which they age.
                self.engine.read(lambda _: None, slow_sec=0)
            apply_retention(self.layout, settings, erase)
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
        return rotate(self.layout)

    def forget(
        self,
        *,
        session: str | None = None,
        task: str | None = None,
        where: str | None = None,
        text: str | None = None,
        before: When = None,
        keep_days: float | None = None,
        dry_run: bool = False,
    ) -> Forgotten:
        """Erase a session, a task, the events `where` FIELD=VALUE or `before` a time, or a text. It does not ask.

        `keep_days` repeats the setting of that name, and agrees to it: older events go now, and from now on.
        """
        from ekglog.workspace.forgetting import choose, forget
        from ekglog.workspace.forgetting.agreement import agree
        from ekglog.workspace.forgetting.retention import expired
        from ekglog.workspace.forgetting.selection import ONE_SELECTOR
        from ekglog.workspace.link.erasing import erase

        if keep_days is None:
            selection = choose(session=session, task=task, where=where, text=text, before=before)
        elif (session, task, where, text, before) == (None,) * 5:
            selection = expired(self.layout, keep_days)
        else:
            raise EkglogError(ONE_SELECTOR)
        if not self.exists():
            raise EkglogError(f"no workspace at {self.layout.root}, so there is nothing to forget; pass --workspace")
        consolidated = os.path.exists(self.layout.knowledge)
        if before is not None or keep_days:
            self.engine.read(lambda _: None, slow_sec=0)
        if dry_run:
            return forget(self.layout, selection, dry_run=True, by_age=bool(keep_days))
        if keep_days:
            agree(self.layout, keep_days)
        forgotten = erase(self.layout, selection, by_age=bool(keep_days))
        forgotten.pending = forgotten.pending or self._exchange()
        self.close()
        self.consolidate() if consolidated else self.sync(exchange=False)
        return forgotten

    def close(self) -> None:
        """Let go of the store. The next query opens it again."""
        self.engine.close()


def _is_classic(policy: str) -> bool:
    if policy != "default" and policy != "classic":
        raise EkglogError(f"unknown policy {policy!r}; use 'default' or 'classic'")
    return policy == "classic"
