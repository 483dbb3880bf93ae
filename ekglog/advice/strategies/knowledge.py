"""Reads what the last consolidation found from `knowledge.json`. A missing or damaged file knows nothing."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypedDict

import orjson

from ekglog.advice.strategies.clusters import Vector, cosine, unit
from ekglog.advice.strategies.graph import Graph
from ekglog.core.files import Stamp, read_text
from ekglog.core.text import quoted

VERSION = 2
_IN_FAMILY = 0.35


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


class Knowledge:
    def __init__(self, content: dict[str, Any]) -> None:
        self.families: list[Family] = content.get("families", [])
        self.insights: list[dict[str, Any]] = content.get("insights", [])
        self.graph: Graph = content.get("graph", {})
        self.steps: list[UsualStep] = content.get("steps", [])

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
    try:
        content = orjson.loads(read_text(path))
    except (orjson.JSONDecodeError, OSError):
        content = None
    return Knowledge(content if isinstance(content, dict) and content.get("version") == VERSION else {})
