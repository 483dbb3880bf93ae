"""Connects LiteLLM: `Recorder` logs every attempt, and `RankedRouting` picks deployments by what the log shows."""

from ekglog.core.errors import needing_extra

with needing_extra("litellm"):
    from ekglog.integrations.litellm.recorder import Recorder
    from ekglog.integrations.litellm.routing import RankedRouting

__all__ = ["RankedRouting", "Recorder"]
