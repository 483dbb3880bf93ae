"""Holds the callbacks for the LiteLLM proxy's config: `ranked` records and routes, and `recorder` only records."""

import sys
from typing import Any

from litellm.exceptions import LITELLM_EXCEPTION_TYPES

from ekglog.integrations.litellm import RankedRouting, Recorder

__all__ = ["ranked", "recorder"]


class ProxyRecorder(Recorder):
    """Records the proxy's calls to providers, and none of its own refusals, such as a wrong key or a guardrail's."""

    def _is_attempt(self, call: dict[str, Any]) -> bool:
        error = call.get("exception")
        was_sent = isinstance(error, tuple(LITELLM_EXCEPTION_TYPES)) and "api_call_start_time" in call
        return (error is None or was_sent) and super()._is_attempt(call)


class RankedProxy(ProxyRecorder):
    """Also routes the requests of the proxy's Router."""

    _routing: RankedRouting | None = None

    async def async_filter_deployments(self, model: str, healthy_deployments: Any, *args: Any, **kwargs: Any) -> Any:
        # The Router is built after the callbacks are loaded, and may be built again.
        if not (router := getattr(sys.modules.get("litellm.proxy.proxy_server"), "llm_router", None)):
            return healthy_deployments
        if not self._routing or self._routing.router is not router:
            self._routing = RankedRouting(router, self._workspace)
        return await self._routing.async_filter_deployments(model, healthy_deployments, *args, **kwargs)


recorder = ProxyRecorder()
ranked = RankedProxy()
