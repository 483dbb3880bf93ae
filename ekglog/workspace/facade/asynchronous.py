"""Offers a workspace to code on an asyncio loop. Threads do the work, in lanes that do not hold each other up."""

from __future__ import annotations

import asyncio
import functools
import os
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from enum import Enum
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from ekglog.advice.templates.library import Templates
from ekglog.core.guard import Guard
from ekglog.state.fold.timely import checked_timeout
from ekglog.workspace.facade import Workspace
from ekglog.workspace.sessions.tracking import UNRECORDED, Tracked

P = ParamSpec("P")
T = TypeVar("T")
Blocking = TypeVar("Blocking")
Wrapped = TypeVar("Wrapped", covariant=True)


class _Lane(Enum):
    """A kind of work that has threads of its own. The value is how many it may start."""

    # One thread keeps events in the order of the calls.
    APPENDS = 1
    # These take turns at the engine's mutex, so more threads would only wait.
    UNTIMED = 4
    # These mostly sleep until their own deadline, and must not queue behind a later one.
    TIMED = 256


class _Twin(Generic[Wrapped]):
    def __init__(self, blocking: Wrapped, pools: dict[tuple[int, _Lane], ThreadPoolExecutor]) -> None:
        self.blocking = blocking
        self._pools = pools

    def _run(self, lane: _Lane, work: Callable[[], T]) -> asyncio.Future[T]:
        """Start the work. Cancelling drops it if it has not begun, unless it is an append."""
        # A forked child has none of its parent's threads.
        key = os.getpid(), lane
        pool = self._pools.get(key) or self._pools.setdefault(key, ThreadPoolExecutor(lane.value, "ekglog"))
        result = asyncio.wrap_future(pool.submit(work))
        return asyncio.shield(result) if lane is _Lane.APPENDS else result


def _twin(
    method: Callable[Concatenate[Blocking, P], T], lane: _Lane = _Lane.UNTIMED
) -> Callable[Concatenate[_Twin[Blocking], P], Coroutine[Any, Any, T]]:
    """Return the method as a coroutine function with the same signature and docstring."""

    @functools.wraps(method)
    async def twin(self: _Twin[Blocking], /, *args: P.args, **kwargs: P.kwargs) -> T:
        # To `record`, a `timeout` is a field like any other.
        if lane is _Lane.APPENDS or kwargs.get("timeout") is None:
            return await self._run(lane, lambda: method(self.blocking, *args, **kwargs))
        deadline = time.monotonic() + checked_timeout(kwargs["timeout"])

        def in_time_left() -> T:
            kwargs["timeout"] = max(deadline - time.monotonic(), 0.0)
            return method(self.blocking, *args, **kwargs)

        return await self._run(_Lane.TIMED, in_time_left)

    return twin


class AsyncTemplates(_Twin[Templates]):
    """What `AsyncWorkspace.template` is: the methods of `Workspace.template`, as coroutines."""

    create = _twin(Templates.create)
    show = _twin(Templates.show)
    list = _twin(Templates.list)
    get = _twin(Templates.get)
    delete = _twin(Templates.delete)
    stats = _twin(Templates.stats)
    inject = _twin(Templates.inject, _Lane.APPENDS)


class AsyncWorkspace(_Twin[Workspace]):
    """Has the methods of `Workspace` as coroutines. `blocking` is the `Workspace` that does the work.

    Cancelling a call ends the wait at once. Work that has begun is finished, and an event is always written.
    """

    def __init__(self, path: str | os.PathLike[str] | Workspace | None = None) -> None:
        super().__init__(path if isinstance(path, Workspace) else Workspace(path), {})
        self.layout = self.blocking.layout

    def __repr__(self) -> str:
        return f"AsyncWorkspace({self.layout.root!r})"

    def __reduce__(self) -> tuple[type[AsyncWorkspace], tuple[str]]:
        return AsyncWorkspace, (self.layout.root,)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @asynccontextmanager
    async def track(self, **fields: Any) -> AsyncIterator[Tracked]:
        """Record how the block of an `async with` ended and how long it took, even if its task is cancelled."""
        event: dict[str, Any] = {}
        tracked = Tracked(event.update, fields)
        await self.require()
        try:
            with tracked:
                yield tracked
        finally:
            await self._run(_Lane.APPENDS, Guard(UNRECORDED)(lambda: self.blocking.record(**event)))

    @property
    def template(self) -> AsyncTemplates:
        """Give access to the session templates: `create`, `list`, `get`, `show`, `delete`, `stats` and `inject`."""
        return AsyncTemplates(self.blocking.template, self._pools)

    record = _twin(Workspace.record, _Lane.APPENDS)
    exists = _twin(Workspace.exists, _Lane.APPENDS)
    require = _twin(Workspace.require, _Lane.APPENDS)
    reset = _twin(Workspace.reset)
    advise = _twin(Workspace.advise)
    rank = _twin(Workspace.rank)
    check = _twin(Workspace.check)
    brief = _twin(Workspace.brief)
    lessons = _twin(Workspace.lessons)
    lesson = _twin(Workspace.lesson)
    audit = _twin(Workspace.audit)
    add_lesson = _twin(Workspace.add_lesson)
    review = _twin(Workspace.review)
    propose_lesson = _twin(Workspace.propose_lesson)
    proposals = _twin(Workspace.proposals)
    edit_lesson = _twin(Workspace.edit_lesson)
    remove_lesson = _twin(Workspace.remove_lesson)
    share_lessons = _twin(Workspace.share_lessons)
    patterns = _twin(Workspace.patterns)
    checks = _twin(Workspace.checks)
    insights = _twin(Workspace.insights)
    feedback = _twin(Workspace.feedback)
    stats = _twin(Workspace.stats)
    report = _twin(Workspace.report)
    strategy = _twin(Workspace.strategy)
    similar = _twin(Workspace.similar)
    consolidate = _twin(Workspace.consolidate)
    overview = _twin(Workspace.overview)
    status = _twin(Workspace.status)
    sync = _twin(Workspace.sync)
    rebuild = _twin(Workspace.rebuild)
    rotate = _twin(Workspace.rotate)
    forget = _twin(Workspace.forget)
    link = _twin(Workspace.link)
    unlink = _twin(Workspace.unlink)
    close = _twin(Workspace.close)
