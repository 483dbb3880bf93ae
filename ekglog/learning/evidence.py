"""Weighted outcomes of a strategy, and whether one strategy's are better than the others'."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from ekglog.store.table import Row
from ekglog.trackers.experience import HALF_LIFE

# Evidence from elsewhere counts for this many of one's own trials at most.
PRIOR_TRIALS = 6
_FEWEST_TRIALS = 5
_Z = 2.1


class Evidence(NamedTuple):
    weight: float = 0.0
    successes: float = 0.0
    rewards: float = 0.0
    reward_squares: float = 0.0
    weight_squares: float = 0.0
    trials: int = 0

    @classmethod
    def of(cls, cell: Row, newest: float) -> Evidence:
        return cls._make([*cell["sums"], cell["trials"]]).scaled(math.exp2((cell["last"] - newest) / HALF_LIFE))

    def scaled(self, by: float) -> Evidence:
        return Evidence._make([*(by * total for total in self[:4]), by**2 * self.weight_squares, self.trials])

    def as_prior(self) -> Evidence:
        if self.weight <= PRIOR_TRIALS:
            return self
        return self.scaled(PRIOR_TRIALS / self.weight)._replace(weight_squares=PRIOR_TRIALS)

    @property
    def size(self) -> float:
        """How many trials of equal weight it is worth."""
        return min(self.weight**2 / self.weight_squares, 2 * self.weight) if self.weight_squares else 0.0

    # Each estimate starts from one imagined success and one imagined failure.
    @property
    def rate(self) -> float:
        return (self.successes + 1) / (self.weight + 2)

    @property
    def reward(self) -> float:
        return self.rewards / (self.weight + 2)

    @property
    def reward_error(self) -> float:
        return math.sqrt(max((self.reward_squares + 2) / (self.weight + 2) - self.reward**2, 0) / (self.size + 1))

    def interval(self) -> list[float]:
        """About 95% of the time, the true success rate is inside it."""
        margin = 2 * math.sqrt(self.rate * (1 - self.rate) / (self.size + 2))
        return [round(max(self.rate - margin, 0), 3), round(min(self.rate + margin, 1), 3)]


Table = dict[str, Evidence]


def pooled(evidence: Iterable[Evidence]) -> Evidence:
    return Evidence._make(map(sum, zip(Evidence(), *evidence, strict=True)))


def blended(own: Table, elsewhere: Table) -> Table:
    prior = {name: evidence.as_prior() for name, evidence in elsewhere.items()}
    return {name: pooled(table[name] for table in (own, prior) if name in table) for name in sorted({*own, *prior})}


def rest_of(table: Table, name: str) -> Evidence:
    return pooled(evidence for other, evidence in table.items() if other != name)


def stands_out(table: Table, name: str) -> bool:
    """Whether `name` beats the others taken together by more than the best of so many would by luck."""
    best, rest = table.get(name, Evidence()), rest_of(table, name)
    if best.size < _FEWEST_TRIALS - 0.5 or not rest.weight:
        return False
    needed = _Z + 0.4 * math.log(len(table) - 1)
    return best.reward - rest.reward > needed * math.hypot(best.reward_error, rest.reward_error)
