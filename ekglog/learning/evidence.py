"""Weighted outcomes of a strategy, and whether one strategy's are better than the others'."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from ekglog.store.table import Row
from ekglog.trackers.experience import HALF_LIFE, SPEED_WEIGHT

# Evidence from elsewhere counts for this many of one's own trials at most.
PRIOR_TRIALS = 6
_FEWEST_TRIALS = 5
_Z = 2.1


class Usual(NamedTuple):
    """The rewards of a task type, on whatever scale its agents give them."""

    mean: float
    variance: float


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

    @property
    def is_thin(self) -> bool:
        return self.size < _FEWEST_TRIALS - 0.5

    @property
    def rate(self) -> float:
        """It starts from one imagined success and one imagined failure."""
        return (self.successes + 1) / (self.weight + 2)

    def reward(self, usual: Usual) -> tuple[float, float]:
        """The mean and its standard error, starting from two imagined trials like those of all the strategies."""
        mean = (self.rewards + 2 * usual.mean) / (self.weight + 2)
        squares = (self.reward_squares + 2 * (usual.mean**2 + usual.variance)) / (self.weight + 2)
        return mean, math.sqrt(max(squares - mean**2, 0) / (self.size + 1))

    def interval(self) -> list[float]:
        """About 95% of the time, the true success rate is inside it."""
        margin = 2 * math.sqrt(self.rate * (1 - self.rate) / (self.size + 2))
        return [round(max(self.rate - margin, 0), 3), round(min(self.rate + margin, 1), 3)]


Table = dict[str, Evidence]


def pooled(evidence: Iterable[Evidence]) -> Evidence:
    return Evidence._make(map(sum, zip(Evidence(), *evidence, strict=True)))


def usual_in(table: Table) -> Usual:
    total = pooled(table.values())
    if not total.weight:
        return Usual(0.0, 1.0)
    mean = total.rewards / total.weight
    return Usual(mean, max(total.reward_squares / total.weight - mean**2, 0.0))


def mean_rewards(table: Table) -> dict[str, float]:
    usual = usual_in(table)
    return {name: evidence.reward(usual)[0] for name, evidence in table.items()}


def blended(own: Table, elsewhere: Table) -> Table:
    prior = {name: evidence.as_prior() for name, evidence in elsewhere.items()}
    return {name: pooled(table[name] for table in (own, prior) if name in table) for name in sorted({*own, *prior})}


def rest_of(table: Table, name: str) -> Evidence:
    return pooled(evidence for other, evidence in table.items() if other != name)


def stands_out(table: Table, name: str) -> bool:
    """Whether `name` beats the others taken together by more than the best of so many would by luck."""
    best, rest = table.get(name, Evidence()), rest_of(table, name)
    if best.is_thin or not rest.weight:
        return False
    (mine, my_error), (theirs, their_error) = best.reward(usual := usual_in(table)), rest.reward(usual)
    # Failing sooner is no reason to choose a strategy.
    floor = 1e-9 if best.successes else 2 * SPEED_WEIGHT
    return mine - theirs > max((_Z + 0.4 * math.log(len(table) - 1)) * math.hypot(my_error, their_error), floor)
