"""The health of model providers: how their calls have gone lately, and their cooldowns."""

from ekglog.state.trackers.providers.queries import (
    CallCounts,
    alert_of,
    alerts,
    has_refused_since,
    health_of,
    is_known,
    recent_providers,
    working_sibling,
)
from ekglog.state.trackers.providers.rows import HALF_LIFE, PROVIDERS, Cooldown
from ekglog.state.trackers.providers.updates import (
    CALLERS_FAULTS,
    NEEDS_A_PERSON,
    cooldown_set_by,
    is_shared,
    observe,
    reset,
)

__all__ = [
    "CALLERS_FAULTS",
    "HALF_LIFE",
    "NEEDS_A_PERSON",
    "PROVIDERS",
    "CallCounts",
    "Cooldown",
    "alert_of",
    "alerts",
    "cooldown_set_by",
    "has_refused_since",
    "health_of",
    "is_known",
    "is_shared",
    "observe",
    "recent_providers",
    "reset",
    "working_sibling",
]
