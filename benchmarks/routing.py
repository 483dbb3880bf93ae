"""Failed attempts when requests try three simulated providers in ranked order: `python -m benchmarks.routing`.

Every policy meets the same outages and the same luck. A request tries each provider at most once, until one succeeds,
and a policy learns only from its own attempts. Seeds below 100 were used for tuning, so reports start at 100.
"""

from __future__ import annotations

import argparse
import itertools
import math
import random
from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple, Protocol, cast

from ekglog.advice.policy.ranks import rank_providers
from ekglog.core.times import HOUR, MINUTE
from ekglog.parse.prepared import NO_SIGNATURE, PreparedEvent
from ekglog.parse.signatures import Signature, sign
from ekglog.state.store.database import Store
from ekglog.state.trackers.providers import updates as providers

NAMES = ("alpha", "beta", "gamma")
START = 1772359200
BASE_RATES = ((0.005, 0.02, 0.05), (0.01, 0.04, 0.10), (0.03, 0.08, 0.15))
# Mean seconds between requests, and hours simulated.
PACES = ((1, 12), (10, 48), (60, 168))
MEAN_UPTIME = 6 * HOUR
BLIPS = ("500 Internal Server Error", "Request timed out", "Connection reset by peer")


class Outage(NamedTuple):
    """A kind of outage. Its length is log-uniform in `seconds`, and the share of calls that fail uniform in `share`."""

    weight: int
    seconds: tuple[float, float]
    share: tuple[float, float]
    error: str
    states_wait: bool = False


OUTAGES = (
    Outage(3, (MINUTE, 3 * HOUR), (1, 1), "503 Service Unavailable"),
    Outage(3, (5 * MINUTE, 2 * HOUR), (0.3, 0.7), "529 Overloaded"),
    Outage(2, (MINUTE, 10 * MINUTE), (1, 1), "429 Rate limit exceeded", states_wait=True),
    Outage(2, (MINUTE, 10 * MINUTE), (0.7, 1), "429 Too Many Requests"),
    Outage(1, (HOUR, 6 * HOUR), (1, 1), "429 You exceeded your current quota, please check your plan and billing"),
)


class Request(NamedTuple):
    """What each provider would answer (None for a success), and the order of their true chances."""

    at: float
    errors: dict[str, Signature | None]
    best_first: list[str]


class World(NamedTuple):
    by_base_rate: list[str]
    requests: list[Request]


def make_world(seed: int, base_rates: Sequence[float], gap: float, hours: float) -> World:
    rng = random.Random(f"{seed} {gap} {list(base_rates)}")
    names = rng.sample(NAMES, len(NAMES))
    times = [float(START)]
    while times[-1] < START + hours * HOUR:
        times.append(times[-1] + rng.expovariate(1 / gap))
    calls = [_calls(rng, rate, times) for rate in base_rates]
    requests = []
    for at, *answers in zip(times, *calls, strict=True):
        known = dict(zip(names, answers, strict=True))
        best_first = [name for _, name in sorted((risk, name) for name, (risk, _) in known.items())]
        requests.append(Request(at, {name: error for name, (_, error) in known.items()}, best_first))
    return World(names, requests)


def _calls(rng: random.Random, base_rate: float, times: list[float]) -> list[tuple[float, Signature | None]]:
    """One provider's chance of failing, and its answer, at each time."""
    blips = [sign(text, kind="llm") for text in BLIPS]
    calls = []
    end = times[0]
    for at in times:
        while at >= end:
            [outage] = rng.choices(OUTAGES, [kind.weight for kind in OUTAGES])
            begin = end + rng.expovariate(1 / MEAN_UPTIME)
            end = begin + math.exp(rng.uniform(*map(math.log, outage.seconds)))
            share, refusal = rng.uniform(*outage.share), sign(outage.error, kind="llm")
        refused = share if at >= begin else 0
        risk, luck = refused + (1 - refused) * base_rate, rng.random()
        error = rng.choice(blips) if luck < risk else None
        if luck < refused:
            error = refusal._replace(retry_after_sec=math.ceil(end - at)) if outage.states_wait else refusal
        calls.append((risk, error))
    return calls


class Policy(Protocol):
    def order(self, request: Request) -> Sequence[str]: ...

    def observe(self, name: str, at: float, error: Signature | None) -> None: ...


