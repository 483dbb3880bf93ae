"""A chain is one task hitting one error signature again and again. Each hit is a strike."""

from ekglog.trackers.chains.queries import OpenChain, chain_of_unchanged_call, open_chains, tasks_with_open_chains
from ekglog.trackers.chains.rows import CHAINS, STREAKS, chain_retention
from ekglog.trackers.chains.updates import (
    MOST_CHAINS,
    Loop,
    close,
    drop,
    follow_streak,
    note_escalation,
    note_prompt,
    note_shown,
    reset,
    set_loop,
    strike,
    survives,
)

__all__ = [
    "CHAINS",
    "MOST_CHAINS",
    "STREAKS",
    "Loop",
    "OpenChain",
    "chain_of_unchanged_call",
    "chain_retention",
    "close",
    "drop",
    "follow_streak",
    "note_escalation",
    "note_prompt",
    "note_shown",
    "open_chains",
    "reset",
    "set_loop",
    "strike",
    "survives",
    "tasks_with_open_chains",
]
