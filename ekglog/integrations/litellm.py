"""Connects LiteLLM: `Recorder` logs every attempt, and `RankedRouting` picks deployments by what the log shows."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.litellm_core_utils.get_llm_provider_logic import inferred_provider
from litellm.types.router import CustomRoutingStrategyBase

from ekglog.advice.answers import Rank
from ekglog.integrations.background import BackgroundCalls
from ekglog.integrations.deployments import DeploymentChooser, provider_name
from ekglog.integrations.echoes import without_echoes
from ekglog.live.tracking import outcome_of
from ekglog.workspace import Workspace

__all__ = ["RankedRouting", "Recorder"]

_Place = Workspace | str | os.PathLike[str] | None
_Fields = dict[str, Any]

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

    def log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._background.run(partial(self._record, dict(kwargs), start_time, end_time, failed=False))

    def log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self._background.run(partial(self._record, dict(kwargs), start_time, end_time, failed=True))

    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        await self._background.run_async(partial(self._record, dict(kwargs), start_time, end_time, failed=False))

    async def async_log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        await self._background.run_async(partial(self._record, dict(kwargs), start_time, end_time, failed=True))

    def _record(self, call: _Fields, start: datetime, end: datetime, *, failed: bool) -> None:
        # An answer from the cache says nothing about the provider.
        if not call.get("cache_hit"):
            self._workspace.record(**_attempt(call, start, end), **(_failure(call) if failed else _success(call)))


def _attempt(call: _Fields, start: datetime, end: datetime) -> _Fields:
    logged, params = call.get("standard_logging_object") or {}, call.get("litellm_params") or {}
    metadata = _metadata(params)
    provider = logged.get("custom_llm_provider") or call.get("custom_llm_provider") or ""
    model = _model_name(provider, metadata.get("deployment"), call.get("model"))
    api_base = metadata.get("api_base") if logged.get("model_id") else logged.get("api_base")
    given = metadata.get("ekglog")
    return {
        **{name: given.get(name) for name in _CALLERS_FIELDS if isinstance(given, dict)},
        "kind": "llm",
        "source": "litellm",
        "time": end.timestamp(),
        "id": f"litellm:{call.get('litellm_call_id')}:{start.timestamp()}",
        "batch": params.get("litellm_trace_id") or logged.get("trace_id"),
        "provider": provider and (_RANKED_AS.get(logged.get("model_id", "")) or provider_name(provider, api_base)),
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
    """Picks deployments as a plug-in for `router.register_plugin`. It needs a `Recorder` on the same workspace."""

    def __init__(self, router: litellm.Router, workspace: _Place = None) -> None:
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
        group = self._group(model, request_kwargs or {})
        self._background.run(partial(self._refresh, list(group)))
        return self._choose(group, request_kwargs or {})

    async def async_get_available_deployment(
        self,
        model: str,
        messages: Any = None,
        input: Any = None,
        specific_deployment: Any = False,
        request_kwargs: Any = None,
    ) -> Any:
        group = self._group(model, request_kwargs or {})
        await self._background.run_async(partial(self._refresh, list(group)))
        return self._choose(group, request_kwargs or {})

    def _group(self, model: str, request: _Fields) -> dict[str, Any]:
        """Return the deployments that may serve the request, by their ranked names, the preferred first."""
        routable: Any = self._router.registry().deployments(model, source="routable", request=request)
        deployments = [deployment for deployment in routable if not deployment["model_info"].get("blocked")]
        if not deployments:
            raise litellm.exceptions.BadRequestError(f"the router has no deployment for {model!r}", model, "")
        deployments.sort(key=_order)
        names = [_names(deployment, model) for deployment in deployments]
        alike, group = Counter(names), {}
        for deployment, (provider, served) in zip(deployments, names, strict=True):
            key = str(deployment["model_info"]["id"])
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

    def _choose(self, group: dict[str, Any], request: _Fields) -> Any:
        by_id = {deployment["model_info"]["id"]: name for name, deployment in group.items()}
        failed = [attempt.get("deployment_id") for attempt in _metadata(request).get("previous_models") or ()]
        skipped = request.get("_retry_skipped_deployment_ids") or ()
        tried = [by_id[key] for key in (*skipped, *failed) if key in by_id]
        return group[self._chooser.choose(list(group), self._ranks, tried)]


def _order(deployment: Mapping[str, Any]) -> float:
    order = deployment["litellm_params"].get("order")
    return order if isinstance(order, int) else float("inf")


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