class Ekglog:
    """The real tracker and ranking, over a dict in place of the store."""

    def __init__(self) -> None:
        self.tables: dict[str, dict[str, Any]] = {"providers": defaultdict(lambda: None)}

    def order(self, request: Request) -> Sequence[str]:
        return [rank.name for rank in rank_providers(cast(Store, self), NAMES, (), request.at)]

    def observe(self, name: str, at: float, error: Signature | None) -> None:
        event = PreparedEvent({"kind": "llm", "status": "error" if error else "success"}, at)
        event.provider, event.signature = name, error or NO_SIGNATURE
        providers.observe(event, self.tables)


class Classic:
    """The classic policy's points over the last 2,000 events, kept as a running sum."""

    def __init__(self) -> None:
        self.window: deque[tuple[str, int]] = deque()
        self.points = dict.fromkeys(NAMES, 0)

    def order(self, request: Request) -> Sequence[str]:
        return sorted(NAMES, key=lambda name: (-self.points[name], name))

    def observe(self, name: str, at: float, error: Signature | None) -> None:
        self.window.append((name, -1 if error else 1))
        self.points[name] += self.window[-1][1]
        if len(self.window) > 2000:
            oldest, points = self.window.popleft()
            self.points[oldest] -= points


class FixedOrder:
    """A provider goes to the back for 30, 60, then 300 s as its failures repeat, until it succeeds."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.failures = dict.fromkeys(names, 0)
        self.until = dict.fromkeys(names, 0.0)

    def order(self, request: Request) -> Sequence[str]:
        return sorted(self.names, key=lambda name: max(self.until[name], request.at))

    def observe(self, name: str, at: float, error: Signature | None) -> None:
        self.failures[name] = self.failures[name] + 1 if error else 0
        self.until[name] = at + (0, 30, 60, 300)[min(self.failures[name], 3)]


class Oracle:
    """Knows each provider's true chance at every moment. No policy can expect to fail less."""

    def order(self, request: Request) -> Sequence[str]:
        return request.best_first

    def observe(self, name: str, at: float, error: Signature | None) -> None:
        pass


def failed_attempts(policy: Policy, world: World) -> int:
    failed = 0
    for request in world.requests:
        for name in policy.order(request):
            policy.observe(name, request.at, request.errors[name])
            if request.errors[name] is None:
                break
            failed += 1
    return failed


def compare(world: World) -> dict[str, float]:
    """Each policy's failed attempts per 1,000 requests."""
    fixed = [failed_attempts(FixedOrder(names), world) for names in itertools.permutations(world.by_base_rate)]
    failed = {
        "ekglog": failed_attempts(Ekglog(), world),
        "oracle": failed_attempts(Oracle(), world),
        "classic": failed_attempts(Classic(), world),
        "fixed best": fixed[0],
        "fixed mean": fmean(fixed),
        "fixed worst": fixed[-1],
    }
    return {name: 1000 * count / len(world.requests) for name, count in failed.items()}


def _print_row(label: str, results: list[dict[str, float]]) -> None:
    means = {name: fmean(result[name] for result in results) for name in results[0]}
    ours = means.pop("ekglog")
    print(f"{label:<24}{ours:>7.1f}" + "".join(f"{mean:>8.1f} ({ours / mean:.2f})" for mean in means.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="how many seeds to run (default 5)")
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + max(options.seeds, 1))
    print(f"Failed attempts per 1,000 requests, seeds {seeds[0]} to {seeds[-1]}. In brackets, ekglog's as a share.")
    print("The fixed list runs best first, as the mean of all six orders, and worst first.")
    others = ("oracle", "classic", "fixed best", "fixed mean", "fixed worst")
    print(f"{'gap, base error rates':<24}{'ekglog':>7}" + "".join(f"{name:>15}" for name in others))
    everything = []
    for (gap, hours), rates in itertools.product(PACES, BASE_RATES):
        results = [compare(make_world(seed, rates, gap, hours)) for seed in seeds]
        _print_row(f"{gap:>2} s, {'/'.join(f'{rate * 100:g}' for rate in rates)}%", results)
        everything += results
    _print_row("all", everything)


if __name__ == "__main__":
    main()
