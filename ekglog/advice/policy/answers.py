"""The objects that queries return. Their attributes are the keys of the JSON that commands print."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ekglog.advice.checks.queries import AlreadyFailing
from ekglog.advice.lessons.answers import Fix
from ekglog.advice.policy.reasons import USUAL_BACKOFF
from ekglog.advice.strategies.knowledge import Lead
from ekglog.parse.signatures import Signature

T = TypeVar("T")

_PLAIN = frozenset((str, int, float, bool, type(None)))


@dataclass(kw_only=True)
class Outage:
    """A `tool` or `host` on which `sessions` sessions have failed from `since` on. It cools down until `retry_at`."""

    kind: str
    name: str
    sessions: int
    since: str
    retry_at: str
    message: str


@dataclass(kw_only=True)
class Advice:
    """What a task should do next. `retry_at` is RFC 3339, and `providers` is best first."""

    should_escalate: bool = False
    retry_backoff_sec: float = USUAL_BACKOFF
    retry_at: str | None = None
    reason: list[str] = field(default_factory=list)
    action: str = "proceed"
    message: str = ""
    strikes: int = 0
    signature: Signature | None = None
    fix: Fix | None = None
    providers: list[str] = field(default_factory=list)
    strategy: str | None = None
    related: list[Lead] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    already_failing: list[AlreadyFailing] = field(default_factory=list)
    # The log has events that this answer does not take in.
    behind: bool = False


@dataclass(kw_only=True)
class Rank:
    """How good a choice a provider or `provider/model` is. `state` is `ok`, `cooling` or `unknown`."""

    name: str
    score: float
    state: str
    retry_at: str | None = None
    reason: str = ""


class Listing(list[T]):
    """A list that a query returns. It is `behind` if the log has events that it does not take in."""

    def __init__(self, items: Iterable[T] = (), behind: bool = False) -> None:
        super().__init__(items)
        self.behind = behind


def as_json(value: Any) -> Any:
    """Return an answer, or a list or dict of them, in plain JSON types."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, Signature):
        return value._asdict()
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dict) or hasattr(value, "__dataclass_fields__"):
        return {key: as_json(item) for key, item in (value if isinstance(value, dict) else vars(value)).items()}
    return value
