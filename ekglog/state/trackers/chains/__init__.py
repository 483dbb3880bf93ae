"""A chain is one task hitting one error again and again. Each hit is a strike."""

from ekglog.state.trackers.chains.identity import chain_key
from ekglog.state.trackers.chains.queries import OpenChain, chain_of_unchanged_call, open_chains, tasks_with_open_chains
from ekglog.state.trackers.chains.rows import CHAINS, STREAKS, SUCCEEDED, URGENT, chain_retention
from ekglog.state.trackers.chains.updates import (
    MOST_CHAINS,
    Loop,
    close,
    drop,
    follow_streak,
    is_outdated,
    note_escalation,
    note_prompt,
    note_shown,
    note_urgent,
    reset,
    set_loop,
    strike,
    survives,
)

__all__ = [
    "CHAINS",
    "MOST_CHAINS",
    "STREAKS",
    "SUCCEEDED",
    "URGENT",
    "Loop",
    "OpenChain",
    "chain_key",
    "chain_of_unchanged_call",
    "chain_retention",
    "close",
    "drop",
    "follow_streak",
    "is_outdated",
    "note_escalation",
    "note_prompt",
    "note_shown",
    "note_urgent",
    "open_chains",
    "reset",
    "set_loop",
    "strike",
    "survives",
    "tasks_with_open_chains",
]
