"""Asks a LiteLLM Router what it would allow if no plug-in were registered.

A plug-in replaces the Router's whole selection, filters included. So the Router's own selection is run here: once to
list the candidates, and once more, narrowed to the one that is wanted, for the checks that only a pick makes.
"""

import inspect
import logging
from collections.abc import Collection, Mapping
from types import MethodType
from typing import Any
from weakref import WeakSet

import litellm

Deployment = Mapping[str, Any]

# These read `_custom_strategy`, or hand their router to code that does.
_SELECTING = ("select", "get_available_deployment", "_pre_route", "_pick_discovery")
# This one does too, where it exists: LiteLLM 1.114 lacks it.
_ALSO_SELECTING = ("pick_sync_deployment",)
_NEEDED = ("_custom_strategy", "_core_owner", "_routing_fields", "_selection_fields")
# This key marks the copies of a request that the Router's own selection is run on.
_TRIAL = "_ekglog_trial"
_NARROWING = ("_target_order", "_excluded_deployment_ids", _TRIAL)
_UNSUPPORTED = (
    "RankedRouting cannot apply this router's filters, such as tags and budgets, so it will not route for it. "
    "It needs a litellm.Router, and is tested with LiteLLM 1.115. Recorder works without it."
)
_withdrawn_from: WeakSet[litellm.Router] = WeakSet()


def id_of(deployment: Deployment) -> str:
    return str(deployment["model_info"]["id"])


def order_of(deployment: Deployment) -> float:
    order = deployment["litellm_params"].get("order")
    return order if isinstance(order, int) else float("inf")


def check_supported(router: litellm.Router) -> None:
    """Refuse a Router whose own selection is out of reach, since its filters would be skipped."""
    core = getattr(router, "_core", None)
    if not all(hasattr(core, name) for name in (*_SELECTING, *_NEEDED)) or router in _withdrawn_from:
        raise TypeError(_UNSUPPORTED)


def _withdraw(router: Any) -> None:
    """Take the plug-in off the Router, which then picks by its own strategy."""
    _withdrawn_from.add(router)
    router._core._custom_strategy = None
    vars(router._core).pop("get_available_deployment", None)
    logging.getLogger("ekglog").warning(_UNSUPPORTED)


class _WithoutPlugin:
    """Stands for the Router's core, with all of its state but the plug-in, which other threads still need."""

    _custom_strategy = None

    def __init__(self, core: Any, fields: Mapping[str, object]) -> None:
        self._real, self._fields = core, fields
        self._core_owner = core._core_owner

    def __getattr__(self, name: str) -> Any:
        if name in _SELECTING or name in _ALSO_SELECTING:
            return MethodType(getattr(type(self._real), name), self)
        return getattr(self._real, name)

    def _routing_fields(self, *args: Any) -> dict[str, object]:
        return {**self._real._routing_fields(*args), **self._fields}


class OwnSelection:
    """Runs the Router's selection for one attempt. Each method raises the Router's own error for a refusal."""

    def __init__(self, router: litellm.Router, model: str, request: dict[str, Any], **arguments: Any) -> None:
        if _TRIAL in request:
            # The selection has reached the plug-in by a way that is not known here, and would recurse without end.
            _withdraw(router)
        self._router: Any = router
        self._core = _WithoutPlugin(self._router._core, _endpoint_fields(self._router._core, request))
        self._model, self._request, self._arguments = model, request, arguments

    async def candidates(self) -> list[Deployment]:
        """Return what passes the filters, at every `order`. With none, the Router's pick is left to decide."""
        registry = self._router.registry()
        # An auto-router is listed, but is not routable itself.
        listed = registry.deployments(self._model) or ()
        if any(str(each["litellm_params"]["model"]).startswith("auto_router/") for each in listed):
            return []
        group = registry.deployments(self._model, source="routable", request=self._request)
        orders = sorted({order_of(each) for each in group})
        found: dict[str, Deployment] = {}
        refusal = None
        for order in orders if len(orders) > 1 and "_target_order" not in self._request else [float("inf")]:
            try:
                healthy = await self._core.select(self._model, self._trial(order), kind="healthy", **self._arguments)
            except Exception as error:
                refusal = refusal or error
                continue
            found |= {id_of(each): each for each in ([healthy] if isinstance(healthy, Mapping) else healthy)}
        if refusal and not found:
            raise refusal
        # A weight of zero takes a deployment out of service, unless all have it.
        weighted = [each for each in found.values() if each["litellm_params"].get("weight") != 0]
        places = {id_of(each): place for place, each in enumerate(group)}
        return sorted(weighted or found.values(), key=lambda each: (order_of(each), places.get(id_of(each), 0)))

    async def pick_async(self, wanted: Deployment | None, among: Collection[Deployment]) -> Any:
        request = self._narrowed(wanted, among)
        picked = await self._core.select(self._model, request, **self._arguments)
        # The real request needs what the pick wrote on its copy, such as an auto-router's parameters.
        self._request.update(_without_narrowing(request))
        return picked

    def pick(self, wanted: Deployment | None, among: Collection[Deployment]) -> Any:
        request = self._narrowed(wanted, among)
        return self._core.get_available_deployment(self._model, request_kwargs=request, **self._arguments)

    def _narrowed(self, wanted: Deployment | None, among: Collection[Deployment]) -> dict[str, Any]:
        """Return a request that leaves the pick only `wanted`, or with None, only the candidates `among`."""
        kept = among if wanted is None else [wanted]
        if not kept:
            return self._trial(float("inf"))
        group = self._router.registry().deployments(self._model, source="routable", request=self._request)
        others = {id_of(each) for each in (*group, *among)} - set(map(id_of, kept))
        others.update(self._request.get("_excluded_deployment_ids") or ())
        return self._trial(min(map(order_of, kept))) | {"_excluded_deployment_ids": sorted(others)}

    def _trial(self, order: float) -> dict[str, Any]:
        """Return a copy of the request, whose refusal LiteLLM will not log as the request's failure."""
        request = {key: value for key, value in self._request.items() if key != "litellm_logging_obj"}
        request[_TRIAL] = True
        return request | {"_target_order": order} if isinstance(order, int) else request


def _endpoint_fields(core: Any, request: Mapping[str, Any]) -> Any:
    """Return the filters of the endpoint being called, such as an embedding's batch size.

    LiteLLM does not tell a plug-in which endpoint that is. Only the caller of the plug-in knows.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name not in ("pre_route", "pre_route_sync"):
        frame = frame.f_back
    plan = getattr(frame.f_locals.get("self"), "_plan", None) if frame else None
    return {} if plan is None else core._selection_fields(plan, _without_narrowing(request))


def _without_narrowing(request: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in request.items() if key not in _NARROWING}
