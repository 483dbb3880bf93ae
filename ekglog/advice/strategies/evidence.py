"""Weighs the outcomes of a strategy, and tests whether they are better than the others'."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from ekglog.state.trackers.experience import HALF_LIFE, SPEED_WEIGHT, StrategyRecord

# Evidence from elsewhere counts for this many of one's own trials at most.
PRIOR_TRIALS = 6
_FEWEST_TRIALS = 5
_Z = 2.1


class UsualReward(NamedTuple):
    """The rewards of a task type, on whatever scale its agents give them."""

    mean: float
    variance: float


class Evidence(NamedTuple):
    """The weighted sums over some trials, as in a `StrategyRecord`."""

    weight: float = 0.0
    successes: float = 0.0
    rewards: float = 0.0
    reward_squares: float = 0.0
    weight_squares: float = 0.0
    trials: int = 0

    @classmethod
    def of(cls, record: StrategyRecord, newest: float) -> Evidence:
        """Return the record's evidence, faded up to the time `newest`."""
        sums: dict[str, Any] = {name: getattr(record, name) for name in cls._fields}
        return cls(**sums).scaled(math.exp2((record.last - newest) / HALF_LIFE))

    def scaled(self, by: float) -> Evidence:
        return Evidence(
            weight=by * self.weight,
            successes=by * self.successes,
            rewards=by * self.rewards,
            reward_squares=by * self.reward_squares,
            weight_squares=by**2 * self.weight_squares,
            trials=self.trials,
        )

    def as_prior(self) -> Evidence:
        if self.weight <= PRIOR_TRIALS:
            return self
        return self.scaled(PRIOR_TRIALS / self.weight)._replace(weight_squares=PRIOR_TRIALS)

    @property
    def size(self) -> float:
        """Return how many trials of equal weight it is worth."""
        return min(self.weight**2 / self.weight_squares, 2 * self.weight) if self.weight_squares else 0.0

    @property
    def is_thin(self) -> bool:
        return self.size < _FEWEST_TRIALS - 0.5

    @property
    def rate(self) -> float:
        """Return the success rate, starting from one imagined success and one imagined failure."""
        return (self.successes + 1) / (self.weight + 2)

    def reward(self, usual: UsualReward) -> tuple[float, float]:
        """Return the mean and its standard error, with two imagined trials like those of all the strategies."""
        mean = (self.rewards + 2 * usual.mean) / (self.weight + 2)
        squares = (self.reward_squares + 2 * (usual.mean**2 + usual.variance)) / (self.weight + 2)
        return mean, math.sqrt(max(squares - mean**2, 0) / (self.size + 1))

    def interval(self) -> list[float]:
        """Return a range that holds the true success rate about 95% of the time."""
        margin = 2 * math.sqrt(self.rate * (1 - self.rate) / (self.size + 2))
        return [round(max(self.rate - margin, 0), 3), round(min(self.rate + margin, 1), 3)]


def pooled(evidence: Iterable[Evidence]) -> Evidence:
    return Evidence._make(map(sum, zip(Evidence(), *evidence, strict=True)))


class Scores(dict[str, Evidence]):
    """The evidence on each strategy, by its name. One that is not on record has none."""

    def usual(self) -> UsualReward:
        total = pooled(self.values())
        if not total.weight:
            return UsualReward(0.0, 1.0)
        mean = total.rewards / total.weight
        return UsualReward(mean, max(total.reward_squares / total.weight - mean**2, 0.0))

    def mean_rewards(self) -> dict[str, float]:
        usual = self.usual()
        return {name: evidence.reward(usual)[0] for name, evidence in self.items()}

    def blended(self, elsewhere: Scores) -> Scores:
        return Scores({name: pooled((self[name], elsewhere[name].as_prior())) for name in sorted({*self, *elsewhere})})

    def only(self, names: Container[str]) -> Scores:
        return Scores({name: evidence for name, evidence in self.items() if name in names})

    def stands_out(self, name: str) -> bool:
        """Tell whether `name` beats the others taken together by more than the best of so many would by luck."""
        best, rest = self[name], pooled(evidence for other, evidence in self.items() if other != name)
        if best.is_thin or not rest.weight:
            return False
        (mine, my_error), (theirs, their_error) = best.reward(usual := self.usual()), rest.reward(usual)
        # Failing sooner is no reason to choose a strategy.
        floor = 1e-9 if best.successes else 2 * SPEED_WEIGHT
        return mine - theirs > max((_Z + 0.4 * math.log(len(self) - 1)) * math.hypot(my_error, their_error), floor)

    def __missing__(self, name: str) -> Evidence:
        return Evidence()
