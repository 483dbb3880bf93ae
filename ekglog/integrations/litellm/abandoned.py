"""Notices the attempts that a caller gave up on, for which LiteLLM calls no callback, and judges which of them hung."""

from __future__ import annotations

import _thread
import asyncio
import gc
import inspect
import math
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from statistics import median
from types import FrameType
from typing import Any

from litellm import CustomStreamWrapper

# It is given the seconds for which the caller had been waiting in vain.
Listener = Callable[[float], None]

_QUICK_SEC = 0.8
_LONG_SEC = 10.0
_SLOWER = 2
_IN_A_ROW_OVERDUE, _IN_A_ROW_UNKNOWN, _IN_A_ROW_EARLY = 2, 3, 6
_REMEMBERED = 20


class HangJudge:
    """Tells a deployment that hangs from a caller in a hurry, by how long its recent answers took."""

    def __init__(self) -> None:
        self._waits: dict[tuple[str, str, bool], deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        # How many calls in a row were given up, and when the last was.
        self._unanswered: dict[tuple[str, str], tuple[int, float]] = {}

    def answered(self, provider: str, model: str, is_stream: bool, seconds: float) -> None:
        """Note how long an answer, or a stream's first chunk, took."""
        self._unanswered.pop((provider, model), None)
        for name in (provider, ""):
            self._waits[name, model, is_stream].append(seconds)

    def gave_up(self, provider: str, model: str, is_stream: bool, seconds: float, at: float) -> bool:
        """Note that a caller gave up after `seconds` of silence, and return whether the deployment is to blame."""
        if seconds < _QUICK_SEC:
            return False
        in_a_row, last = self._unanswered.get((provider, model), (0, -math.inf))
        # Calls that waited side by side, as when one user cancels a batch, count once.
        if at - seconds >= last:
            in_a_row += 1
            self._unanswered[provider, model] = in_a_row, at
        usual = tuple(self._waits.get((provider, model, is_stream)) or self._waits.get(("", model, is_stream)) or ())
        if seconds >= max(_LONG_SEC, _SLOWER * max(usual, default=0)):
            return True
        if not usual:
            return in_a_row >= _IN_A_ROW_UNKNOWN
        return in_a_row >= (_IN_A_ROW_OVERDUE if seconds >= _SLOWER * median(usual) else _IN_A_ROW_EARLY)


def watch_call(listen: Callable[[], Listener]) -> None:
    """Tell a listener if the async LiteLLM call that is running this code is cancelled, or its stream is left.

    `listen` gives the listener as the call returns, before a retry can change LiteLLM's details of it.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "wrapper_async":
        frame = frame.f_back
    if not frame or not (task := asyncio.current_task()):
        return
    started, cancellations, owner = time.monotonic(), task.cancelling(), weakref.ref(task)

    def ended(frame: FrameType) -> None:
        if (task := owner()) and task.cancelling() > cancellations:
            listen()(time.monotonic() - started)
        # No callback is shown the stream that a call returns.
        elif isinstance(stream := frame.f_locals.get("result"), CustomStreamWrapper):
            _watch_stream(stream, listen())

    def attach(task: asyncio.Task[Any], frame: FrameType) -> None:
        # The task may outlive the call, as under `asyncio.timeout`. The coroutine is freed the moment that it ends.
        if coroutine := _coroutine_of(task, frame):
            weakref.finalize(coroutine, ended, frame).atexit = False

    # What a task awaits can be seen only while it is suspended.
    task.get_loop().call_soon(attach, task, frame)


def _coroutine_of(task: asyncio.Task[Any], frame: FrameType) -> object:
    step: Any = task.get_coro()
    while step is not None and getattr(step, "cr_frame", None) is not frame:
        links = [name for name in ("cr_await", "ag_await", "gi_yieldfrom") if hasattr(step, name)]
        # The awaitable of an async generator names its generator to nobody but the garbage collector.
        inner = (each for each in gc.get_referents(step) if inspect.isasyncgen(each) or inspect.iscoroutine(each))
        step = getattr(step, links[0]) if links else next(inner, None)
    return step


def _watch_stream(stream: Any, listener: Listener) -> None:
    """Wrap this one stream's reads. Only there does a stream that is silent differ from one that nobody is reading."""
    dropped: weakref.finalize[Any, Any] | None = None

    class WatchedStream(type(stream)):  # type: ignore[misc]
        async def __anext__(self) -> Any:
            nonlocal dropped
            started = time.monotonic()
            # The collector may run while any lock is held, so the work goes to a thread whose start takes none.
            dropped = dropped or weakref.finalize(self, _thread.start_new_thread, listener, (0.0,))
            dropped.atexit = False
            try:
                return await super().__anext__()
            except BaseException as error:
                # LiteLLM logs the stream's end and its errors itself.
                if dropped.detach() and isinstance(error, asyncio.CancelledError):
                    listener(time.monotonic() - started)
                raise

    stream.__class__ = WatchedStream
