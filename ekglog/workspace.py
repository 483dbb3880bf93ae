"""The public face of ekglog."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ekglog.advice.advisor import Advisor, read_error
from ekglog.advice.answers import Advice, Lesson, Rank
from ekglog.advice.lessons import list_lessons
from ekglog.advice.ranks import rank_providers, split_candidate
from ekglog.errors import EkglogError
from ekglog.fold.engine import Engine
from ekglog.fold.follower import Progress
from ekglog.layout import Layout, find_workspace
from ekglog.publish.incidents import write_incidents
from ekglog.times import parse_time

if TYPE_CHECKING:
    from ekglog.health import Status
    from ekglog.tracking import Tracked

When = str | float | datetime | None


class Workspace:
    """A folder with a log of events. One object may be shared between threads and across a fork.

    With no `path`, the workspace is found as the command line finds it. Every query first catches up with the
    log. `at` is the time that cooldowns and waits are judged by: RFC 3339, epoch seconds or a datetime.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        root = find_workspace(os.getcwd()) if path is None else path
        self._found = root is not None
        self.layout = Layout(os.getcwd() if root is None else root)
        self.engine = Engine(self.layout, write_incidents)

    def __repr__(self) -> str:
        return f"Workspace({self.layout.root!r})"

    def __reduce__(self) -> tuple[type[Workspace], tuple[str]]:
        return Workspace, (self.layout.root,)

    def record(self, **fields: Any) -> None:
        """Append one event. `status` is required; `time` defaults to now."""
        from ekglog.log.append import append, check_fields

        self.require()
        check_fields(fields)
        append(self.layout, [fields])

    def track(self, **fields: Any) -> Tracked:
        """A context manager, sync or async, that records how its block ended and how long it took."""
        from ekglog.tracking import Tracked

        self.require()
        return Tracked(self.record, fields)

    def reset(self, *, task: str | None = None, provider: str | None = None) -> None:
        """Close a task's chains, or end the cooldown of a `provider` or `provider/model`."""
        if not task and not provider:
            raise EkglogError("nothing to reset; name a task or a provider")
        name, model = self.engine.read(lambda store: split_candidate(store, provider)) if provider else (None, None)
        self.record(kind="reset", task_id=task, provider=name, model=model)

    def advise(
        self,
        task: str | None = None,
        error: str | None = None,
        candidates: Iterable[str] | None = None,
        at: When = None,
        policy: str = "default",
        threshold: int | None = None,
    ) -> Advice:
        """What `task` should do about `error` (text, an `errsig` or a signature id), or about its worst chain."""
        clock, names, task = _clock(at), _names(candidates), None if task is None else str(task)
        text = None if error is None else str(error)
        if threshold is not None and threshold < 1:
            raise EkglogError(f"the threshold must be 1 or more, not {threshold}")
        if _is_classic(policy):
            from ekglog.advice.classic import classic_advice

            threshold = threshold or self.engine.read(lambda _: self.engine.settings.threshold)
            return classic_advice(self.layout, task or "", text, names, threshold, clock)
        return self.engine.read(
            lambda store: Advisor(store, self.layout, self.engine.settings, clock, threshold).advise(task, text, names)
        )

    def rank(
        self,
        candidates: Iterable[str] | None = None,
        error: str | None = None,
        at: When = None,
        policy: str = "default",
    ) -> list[Rank]:
        """The candidates (`provider` or `provider/model`), best first. With none, the providers in the log."""
        clock, names = _clock(at), _names(candidates)
        if _is_classic(policy):
            from ekglog.advice.classic import classic_ranks
            from ekglog.log.window import recent_events

            return classic_ranks(recent_events(self.layout.log), names, error)
        error_ids = read_error(str(error))[1] if error else ()
        return self.engine.read(lambda store: rank_providers(store, names, error_ids, clock))

    def lessons(self) -> list[Lesson]:
        """Errors that recur across sessions, with their fixes, most likely to be repeated first."""
        return self.engine.read(list_lessons)

    def overview(
        self, *, candidates: Iterable[str] | None = None, at: When = None, threshold: int | None = None
    ) -> dict[str, Any]:
        """All current advice, as in `advice.json`."""
        from ekglog.advice.overview import overview

        clock, names = _clock(at), _names(candidates)
        return self.engine.read(
            lambda store: overview(Advisor(store, self.layout, self.engine.settings, clock, threshold), names)
        )

    def status(self) -> Status:
        from ekglog.health import status

        return self.engine.read(lambda store: status(store, self.layout))

    def sync(self, *, progress: Progress | None = None) -> Status:
        """Catch up and write the snapshot and advice files. `progress` gets the bytes read and the bytes to read."""
        from ekglog.publish.publisher import Publisher

        if self.exists():
            self.engine.read(lambda _: None, progress=progress, must_store=True)
            publisher = Publisher(self.engine)
            publisher.publish_advice()
            publisher.publish_snapshot()
        return self.status()

    def rebuild(self, *, progress: Progress | None = None) -> Status:
        """Throw the derived state away, and `sync` from the oldest part of the log."""
        if self.exists():
            self.engine.start_over()
        return self.sync(progress=progress)

    def close(self) -> None:
        """Let go of the store. The next query opens it again."""
        self.engine.close()

    def exists(self) -> bool:
        from ekglog.log.parts import rotated_parts

        return self.layout.exists() or bool(rotated_parts(self.layout.log))

    def require(self) -> None:
        """Writing makes a workspace only if it was named."""
        if not self._found and not self.layout.exists():
            raise EkglogError(f"no workspace at or above {self.layout.root}; run `ekglog init` or pass --workspace")


def _clock(at: When) -> float:
    seconds = time.time() if at is None else parse_time(at)
    if seconds is None:
        raise EkglogError(f"cannot read the time {at!r:.60}; use RFC 3339 or epoch seconds")
    return seconds


def _names(candidates: Iterable[str] | None) -> list[str]:
    return [candidates] if isinstance(candidates, str) else list(candidates or ())


def _is_classic(policy: str) -> bool:
    if policy != "default" and policy != "classic":
        raise EkglogError(f"unknown policy {policy!r}; use 'default' or 'classic'")
    return policy == "classic"
