"""Reads what the last consolidation found from `knowledge.json`. A missing or damaged file knows nothing."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypedDict

import msgspec

from ekglog.advice.insights.findings import Insight
from ekglog.advice.strategies.clusters import Vector, cosine, unit
from ekglog.core.files import Stamp, read_text
from ekglog.core.text import quoted

VERSION = 2
_IN_FAMILY = 0.35

# For each node, the weight of its link with each other. A node is `kind:name`.
Graph = dict[str, dict[str, float]]


class BestStrategy(TypedDict):
    """The strategy that goes with success in a family, judged by first attempts."""

    strategy: str
    # The attempts with it, and those with any other.
    trials: int
    other_trials: int
    # The share that succeeded with it, and with any other.
    success_rate: float
    base_rate: float
    p_value: float
    # The agents that have used it, and those that seldom have.
    shown_by: list[str]
    rarely_used_by: list[str]
    # The id of the insight that reports it.
    insight: str


class Family(TypedDict):
    """A group of tasks with like words and tools."""

    # Its most typical words.
    about: list[str]
    # How many tasks it has, and the ids of the newest few.
    size: int
    examples: list[str]
    # The weights of its terms, by which a new task is matched to it.
    centre: Vector
    best: BestStrategy | None


class UsualStep(TypedDict):
    """A step that keeps getting a program past an error in the tasks that touch a file."""

    # The id of the lesson whose fix it is, and the step as it is written.
    lesson: str
    text: str
    file: str
    # The programs that failed in most of those tasks.
    programs: list[str]
    # The weight of the link between the file and the step.
    strength: float
    # The id of the insight that reports it.
    insight: str


@dataclass(kw_only=True)
class Lead:
    """A `fix` or `file` that is linked with an error, through the things in `via`. No proven remedy."""

    kind: str
    text: str
    via: list[str]
    strength: float
    message: str


class Knowledge(msgspec.Struct, kw_only=True):
    """What a consolidation found in so many `tasks`."""

    version: int = 0
    tasks: int = 0
    families: list[Family] = []
    graph: Graph = {}
    steps: list[UsualStep] = []
    insights: list[Insight] = []

    def summary(self) -> dict[str, Any]:
        return {
            "tasks": self.tasks,
            "families": [{key: value for key, value in each.items() if key != "centre"} for each in self.families],
            "nodes": len(self.graph),
            "edges": len({frozenset((node, other)) for node, edges in self.graph.items() for other in edges}),
            "insights": len(self.insights),
        }

    def family_of(self, terms: list[str]) -> Family | None:
        vector = unit(dict.fromkeys(terms, 1.0))
        nearest = max(self.families, key=lambda family: cosine(vector, family["centre"]), default=None)
        return nearest if nearest and cosine(vector, nearest["centre"]) >= _IN_FAMILY else None


def describe_best(family: Family, best: BestStrategy) -> str:
    return (
        f"On tasks about {quoted(', '.join(family['about']), 60)}, {quoted(best['strategy'], 60)} succeeded in "
        f"{best['success_rate']:.0%} of {best['trials']} first attempts, against {best['base_rate']:.0%} otherwise."
    )


@lru_cache(maxsize=2)
def load_knowledge(path: str, _: Stamp | None) -> Knowledge:
    with suppress(msgspec.DecodeError, OSError):
        if (found := msgspec.json.decode(read_text(path), type=Knowledge)).version == VERSION:
            return found
    return Knowledge()
