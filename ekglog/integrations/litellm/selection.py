"""Asks a LiteLLM Router what it allows for a request.

The Router's own selection is run on copies of the request: once to list the candidates, and once more, narrowed to the
one that is wanted, for the checks that only a pick makes.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any

from ekglog.integrations.litellm.names import Fields

Deployment = Mapping[str, Any]

# This key marks the copies.
TRIAL = "_ekglog_trial"
# LiteLLM's own retries narrow a pick with these keys.
_ORDER, _EXCLUDED = "_target_order", "_excluded_deployment_ids"


def id_of(deployment: Deployment) -> str:
    return str(deployment["model_info"]["id"])


def _order_of(deployment: Deployment) -> float:
    order = deployment["litellm_params"].get("order")
    return order if isinstance(order, int) else math.inf


def without_narrowing(request: Fields) -> Fields:
    return {key: value for key, value in request.items() if key not in (TRIAL, _ORDER, _EXCLUDED)}


class Selection:
    """Runs the Router's selection for one attempt. Each method raises the Router's own error for a refusal."""

    def __init__(self, router: Any, model: str, request: Fields, **arguments: Any) -> None:
        self._router, self._arguments = router, arguments
        self.model, self.request = model, request
        # These serve the model, whatever the filters say.
        self.group: list[Deployment] = router.registry().deployments(model, source="routable", request=request)

    async def candidates(self) -> list[Deployment]:
        """Return what passes the filters, at every `order`. With none, the Router's pick is left to decide."""
        # An auto-router is listed, but is not routable itself.
        listed = self._router.registry().deployments(self.model) or ()
        if any(str(each["litellm_params"]["model"]).startswith("auto_router/") for each in listed):
            return []
        orders = sorted({_order_of(each) for each in self.group})
        found: dict[str, Deployment] = {}
        refusal = None
        for order in orders if len(orders) > 1 and _ORDER not in self.request else [math.inf]:
            try:
                healthy = await self._router.select(self.model, self._trial(order), kind="healthy", **self._arguments)
            except Exception as error:
                refusal = refusal or error
                continue
            found |= {id_of(each): each for each in ([healthy] if isinstance(healthy, Mapping) else healthy)}
        if refusal and not found:
            raise refusal
        # A weight of zero takes a deployment out of service, unless all have it.
        weighted = [each for each in found.values() if each["litellm_params"].get("weight") != 0]
        places = {id_of(each): place for place, each in enumerate(self.group)}
        return sorted(weighted or found.values(), key=lambda each: (_order_of(each), places.get(id_of(each), 0)))

    async def pick(self, kept: Collection[Deployment], candidates: Collection[Deployment]) -> Any:
        """Return the Router's pick among those of the candidates that are `kept`."""
        trial = self._trial(min(map(_order_of, kept), default=math.inf))
        if kept:
            others = {id_of(each) for each in (*self.group, *candidates)} - set(map(id_of, kept))
            trial[_EXCLUDED] = sorted(others.union(trial.get(_EXCLUDED) or ()))
        picked = await self._router.select(self.model, trial, **self._arguments)
        # The request needs what the pick wrote on its copy, such as an auto-router's parameters.
        self.request.update(without_narrowing(trial))
        return picked

    def _trial(self, order: float) -> Fields:
        """Return a copy of the request, whose refusal LiteLLM will not log as the request's failure."""
        trial = {key: value for key, value in self.request.items() if key != "litellm_logging_obj"} | {TRIAL: True}
        return trial | {_ORDER: order} if isinstance(order, int) else trial
