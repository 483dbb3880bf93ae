"""Picks among a Router's deployments by what the log shows."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import copy
from functools import lru_cache, partial
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.litellm_core_utils.asyncify import run_async_function
from litellm.litellm_core_utils.get_llm_provider_logic import inferred_provider
from litellm.types.router import CustomRoutingStrategyBase

from ekglog.advice.policy.answers import Rank
from ekglog.core.endpoints import provider_name
from ekglog.core.guard import Guard
from ekglog.integrations.deployments import DeploymentChooser
from ekglog.integrations.litellm.names import RANKED_AS, WAIT_SEC, Fields, Place, metadata_of, model_name, opened
from ekglog.integrations.litellm.selection import TRIAL, Deployment, Selection, id_of
from ekglog.integrations.litellm.unplugged import Unplugged
from ekglog.integrations.worker import Worker


class RankedRouting(CustomLogger, CustomRoutingStrategyBase):
    """Picks among the deployments that the router allows. It needs a `Recorder` on its workspace.

    In `litellm.callbacks` it routes the router's async requests. As the router's plug-in it routes all of them.
    """

    def __init__(self, router: litellm.Router, workspace: Place = None) -> None:
        if not isinstance(router, litellm.Router):
            raise TypeError(f"RankedRouting takes a litellm.Router, not a {type(router).__name__}")
        super().__init__()
        self.router = router
        self._workspace = opened(workspace)
        self._guard = Guard("routing is without fresh ranks")
        self._worker = Worker(self._guard, WAIT_SEC)
        self._ranks: dict[str, Rank] = {}
        self._chooser = DeploymentChooser()
        self._worker.submit(self._workspace.rank)

    async def async_filter_deployments(
        self,
        model: str,
        healthy_deployments: list[Any],
        messages: Any,
        request_kwargs: Any = None,
        parent_otel_span: Any = None,
    ) -> list[Any]:
        """Leave only the pick. Tags and other filters come after this one, so the Router is asked about them first."""
        request = dict(request_kwargs or {})
        # The Router will explain a refusal itself.
        with suppress(Exception):
            offered = {id_of(each): each for each in healthy_deployments}
            # Every Router of the process asks every callback.
            is_ours = all(map(self.router.registry().has_deployment, offered))
            if is_ours and TRIAL not in request and not _has_hidden_filter(request, healthy_deployments):
                model = metadata_of(request)["model_group"] if "*" in model else model
                request |= {key: copy(request[key]) for key in request.keys() & {"metadata", "litellm_metadata"}}
                selection = Selection(self.router, model, request, messages=messages, input=request.get("input"))
                return [offered[id_of(await self._pick(selection, offered))]]
        return healthy_deployments

    # LiteLLM declares that these return None, but uses the deployment that they return.
    def get_available_deployment(self, *args: Any, **kwargs: Any) -> Any:
        return run_async_function(self._pick, self._past_plugin(*args, **kwargs))

    async def async_get_available_deployment(self, *args: Any, **kwargs: Any) -> Any:
        return await self._pick(self._past_plugin(*args, **kwargs))

    def _past_plugin(
        self,
        model: str,
        messages: Any = None,
        input: Any = None,
        specific_deployment: Any = False,
        request_kwargs: Any = None,
    ) -> Selection:
        request = {} if request_kwargs is None else request_kwargs
        router = Unplugged(self.router, request)
        return Selection(
            router, model, request, messages=messages, input=input, specific_deployment=specific_deployment
        )

    async def _pick(self, selection: Selection, offered: Collection[str] | None = None) -> Any:
        """Return the best deployment that the Router accepts, of those whose ids are `offered`."""
        allowed = [each for each in await selection.candidates() if offered is None or id_of(each) in offered]
        if TRIAL in selection.request:
            # A pick has come back to the plug-in by a way that is not known here, and another would never end.
            self._guard.warn("this LiteLLM hides the limits of its routing strategy; it is tested with 1.115")
            return allowed[0]
        group = _by_ranked_name(allowed, selection)
        if not self._worker.is_late:
            self._worker.submit(partial(self._refresh, list(group)))
            await self._worker.wait_async()
        for wanted in self._by_preference(group, selection.request):
            with suppress(Exception):
                return await selection.pick([wanted], allowed)
        return await selection.pick(allowed, allowed)

    def _refresh(self, names: list[str]) -> None:
        try:
            self._ranks.update((rank.name, rank) for rank in self._workspace.rank(names))
        except Exception:
            # A cooldown that is never refreshed would never end.
            self._ranks = {}
            raise

    def _by_preference(self, group: dict[str, Deployment], request: Fields) -> Iterator[Deployment]:
        by_id = {id_of(deployment): name for name, deployment in group.items()}
        failed = [attempt.get("deployment_id") for attempt in metadata_of(request).get("previous_models") or ()]
        skipped = request.get("_retry_skipped_deployment_ids") or ()
        tried = [by_id[key] for key in (*skipped, *failed) if key in by_id]
        left = dict(group)
        while left:
            yield left.pop(self._chooser.choose(list(left), self._ranks, tried))


def _has_hidden_filter(request: Fields, deployments: list[Deployment]) -> bool:
    """Tell whether the endpoint, of which a callback is not told, may rule out its pick, as for batches and files."""
    limits_batches = any(each["model_info"].get("max_embedding_batch_size") for each in deployments)
    return limits_batches or not request.keys() & {"messages", "input", "prompt"}


def _by_ranked_name(allowed: list[Deployment], selection: Selection) -> dict[str, Deployment]:
    """Return the deployments by their ranked names, which do not depend on what the filters left."""
    names = {id_of(deployment): _names(deployment, selection.model) for deployment in (*selection.group, *allowed)}
    alike, group = Counter(names.values()), {}
    for deployment in allowed:
        key = id_of(deployment)
        provider, served = names[key]
        if alike[provider, served] > 1:
            RANKED_AS[key] = f"{provider}#{key[:8] if len(key) == 64 else key.replace('/', ':')}"
        group[f"{RANKED_AS.setdefault(key, provider)}/{served}"] = deployment
    return group


def _names(deployment: Deployment, requested: str) -> tuple[str, str]:
    params = deployment["litellm_params"]
    provider = params.get("custom_llm_provider") or _provider_of(params["model"])
    return provider_name(provider, params.get("api_base")), model_name(provider, params["model"], requested)


@lru_cache(maxsize=1024)
def _provider_of(model: str) -> str:
    return inferred_provider(model) or model.partition("/")[0]
