"""Tests whether a difference is more than chance."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)

# The share of reported findings that may be false. Where there is nothing to find, it is the chance of any at all.
FALSE_DISCOVERIES = 0.02
_PEERS = 20


class Comparison(NamedTuple):
    size: int
    rate: float
    # The rate of the others in the same strata; None if there are none.
    base_rate: float | None
    p_value: float


class Strata(Generic[T]):
    """Compares a group's successes with those of its peers only (the Cochran-Mantel-Haenszel test)."""

    def __init__(self, passed: Mapping[T, bool], stratum: Mapping[T, Hashable]) -> None:
        self.passed = passed
        self.stratum = stratum
        self._totals = self._count(passed)

    def _count(self, members: Iterable[T]) -> dict[Hashable, tuple[int, int]]:
        """Return, for each stratum, how many of the members are in it and how many of those passed."""
        counts: dict[Hashable, tuple[int, int]] = {}
        for member in members:
            if member in self.passed:
                size, passes = counts.get(stratum := self.stratum[member], (0, 0))
                counts[stratum] = size + 1, passes + self.passed[member]
        return counts

    def split(self, group: Iterable[T]) -> Strata[T]:
        """Return strata in which belonging to `group` explains nothing any more."""
        inside = set(group)
        return Strata(self.passed, {member: (stratum, member in inside) for member, stratum in self.stratum.items()})

    def compare(self, group: Iterable[T]) -> Comparison:
        counts = self._count(group)
        size = observed = expected = variance = base = 0.0
        for stratum, (members, passes) in counts.items():
            total, total_passes = self._totals[stratum]
            if members < total:
                share = total_passes / total
                size += members
                observed += passes
                expected += members * share
                variance += members * share * (1 - share) * (total - members) / (total - 1)
                base += members * (total_passes - passes) / (total - members)
        count = sum(members for members, _ in counts.values())
        rate = sum(passes for _, passes in counts.values()) / count if count else 0.0
        return Comparison(count, rate, base / size if size else None, _p_value(size, observed, expected, variance))


def _p_value(size: float, observed: float, expected: float, variance: float) -> float:
    """Test by likelihood ratio, since the usual normal form overstates small groups when failure is rare."""
    if variance <= 0 or abs(observed - expected) <= 0.5:
        return 1.0
    observed -= math.copysign(0.5, observed - expected)
    ratio = observed * math.log(observed / expected) + (size - observed) * math.log(
        (size - observed) / (size - expected)
    )
    return math.erfc(math.sqrt(max(ratio, 0) * expected * (1 - expected / size) / variance))


def by_size(sizes: Mapping[T, int]) -> dict[T, Hashable]:
    """Return strata of about twenty members of similar size. Members of equal size stay together."""
    strata: dict[T, Hashable] = {}
    stratum = filled = previous = 0
    ordered = sorted(sizes, key=sizes.__getitem__)
    for position, member in enumerate(ordered):
        if filled >= _PEERS and sizes[member] != previous and len(ordered) - position >= _PEERS // 2:
            stratum, filled = stratum + 1, 0
        strata[member], previous, filled = stratum, sizes[member], filled + 1
    return strata


def discovery_cutoff(p_values: Iterable[float]) -> float:
    """Return the largest p-value that counts, among all that were tried (Benjamini-Hochberg); -1 if none does."""
    ordered = sorted(p_values)
    limits = (FALSE_DISCOVERIES * rank / len(ordered) for rank in range(1, len(ordered) + 1))
    return max((limit for limit, p in zip(limits, ordered, strict=True) if p <= limit), default=-1.0)


def poisson_surprise(observed: float, expected: float) -> float:
    """Return Chernoff's bound on the chance of a count this far or further to its side of the expected."""
    if expected <= 0:
        return 0.0 if observed else 1.0
    return math.exp(observed - expected - (observed * math.log(observed / expected) if observed else 0))
