"""Declares the objects that `patterns` and `insights` return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ekglog.core.text import digest, quoted

INSIGHT_TYPES = ("optimization", "warning", "anti-pattern", "recommendation", "connection", "transfer")
EXAMPLES = 3


@dataclass(kw_only=True)
class Pattern:
    """A sequence of tool calls. `basis` says what success means: the sessions' `outcome`, or error-free `calls`."""

    id: str
    sequence: list[str]
    frequency: int
    sessions: int
    last_seen: str
    success_rate: float
    basis: str
    avg_duration_ms: float | None
    feedback: str = "neutral"


@dataclass(kw_only=True)
class Insight:
    """Something worth acting on. `impact` runs from 0 to 100; text from events is in backticks."""

    id: str
    type: str
    title: str
    description: str
    impact: int
    sequence: list[str] = field(default_factory=list)
    evidence: dict[str, Any]
    feedback: str = "neutral"


def pattern_id(sequence: Iterable[str]) -> str:
    return "p-" + digest("\n".join(sequence))[:10]


def insight_id(*about: str) -> str:
    return "i-" + digest("\n".join(about))[:10]


def spelled(sequence: Iterable[str]) -> str:
    return " → ".join(quoted(name, 50) for name in sequence)


def impact_of(share: float) -> int:
    """Score the share of the failures, calls or time that is at stake. The root keeps small shares apart."""
    return max(round(100 * min(share, 1.0) ** 0.5), 1)
