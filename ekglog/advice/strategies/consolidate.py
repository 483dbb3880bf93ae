"""Learns the families of tasks and the concept graph. The same log always gives the same result."""

from collections import Counter
from collections.abc import Iterator

from ekglog.advice.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.advice.insights.history import load_sessions
from ekglog.advice.insights.significance import Comparison, Strata, discovery_cutoff
from ekglog.advice.strategies.clusters import centre, cluster, unit, vectors_of
from ekglog.advice.strategies.connections import build_graph, connections, nodes_by_task
from ekglog.advice.strategies.knowledge import VERSION, BestStrategy, Family, Knowledge, describe_best
from ekglog.core.text import quoted
from ekglog.parse.terms import terms_of
from ekglog.state.store.database import Store
from ekglog.state.trackers.call_pages import RecordedCall
from ekglog.state.trackers.tasks import MEMORY, FirstAttempt, TaskRecord, newest_tasks

_MOST_TASKS = 4000
_SMALLEST_FAMILY = 5
_MOST_FAMILIES = 100
_FEWEST_TRIALS = 5


def consolidate(store: Store) -> Knowledge:
    sessions, checkout = load_sessions(store), "".join(store.progress["roots"][-1:])
    task_calls: dict[str, list[RecordedCall]] = {}
    for session in sessions:
        for stream in session.streams():
            task_calls.setdefault(stream[0].task or session.name, []).extend(stream)
    tasks = {task.id: task for task in reversed(newest_tasks(store.tables, _MOST_TASKS, store.newest - MEMORY))}
    families = _families(tasks, task_calls)
    nodes = {task: set[str]() for task in tasks} | nodes_by_task(store.tables, sessions, task_calls, checkout)
    graph = build_graph(list(nodes.values()))
    found = list(connections(store.tables, graph, nodes, task_calls, checkout))
    steps, insights = [step for step, _ in found], [*_transfers(families), *(insight for _, insight in found)]
    return Knowledge(version=VERSION, tasks=len(nodes), families=families, graph=graph, steps=steps, insights=insights)


def _families(tasks: dict[str, TaskRecord], task_calls: dict[str, list[RecordedCall]]) -> list[Family]:
    names = list(tasks)
    features = [(tasks[name].terms.split(), sorted({call.name for call in task_calls.get(name, ())})) for name in names]
    vectors = vectors_of(features)
    families: list[Family] = []
    for group in [group for group in cluster(vectors) if len(group) >= _SMALLEST_FAMILY][:_MOST_FAMILIES]:
        members = [names[position] for position in group]
        words = {term: word for name in members[:50] for term, word in terms_of(tasks[name].summary).items()}
        middle = unit({term: w for term, w in centre(vectors[at] for at in group).items() if ":" not in term})
        family: Family = {
            "about": [words.get(term, term) for term in list(middle)[:4]],
            "size": len(members),
            "examples": members[-EXAMPLES:],
            "centre": {term: round(weight, 3) for term, weight in middle.items()},
            "best": _best_strategy([attempt for name in members for attempt in tasks[name].first_attempts]),
        }
        families.append(family)
    cutoff = discovery_cutoff(family["best"]["p_value"] for family in families if family["best"])
    for family in families:
        if family["best"] and family["best"]["p_value"] > cutoff:
            family["best"] = None
        elif family["best"]:
            family["best"]["insight"] = insight_id("transfer", family["best"]["strategy"], *sorted(family["about"][:2]))
    return families


def _best_strategy(first_attempts: list[FirstAttempt]) -> BestStrategy | None:
    """Pick the best strategy by first attempts only, since retries are made on the harder tasks."""
    trials = Counter(attempt["strategy"] for attempt in first_attempts)
    tried = {name: _compare(name, first_attempts) for name in sorted(trials) if trials[name] >= _FEWEST_TRIALS}
    better = {name: each for name, each in tried.items() if each.base_rate is not None and each.rate >= each.base_rate}
    if not better:
        return None
    name, result = min(better.items(), key=lambda item: item[1].p_value)
    shown_by = Counter(attempt["agent"] for attempt in first_attempts if attempt["strategy"] == name)
    attempts = Counter(attempt["agent"] for attempt in first_attempts)
    return {
        "strategy": name,
        "trials": result.size,
        "other_trials": len(first_attempts) - result.size,
        "success_rate": round(result.rate, 4),
        "base_rate": round(result.base_rate or 0.0, 4),
        "p_value": float(f"{min(result.p_value * max(len(tried) - 1, 1), 1):.2g}"),
        "shown_by": sorted(filter(None, shown_by))[:5],
        "rarely_used_by": sorted(agent for agent, n in attempts.items() if agent and shown_by[agent] < n / 4)[:5],
        "insight": "",
    }


def _compare(strategy: str, first_attempts: list[FirstAttempt]) -> Comparison:
    """Compare within each agent where it can, so that a better agent does not pass for a better strategy."""
    uses = Counter((attempt["agent"], attempt["strategy"] == strategy) for attempt in first_attempts)
    both_ways = sum(min(times, uses[agent, False]) for (agent, used), times in uses.items() if used) >= _FEWEST_TRIALS
    passed = {at: attempt["passed"] for at, attempt in enumerate(first_attempts)}
    strata = Strata(passed, {at: attempt["agent"] if both_ways else "" for at, attempt in enumerate(first_attempts)})
    return strata.compare(at for at, attempt in enumerate(first_attempts) if attempt["strategy"] == strategy)


def _transfers(families: list[Family]) -> Iterator[Insight]:
    for family in families:
        if not (best := family["best"]):
            continue
        about = quoted(", ".join(family["about"]), 60)
        gain = best["success_rate"] - best["base_rate"]
        learners = ", ".join(quoted(agent, 40) for agent in best["rarely_used_by"])
        advice = f"{learners} could borrow it, having rarely tried it." if learners else "Try it first on such tasks."
        yield Insight(
            id=best["insight"],
            type="transfer",
            title=f"{quoted(best['strategy'], 60)} goes with success on tasks about {about}",
            description=f"{describe_best(family, best)} {advice}",
            impact=impact_of(gain * best["other_trials"] / sum(each["size"] for each in families)),
            evidence={"tasks": family["size"], **best, "examples": family["examples"]},
        )
