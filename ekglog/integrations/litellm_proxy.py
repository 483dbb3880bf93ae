"""Holds the callbacks for the LiteLLM proxy's config: `ranked` records and routes, and `recorder` only records."""

import sys
from typing import Any

from ekglog.integrations.litellm import RankedRouting, Recorder
from ekglog.integrations.litellm.names import Place
from ekglog.integrations.litellm.recorder import PROVIDERS_ERRORS
from ekglog.integrations.rare_warning import RareWarning

__all__ = ["ranked", "recorder"]


class ProxyRecorder(Recorder):
    """Records the proxy's calls to providers, and none of its own refusals, such as a wrong key or a guardrail's."""

    def _is_attempt(self, call: dict[str, Any]) -> bool:
        error = call.get("exception")
        was_sent = isinstance(error, PROVIDERS_ERRORS) and "api_call_start_time" in call
        return (error is None or was_sent) and super()._is_attempt(call)


class RankedProxy(ProxyRecorder):
    """Also gives each Router that the proxy builds a `RankedRouting`."""

    def __init__(self, workspace: Place = None) -> None:
        super().__init__(workspace)
        self._warn_unrouted = RareWarning("the proxy routes without ranks")

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Any, call_type: Any) -> None:
        # The Router is built after the callbacks are loaded, and a reload of its settings can drop the plug-in.
        router = getattr(sys.modules.get("litellm.proxy.proxy_server"), "llm_router", None)
        if router is None or getattr(router, "_custom_strategy", None) is not None:
            return
        try:
            router.register_plugin(RankedRouting(router, self._workspace))
        except Exception as fault:
            self._warn_unrouted(fault)


recorder = ProxyRecorder()
ranked = RankedProxy()
