"""Builds a graph of the errors, files and fixes that tasks share, and finds in it the steps that a file calls for.

Two nodes are joined when they come up in the same tasks more often than chance would have it, so a file that every task
touches is joined to nothing.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from ekglog.advice.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.advice.insights.history import Session
from ekglog.advice.lessons.queries import error_record, fixes_used_in
from ekglog.advice.strategies.knowledge import Graph, UsualStep
from ekglog.advice.strategies.leads import failed_program, step_of
from ekglog.core.text import quoted, quoted_error
from ekglog.state.store.table import Tables
from ekglog.state.trackers.call_pages import RecordedCall

_MOST_NODES = 1500
_MOST_EDGES = 12
_LEAST_LIFT = 1.5
_FALSE_EDGES_PER_NODE = 0.05
_FEWEST_TOGETHER = 3
_MOST_FILES = 20
# The step must have been needed in this share of the tasks that touch the file.
_OFTEN = 0.4


def nodes_by_task(
    tables: Tables, sessions: list[Session], task_calls: dict[str, list[RecordedCall]], checkout: str
) -> dict[str, set[str]]:
    """Return each task's files, its errors, and the lessons whose step it took. The last two go by lesson id."""
    nodes: dict[str, set[str]] = {}
    for task, calls in task_calls.items():
        on_files = (call for call in calls if call.kind in ("read", "edit") and ":" not in call.name)
        files = Counter(call.target for call in on_files if call.target and not call.failed)
        nodes[task] = {f"file:{name}" for name, _ in files.most_common(_MOST_FILES)}
    met = {key for session in sessions for key, _ in session.summary.errors}
    steps = {key: step_of(tables, key, checkout) for key in met}
    for session in sessions:
        for key, task in session.summary.errors:
            nodes.setdefault(task, set()).add(f"error:{key}")
            if steps[key] and steps[key] in fixes_used_in(tables, key, session.name, checkout):
                nodes[task].add(f"fix:{key}")
    return nodes


def build_graph(contexts: list[set[str]]) -> Graph:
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


def connections(
    tables: Tables, graph: Graph, nodes: dict[str, set[str]], task_calls: dict[str, list[RecordedCall]], checkout: str
) -> Iterator[tuple[UsualStep, Insight]]:
    """Yield each step that a file calls for, with the insight that says so. The most strongly linked file counts."""
    errors = sum(node.startswith("error:") for each in nodes.values() for node in each)
    for fix in sorted(node for node in graph if node.startswith("fix:")):
        key = fix.removeprefix("fix:")
        text, lesson = step_of(tables, key, checkout), error_record(tables, key)
        node = next((other for other in graph[fix] if other.startswith("file:")), None)
        if not (node and text and lesson):
            continue
        touched = [task for task, each in nodes.items() if node in each]
        needed = [task for task in touched if fix in nodes[task]]
        if len(needed) < _OFTEN * len(touched):
            continue
        failed = Counter(name for task in needed for name in set(map(failed_program, task_calls[task])) if name)
        file, strength = node.removeprefix("file:"), graph[fix][node]
        insight = Insight(
            id=insight_id("connection", node, text),
            type="connection",
            title=f"Work on {quoted(file, 80)} often needs {quoted(text, 60)}",
            description=f"In {len(needed)} of the {len(touched)} tasks that touched this file, that step got past "
            f"{quoted_error(lesson.error, 100)}. Run it when you work on the file.",
            impact=impact_of(strength * len(needed) / errors),
            evidence={"tasks": len(needed), "via": [file], "strength": strength, "examples": needed[:EXAMPLES]},
        )
        programs = sorted(name for name, tasks in failed.items() if 2 * tasks > len(needed))
        step = UsualStep(lesson=key, text=text, file=file, programs=programs, strength=strength, insight=insight.id)
        yield step, insight
