"""Builds a graph of the errors, files and fixes that tasks share.

A node is `kind:name`. Two are joined when they come up in the same tasks more often than chance would have it, so a
file that every task touches is joined to nothing.
"""

import math
from collections import Counter
from itertools import combinations

Graph = dict[str, dict[str, float]]

_MOST_NODES = 1500
_MOST_EDGES = 12
_LEAST_LIFT = 1.5
_FALSE_EDGES_PER_NODE = 0.05
_FEWEST_TOGETHER = 3


def build(contexts: list[set[str]]) -> Graph:
    """Build the graph. An edge's weight is its log lift, scaled to 1 where neither end comes without the other."""
    total, counts = len(contexts), Counter(node for context in contexts for node in context)
    shared = [node for node, count in counts.items() if 2 <= count <= total / _LEAST_LIFT]
    kept = set(sorted(shared, key=lambda node: (-counts[node], node))[:_MOST_NODES])
    pairs = Counter(pair for context in contexts for pair in combinations(sorted(context & kept), 2))
    tried = Counter(node for pair, together in pairs.items() if together > 1 for node in pair)
    graph: Graph = {}
    for (one, other), together in sorted(pairs.items()):
        lift = together * total / (counts[one] * counts[other])
        if together < _FEWEST_TOGETHER or lift < _LEAST_LIFT:
            continue
        chance = _chance_of_overlap(together, counts[one], counts[other], total)
        if chance * max(tried[one], tried[other], 3) <= _FALSE_EDGES_PER_NODE:
            weight = round(math.log(lift) / math.log(total / together), 3)
            graph.setdefault(one, {})[other] = graph.setdefault(other, {})[one] = weight
    return {node: dict(sorted(edges.items(), key=lambda edge: -edge[1])[:_MOST_EDGES]) for node, edges in graph.items()}


def _chance_of_overlap(together: int, one: int, other: int, total: int) -> float:
    """Return the chance of at least this overlap, which is the hypergeometric tail."""

    def log_ways(of: int, choose: int) -> float:
        return math.lgamma(of + 1) - math.lgamma(choose + 1) - math.lgamma(of - choose + 1)

    overlaps = range(together, min(one, other, together + 30) + 1)
    return sum(math.exp(log_ways(one, n) + log_ways(total - one, other - n) - log_ways(total, other)) for n in overlaps)
