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
from functools import cache, wraps
from statistics import median
from types import FrameType
from typing import Any

from litellm.litellm_core_utils.streaming_handler import CustomStreamWrapper

# It is given LiteLLM's details of the call, and the seconds for which the caller had been waiting in vain.
Listener = Callable[[dict[str, Any], float], None]

_QUICK_SEC = 0.8
_LONG_SEC = 10.0
_SLOWER = 2
_IN_A_ROW_OVERDUE, _IN_A_ROW_UNKNOWN, _IN_A_ROW_EARLY = 2, 3, 6
_REMEMBERED = 20
_stream_listeners: list[weakref.WeakMethod[Listener]] = []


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


def watch_call(details: dict[str, Any], listener: Listener) -> None:
    """Tell `listener` if the async LiteLLM call that is running this code gets cancelled."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "wrapper_async":
        frame = frame.f_back
    if not frame or not (task := asyncio.current_task()):
        return
    started, cancellations, owner = time.monotonic(), task.cancelling(), weakref.ref(task)

    def ended() -> None:
        if (task := owner()) and task.cancelling() > cancellations:
            listener(details, time.monotonic() - started)

    def attach(task: asyncio.Task[Any], frame: FrameType) -> None:
        # The task may outlive the call, as under `asyncio.timeout`. The coroutine is freed the moment that it ends.
        if coroutine := _coroutine_of(task, frame):
            weakref.finalize(coroutine, ended).atexit = False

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


def watch_streams(listener: Listener) -> None:
    """Tell the method `listener`, while its object lives, of each stream that is left before its end."""
    _wrap_stream_reads()
    _stream_listeners.append(weakref.WeakMethod(listener, _stream_listeners.remove))


@cache
def _wrap_stream_reads() -> None:
    """Wrap LiteLLM's reads. Only there does a stream that is silent differ from one that nobody is reading."""
    read, read_async = CustomStreamWrapper.__next__, CustomStreamWrapper.__anext__

    @wraps(read)
    def watched(stream: Any) -> Any:
        dropped = _on_drop(stream)
        try:
            return read(stream)
        except Exception:
            dropped.detach()
            raise

    @wraps(read_async)
    async def watched_async(stream: Any) -> Any:
        dropped, started = _on_drop(stream), time.monotonic()
        try:
            return await read_async(stream)
        except asyncio.CancelledError:
            if dropped.detach():
                _tell(_details(stream), time.monotonic() - started)
            raise
        except Exception:
            # The end of the stream comes here too. LiteLLM logs both.
            dropped.detach()
            raise

    CustomStreamWrapper.__next__ = watched  # type: ignore[method-assign,assignment]
    CustomStreamWrapper.__anext__ = watched_async  # type: ignore[method-assign,assignment]


def _on_drop(stream: Any) -> weakref.finalize[Any, Any]:
    dropped: weakref.finalize[Any, Any] | None = vars(stream).get("_ekglog_dropped")
    if dropped is None:
        # The collector may run while any lock is held, so the work goes to a thread whose start takes none.
        dropped = weakref.finalize(stream, _thread.start_new_thread, _tell, (_details(stream), 0.0))
        dropped.atexit = False
        stream._ekglog_dropped = dropped
    return dropped


def _details(stream: Any) -> dict[str, Any]:
    """Return a copy without LiteLLM's objects, which may refer to the stream and so would keep it alive."""
    details = getattr(stream.logging_obj, "model_call_details", None) or {}
    params = details.get("litellm_params") or {}
    kept = ("model", "custom_llm_provider", "litellm_call_id", "start_time", "api_call_start_time", "cache_hit")
    return {name: details.get(name) for name in kept} | {"stream": True, "litellm_params": _plain(params, depth=3)}


def _plain(value: object, depth: int) -> object:
    if isinstance(value, dict) and depth:
        return {key: _plain(item, depth - 1) for key, item in value.items()}
    return value if isinstance(value, str | int | float) else None


def _tell(details: dict[str, Any], waited: float) -> None:
    for reference in tuple(_stream_listeners):
        if listener := reference():
            listener(details, waited)
