"""What the adapters for agent frameworks share. Nothing here imports a framework."""

from ekglog.integrations.runs.options import Options
from ekglog.integrations.runs.run import Escalated

__all__ = ["Escalated", "Options"]
