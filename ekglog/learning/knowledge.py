"""What the last consolidation found, read from `knowledge.json`. A missing or damaged file knows nothing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from ekglog.base.files import Stamp, read_text
from ekglog.base.text import quoted
from ekglog.learning.clusters import cosine, unit
from ekglog.learning.graph import spread

VERSION = 1
_MOST_LEADS = 3
_FAINTEST = 0.03
# What an agent can act on, and how much it is worth to hear of.
_WORTH = {"fix": 4.0, "file": 1.0}
_DOES = {"fix": "has fixed another error", "file": "is touched"}
_IN_FAMILY = 0.35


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
        self.families: list[dict[str, Any]] = content.get("families", [])
        self.insights: list[dict[str, Any]] = content.get("insights", [])
        self.graph = content.get("graph", {})
        self._labels: dict[str, str] = content.get("labels", {})
        self.leads = lru_cache(maxsize=512)(self._leads)

    def label(self, node: str) -> str:
        return self._labels.get(node) or node.partition(":")[2]

    def _leads(self, seeds: tuple[str, ...]) -> tuple[Lead, ...]:
        found = []
        for node, (activation, path) in spread(self.graph, seeds).items():
            kind, text = node.partition(":")[0], self.label(node)
            if kind in _WORTH and activation >= _FAINTEST:
                via = [self.label(step) for step in path[:-1] if step != path[0] or not step.startswith("error:")]
                link = f"in tasks that share {quoted(via[-1], 60)}" if via else "in tasks with this error"
                message = f"A lead, not a known fix: {quoted(text, 80)} {_DOES[kind]} {link}."
                found.append(Lead(kind=kind, text=text, via=via, strength=round(activation, 3), message=message))
        return tuple(sorted(found, key=lambda lead: (-lead.strength * _WORTH[lead.kind], lead.text))[:_MOST_LEADS])

    def family_of(self, terms: list[str]) -> dict[str, Any] | None:
        vector = unit(dict.fromkeys(terms, 1.0))
        nearest = max(self.families, key=lambda family: cosine(vector, family["centre"]), default=None)
        return nearest if nearest and cosine(vector, nearest["centre"]) >= _IN_FAMILY else None


def describe_best(family: dict[str, Any]) -> str:
    best = family["best"]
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
