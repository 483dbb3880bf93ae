"""Connects LiteLLM: `Recorder` logs every attempt, and `RankedRouting` picks deployments by what the log shows."""

from ekglog.core.errors import how_to_install

try:
    from ekglog.integrations.litellm.recorder import Recorder
    from ekglog.integrations.litellm.routing import RankedRouting
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(f"{missing}; {how_to_install('litellm')}", name=missing.name) from None

__all__ = ["RankedRouting", "Recorder"]
