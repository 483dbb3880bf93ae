"""Picks among a Router's deployments by what the log shows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import litellm
from litellm.litellm_core_utils.asyncify import run_async_function
from litellm.litellm_core_utils.get_llm_provider_logic import inferred_provider
from litellm.types.router import CustomRoutingStrategyBase

from ekglog.advice.policy.answers import Rank
from ekglog.core.endpoints import provider_name
from ekglog.integrations.deployments import DeploymentChooser
from ekglog.integrations.litellm.background import BackgroundCalls
from ekglog.integrations.litellm.names import RANKED_AS, Fields, Place, metadata_of, model_name, opened
from ekglog.integrations.litellm.router_filters import Deployment, OwnSelection, check_supported, id_of


class RankedRouting(CustomRoutingStrategyBase):
    """Picks among the deployments that the router allows, as its plug-in. It needs a `Recorder` on its workspace."""

    def __init__(self, router: litellm.Router, workspace: Place = None) -> None:
        check_supported(router)
        self._router = router
        self._workspace = opened(workspace)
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

    def _named(self, allowed: list[Deployment], model: str, request: Fields) -> dict[str, Deployment]:
        """Return the deployments by their ranked names, which do not depend on what the filters left."""
        routable: Any = self._router.registry().deployments(model, source="routable", request=request)
        names = {id_of(deployment): _names(deployment, model) for deployment in (*routable, *allowed)}
        alike, group = Counter(names.values()), {}
        for deployment in allowed:
            key = id_of(deployment)
            provider, served = names[key]
            if alike[provider, served] > 1:
                RANKED_AS[key] = f"{provider}#{key[:8] if len(key) == 64 else key.replace('/', ':')}"
            group[f"{RANKED_AS.setdefault(key, provider)}/{served}"] = deployment
        return group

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


def _names(deployment: Mapping[str, Any], requested: str) -> tuple[str, str]:
    params = deployment["litellm_params"]
    provider = params.get("custom_llm_provider") or _provider_of(params["model"])
    return provider_name(provider, params.get("api_base")), model_name(provider, params["model"], requested)


@lru_cache(maxsize=1024)
def _provider_of(model: str) -> str:
    return inferred_provider(model) or model.partition("/")[0]
