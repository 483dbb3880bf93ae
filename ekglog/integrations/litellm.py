"""Connects LiteLLM: `Recorder` logs every attempt, and `RankedRouting` picks deployments by what the log shows."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

from ekglog.core.errors import how_to_install

try:
    import litellm
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; {how_to_install('litellm')}", name=error.name) from None
from litellm.integrations.custom_logger import CustomLogger
from litellm.litellm_core_utils.asyncify import run_async_function
from litellm.litellm_core_utils.get_llm_provider_logic import inferred_provider
from litellm.types.router import CustomRoutingStrategyBase

from ekglog.advice.policy.answers import Rank
from ekglog.integrations.abandoned import HangJudge, watch_call, watch_streams
from ekglog.integrations.background import BackgroundCalls
from ekglog.integrations.deployments import DeploymentChooser, provider_name
from ekglog.integrations.echoes import without_echoes
from ekglog.integrations.router_filters import Deployment, OwnSelection, check_supported, id_of
from ekglog.workspace.facade import Workspace
from ekglog.workspace.sessions.tracking import outcome_of

__all__ = ["RankedRouting", "Recorder"]

_Place = Workspace | str | os.PathLike[str] | None
_Fields = dict[str, Any]

PROVIDERS_ERRORS = tuple(litellm.exceptions.LITELLM_EXCEPTION_TYPES)
_CALLERS_FIELDS = ("task_id", "session", "agent", "channel", "task_type", "strategy")
_PROMPT_KEYS = ("messages", "input", "prompt", "system", "instructions", "query", "documents")
_WITHHELD = "redacted-by-litellm"
# The provider that each routed deployment is ranked as, by its id. Only the plug-in can see that two look alike.
_RANKED_AS: dict[str, str] = {}


class Recorder(CustomLogger):
    """Records calls from `litellm.callbacks`. With no `workspace`, one is found as the command line finds it."""

    def __init__(self, workspace: _Place = None) -> None:
        super().__init__()
        self._workspace = _opened(workspace)
        self._background = BackgroundCalls("a model call was not recorded", limit=64)
        self._judge = HangJudge()
        self._abandoned: deque[str] = deque(maxlen=64)
        watch_streams(self._on_stream_left)

    async def async_pre_call_deployment_hook(self, kwargs: Any, call_type: Any) -> None:
        try:
            watch_call(kwargs["litellm_logging_obj"].model_call_details, self._on_abandoned)
        except Exception as fault:
            self._background.warn(fault)

    def log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._background.run(partial(self._record, dict(kwargs), start_time, end_time, failed=False))

    def log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._background.run(partial(self._record, dict(kwargs), start_time, end_time, failed=True))

    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        await self._background.run_async(partial(self._record, dict(kwargs), start_time, end_time, failed=False))

    async def async_log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        await self._background.run_async(partial(self._record, dict(kwargs), start_time, end_time, failed=True))

    def _on_stream_left(self, call: _Fields, waited: float) -> None:
        if self in litellm.callbacks:
            self._on_abandoned(call, waited)

    def _on_abandoned(self, call: _Fields, waited: float) -> None:
        self._background.run(partial(self._record_abandoned, dict(call), datetime.now(), waited))

    def _is_attempt(self, call: _Fields) -> bool:
        """Tell whether a callback speaks of the provider, and not of a cache or of a proxy's client that left."""
        return not call.get("cache_hit") and not _metadata(call.get("litellm_params") or {}).get("client_disconnected")

    def _record(self, call: _Fields, start: datetime, end: datetime, *, failed: bool) -> None:
        if not self._is_attempt(call):
            return
        event = _attempt(call, start, end)
        if not failed:
            first = call.get("completion_start_time") or end
            waited = first.timestamp() - start.timestamp()
            self._judge.answered(event["provider"], event["model"], bool(call.get("stream")), waited)
        self._workspace.record(**event, **(_failure(call) if failed else _success(call)))

    def _record_abandoned(self, call: _Fields, end: datetime, waited: float) -> None:
        if call.get("cache_hit") or not (start := call.get("api_call_start_time")):
            return
        # What LiteLLM logged may be of an earlier attempt of this request.
        event = _attempt(call | {"standard_logging_object": None}, start, end)
        event["status"] = "cancelled"
        # A call that LiteLLM translates into another is cancelled at both levels.
        if event["id"] in self._abandoned:
            return
        self._abandoned.append(event["id"])
        waited = min(waited, event["duration_ms"] / 1000)
        if self._judge.gave_up(event["provider"], event["model"], bool(call.get("stream")), waited, event["time"]):
            event |= {"status": "error", "log": f"Request timed out: the caller gave up after {waited:.1f}s of silence"}
        self._workspace.record(**event)


