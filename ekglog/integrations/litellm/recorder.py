"""Records each attempt that LiteLLM makes."""

import re
import time
from collections import deque
from datetime import datetime
from functools import partial
from typing import Any

from litellm.integrations.custom_logger import CustomLogger

from ekglog.core.endpoints import provider_name
from ekglog.core.guard import Guard
from ekglog.integrations.echoes import without_echoes
from ekglog.integrations.litellm.abandoned import HangJudge, Listener, watch_call
from ekglog.integrations.litellm.names import RANKED_AS, WAIT_SEC, Fields, Place, metadata_of, model_name, opened
from ekglog.integrations.worker import Worker
from ekglog.workspace.sessions.tracking import outcome_of

_CALLERS_FIELDS = ("task_id", "session", "agent", "channel", "task_type", "strategy")
_PROMPT_KEYS = ("messages", "input", "prompt", "system", "instructions", "query", "documents")
_WITHHELD = "redacted-by-litellm"


class Recorder(CustomLogger):
    """Records calls from `litellm.callbacks`. With no `workspace`, one is found as the command line finds it."""

    def __init__(self, workspace: Place = None) -> None:
        super().__init__()
        self._workspace = opened(workspace)
        self._guard = Guard("a model call was not recorded")
        self._worker = Worker(self._guard, WAIT_SEC)
        self._judge = HangJudge()
        self._abandoned: deque[str] = deque(maxlen=64)

    async def async_pre_call_deployment_hook(self, kwargs: Any, call_type: Any) -> None:
        with self._guard:
            watch_call(partial(self._listener, kwargs["litellm_logging_obj"].model_call_details))

    def log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._worker.submit(partial(self._record, dict(kwargs), start_time, end_time, failed=False))
        self._worker.wait()

    def log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._worker.submit(partial(self._record, dict(kwargs), start_time, end_time, failed=True))
        self._worker.wait()

    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._worker.submit(partial(self._record, dict(kwargs), start_time, end_time, failed=False))
        await self._worker.wait_async()

    async def async_log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._worker.submit(partial(self._record, dict(kwargs), start_time, end_time, failed=True))
        await self._worker.wait_async()

    def _listener(self, call: Fields) -> Listener:
        """Return what records this attempt as abandoned. It must not hold `call`, which would keep a stream alive."""
        with self._guard:
            if not call.get("cache_hit") and (start := call.get("api_call_start_time")):
                # What LiteLLM logged may be of an earlier attempt of this request.
                event = _attempt(call | {"standard_logging_object": None}, start)
                return partial(self._on_abandoned, event, start.timestamp(), bool(call.get("stream")))
        return lambda waited: None

    def _on_abandoned(self, event: Fields, start: float, is_stream: bool, waited: float) -> None:
        self._worker.submit(partial(self._record_abandoned, event | _timing(start, time.time()), is_stream, waited))
        self._worker.wait()

    def _is_attempt(self, call: Fields) -> bool:
        """Tell whether a callback speaks of the provider, and not of a cache or of a proxy's client that left."""
        has_left = metadata_of(call.get("litellm_params") or {}).get("client_disconnected")
        return not call.get("cache_hit") and not has_left

    def _record(self, call: Fields, start: datetime, end: datetime, *, failed: bool) -> None:
        if not self._is_attempt(call):
            return
        event = _attempt(call, start) | _timing(start.timestamp(), end.timestamp())
        if not failed:
            first = call.get("completion_start_time") or end
            waited = first.timestamp() - start.timestamp()
            self._judge.answered(event["provider"], event["model"], bool(call.get("stream")), waited)
        self._workspace.record(**event, **(_failure(call) if failed else _success(call)))

    def _record_abandoned(self, event: Fields, is_stream: bool, waited: float) -> None:
        # A call that LiteLLM translates into another is cancelled at both levels.
        if event["id"] in self._abandoned:
            return
        self._abandoned.append(event["id"])
        waited = min(waited, event["duration_ms"] / 1000)
        if self._judge.gave_up(event["provider"], event["model"], is_stream, waited, event["time"]):
            event |= {"status": "error", "log": f"Request timed out: the caller gave up after {waited:.1f}s of silence"}
        self._workspace.record(**{"status": "cancelled"} | event)


def _attempt(call: Fields, start: datetime) -> Fields:
    logged, params = call.get("standard_logging_object") or {}, call.get("litellm_params") or {}
    metadata = metadata_of(params)
    provider = logged.get("custom_llm_provider") or call.get("custom_llm_provider") or ""
    model = model_name(provider, metadata.get("deployment"), call.get("model"))
    deployment = logged.get("model_id") or (metadata.get("model_info") or {}).get("id") or ""
    api_base = metadata.get("api_base") if deployment else logged.get("api_base") or params.get("api_base")
    given = metadata.get("ekglog")
    return {
        **{name: given.get(name) for name in _CALLERS_FIELDS if isinstance(given, dict)},
        "kind": "llm",
        "source": "litellm",
        "id": f"litellm:{call.get('litellm_call_id')}:{start.timestamp()}",
        "batch": params.get("litellm_trace_id") or logged.get("trace_id"),
        "provider": provider and (RANKED_AS.get(deployment) or provider_name(provider, api_base)),
        "model": model,
    }


def _timing(start: float, end: float) -> Fields:
    return {"time": end, "duration_ms": round(max(end - start, 0) * 1000, 1)}


def _success(call: Fields) -> Fields:
    logged = call.get("standard_logging_object") or {}
    names = {"tokens_in": "prompt_tokens", "tokens_out": "completion_tokens", "cost_usd": "response_cost"}
    return {"status": "success"} | {ours: logged.get(theirs) or None for ours, theirs in names.items()}


def _failure(call: Fields) -> Fields:
    error = call.get("exception")
    if not isinstance(error, BaseException):
        return {"status": "error"}
    outcome = outcome_of(error)
    if outcome.get("status") != "error":
        return {"status": "cancelled"}
    prompt = [holder.get(key) for holder in (call, call.get("optional_params") or {}) for key in _PROMPT_KEYS]
    text = str(getattr(error, "message", None) or error).partition("Traceback (most recent call last)")[0]
    text = re.sub(r"^(?:(?:litellm\.)?\w+(?:Error|Timeout): )+", "", text)
    # Where LiteLLM hides the prompt from callbacks, an echo of it cannot be recognised.
    text = "" if _WITHHELD in str(call.get("messages"))[:200] else without_echoes(text, prompt)
    return outcome | {"log": f"{type(error).__name__}: {text.strip()}".removesuffix(": ")}
