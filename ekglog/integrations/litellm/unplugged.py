"""Reaches a Router's own selection past its plug-in. Only this module touches the Router's private members.

LiteLLM asks no filtering callback about a synchronous request, so those need a plug-in. A plug-in replaces the whole
selection, though, and LiteLLM has no public way for it to learn what the filters and the strategy would have allowed.
"""

import inspect
from types import MethodType
from typing import Any

from ekglog.integrations.litellm.names import Fields
from ekglog.integrations.litellm.selection import without_narrowing

# These read `_custom_strategy`, or hand their router to code that does.
_SELECTING = ("select", "_pre_route", "_pick_discovery")


class Unplugged:
    """Stands for the Router during one request, with all of its state but the plug-in, which other threads need."""

    _custom_strategy = None

    def __init__(self, router: Any, request: Fields) -> None:
        self._real = core = router._core
        self._core_owner = core._core_owner
        # Only the plug-in's caller knows the endpoint, whose filters, such as an embedding's batch size, also apply.
        frame = inspect.currentframe()
        while frame and frame.f_code.co_name not in ("pre_route", "pre_route_sync"):
            frame = frame.f_back
        plan = getattr(frame.f_locals.get("self"), "_plan", None) if frame else None
        self._endpoint_fields = {} if plan is None else core._selection_fields(plan, without_narrowing(request))

    def __getattr__(self, name: str) -> Any:
        return MethodType(getattr(type(self._real), name), self) if name in _SELECTING else getattr(self._real, name)

    def _routing_fields(self, *args: Any) -> Fields:
        return {**self._real._routing_fields(*args), **self._endpoint_fields}