def _attempt(call: _Fields, start: datetime, end: datetime) -> _Fields:
    logged, params = call.get("standard_logging_object") or {}, call.get("litellm_params") or {}
    metadata = _metadata(params)
    provider = logged.get("custom_llm_provider") or call.get("custom_llm_provider") or ""
    model = _model_name(provider, metadata.get("deployment"), call.get("model"))
    deployment = logged.get("model_id") or (metadata.get("model_info") or {}).get("id") or ""
    api_base = metadata.get("api_base") if deployment else logged.get("api_base") or params.get("api_base")
    given = metadata.get("ekglog")
    return {
        **{name: given.get(name) for name in _CALLERS_FIELDS if isinstance(given, dict)},
        "kind": "llm",
        "source": "litellm",
        "time": end.timestamp(),
        "id": f"litellm:{call.get('litellm_call_id')}:{start.timestamp()}",
        "batch": params.get("litellm_trace_id") or logged.get("trace_id"),
        "provider": provider and (_RANKED_AS.get(deployment) or provider_name(provider, api_base)),
        "model": model,
        "duration_ms": round(max(end.timestamp() - start.timestamp(), 0) * 1000, 1),
    }


def _success(call: _Fields) -> _Fields:
    logged = call.get("standard_logging_object") or {}
    names = {"tokens_in": "prompt_tokens", "tokens_out": "completion_tokens", "cost_usd": "response_cost"}
    return {"status": "success"} | {ours: logged.get(theirs) or None for ours, theirs in names.items()}


def _failure(call: _Fields) -> _Fields:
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


class RankedRouting(CustomRoutingStrategyBase):
    """Picks among the deployments that the router allows, as its plug-in. It needs a `Recorder` on its workspace."""

    def __init__(self, router: litellm.Router, workspace: _Place = None) -> None:
        check_supported(router)
        self._router = router
        self._workspace = _opened(workspace)
        self._background = BackgroundCalls("routing is without fresh ranks", limit=4)
        self._ranks: dict[str, Rank] = {}
        self._chooser = DeploymentChooser()
        self._background.start(self._workspace.rank)

    # LiteLLM declares that these return None, but uses the deployment that they return.
    def get_available_deployment(
        self,
        model: str,
        messages: Any = None,
        input: Any = None,
        specific_deployment: Any = False,
        request_kwargs: Any = None,
    ) -> Any:
        request = {} if request_kwargs is None else request_kwargs
        own = OwnSelection(
            self._router, model, request, messages=messages, input=input, specific_deployment=specific_deployment
        )
        group = self._named(run_async_function(own.candidates), model, request)
        self._background.run(partial(self._refresh, list(group)))
        for wanted in self._by_preference(group, request):
            with suppress(Exception):
                return own.pick(wanted, group.values())
        return own.pick(None, group.values())

    async def async_get_available_deployment(
        self,
        model: str,
        messages: Any = None,
        input: Any = None,
        specific_deployment: Any = False,
        request_kwargs: Any = None,
    ) -> Any:
        request = {} if request_kwargs is None else request_kwargs
        own = OwnSelection(
            self._router, model, request, messages=messages, input=input, specific_deployment=specific_deployment
        )
        group = self._named(await own.candidates(), model, request)
        await self._background.run_async(partial(self._refresh, list(group)))
        for wanted in self._by_preference(group, request):
            with suppress(Exception):
                return await own.pick_async(wanted, group.values())
        return await own.pick_async(None, group.values())

    def _named(self, allowed: list[Deployment], model: str, request: _Fields) -> dict[str, Deployment]:
        """Return the deployments by their ranked names, which do not depend on what the filters left."""
        routable: Any = self._router.registry().deployments(model, source="routable", request=request)
        names = {id_of(deployment): _names(deployment, model) for deployment in (*routable, *allowed)}
        alike, group = Counter(names.values()), {}
        for deployment in allowed:
            key = id_of(deployment)
            provider, served = names[key]
            if alike[provider, served] > 1:
                _RANKED_AS[key] = f"{provider}#{key[:8] if len(key) == 64 else key.replace('/', ':')}"
            group[f"{_RANKED_AS.setdefault(key, provider)}/{served}"] = deployment
        return group

    def _refresh(self, names: list[str]) -> None:
        try:
            self._ranks.update((rank.name, rank) for rank in self._workspace.rank(names))
        except Exception:
            # A cooldown that is never refreshed would never end.
            self._ranks = {}
            raise

    def _by_preference(self, group: dict[str, Deployment], request: _Fields) -> Iterator[Deployment]:
        by_id = {id_of(deployment): name for name, deployment in group.items()}
        failed = [attempt.get("deployment_id") for attempt in _metadata(request).get("previous_models") or ()]
        skipped = request.get("_retry_skipped_deployment_ids") or ()
        tried = [by_id[key] for key in (*skipped, *failed) if key in by_id]
        left = dict(group)
        while left:
            yield left.pop(self._chooser.choose(list(left), self._ranks, tried))


def _names(deployment: Mapping[str, Any], requested: str) -> tuple[str, str]:
    params = deployment["litellm_params"]
    provider = params.get("custom_llm_provider") or _provider_of(params["model"])
    return provider_name(provider, params.get("api_base")), _model_name(provider, params["model"], requested)


@lru_cache(maxsize=1024)
def _provider_of(model: str) -> str:
    return inferred_provider(model) or model.partition("/")[0]


def _model_name(provider: str, configured: str | None, called: str | None) -> str:
    name = configured if configured and "*" not in configured else called or ""
    return name.removeprefix(f"{provider}/")


def _metadata(holder: Mapping[str, Any]) -> _Fields:
    return {**(holder.get("metadata") or {}), **(holder.get("litellm_metadata") or {})}


def _opened(workspace: _Place) -> Workspace:
    return workspace if isinstance(workspace, Workspace) else Workspace(workspace)
