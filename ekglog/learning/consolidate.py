"""Learns the families of tasks and the concept graph. The same log always gives the same result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ekglog.base.terms import terms_of
from ekglog.base.text import count, quoted
from ekglog.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.insights.history import Session, load_sessions
from ekglog.insights.significance import Comparison, Strata, discovery_cutoff
from ekglog.learning.clusters import centre, cluster, unit, vectors_of
from ekglog.learning.graph import build
from ekglog.learning.knowledge import VERSION, BestStrategy, Family, Knowledge, describe_best
from ekglog.lessons.queries import error_record, fixes_used_in
from ekglog.store.database import Store
from ekglog.trackers.call_pages import RecordedCall
from ekglog.trackers.feedback import verdict_on
from ekglog.trackers.tasks import MEMORY, FirstAttempt, TaskRecord, newest_tasks

_MOST_TASKS = 4000
_SMALLEST_FAMILY = 5
_MOST_FAMILIES = 100
_MOST_OF_A_KIND = 20
_FEWEST_TRIALS = 5


def consolidate(store: Store) -> dict[str, Any]:
    sessions = load_sessions(store)
    task_calls: dict[str, list[RecordedCall]] = {}
    for session in sessions:
        for stream in session.streams():
            task_calls.setdefault(stream[0].task or session.name, []).extend(stream)
    tasks = {task.id: task for task in reversed(newest_tasks(store.tables, _MOST_TASKS, store.newest - MEMORY))}
    families = _families(tasks, task_calls)
    labels: dict[str, str] = {}
    contexts = _contexts(store, sessions, tasks, task_calls, labels)
    graph = build(list(contexts.values()))
    content = {
        "version": VERSION,
        "tasks": len(contexts),
        "families": families,
        "graph": graph,
        "labels": {node: label for node, label in sorted(labels.items()) if node in graph},
    }
    insights = [*_transfers(families), *_connections(store, Knowledge(content), contexts)]
    return content | {"insights": [vars(insight) for insight in insights]}


def summary(content: dict[str, Any]) -> dict[str, Any]:
    return {
        "tasks": content["tasks"],
        "families": [{key: value for key, value in each.items() if key != "centre"} for each in content["families"]],
        "nodes": len(content["graph"]),
        "edges": len({frozenset((node, other)) for node, edges in content["graph"].items() for other in edges}),
        "insights": len(content["insights"]),
    }


def _families(tasks: dict[str, TaskRecord], task_calls: dict[str, list[RecordedCall]]) -> list[Family]:
    names = list(tasks)
    features = [(tasks[name].terms, sorted({call.name for call in task_calls.get(name, ())})) for name in names]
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
    tried = sorted(
        name for name, n in Counter(attempt.strategy for attempt in first_attempts).items() if n >= _FEWEST_TRIALS
    )
    results = {name: _compare(name, first_attempts) for name in tried}
    better = [
        name for name, result in results.items() if result.base_rate is not None and result.rate >= result.base_rate
    ]
    if not better:
        return None
    name = min(better, key=lambda name: results[name].p_value)
    shown_by = Counter(attempt.agent for attempt in first_attempts if attempt.strategy == name)
    attempts = Counter(attempt.agent for attempt in first_attempts)
    return {
        "strategy": name,
        "trials": results[name].size,
        "other_trials": len(first_attempts) - results[name].size,
        "success_rate": round(results[name].rate, 4),
        "base_rate": round(results[name].base_rate or 0.0, 4),
        "p_value": float(f"{min(results[name].p_value * max(len(tried) - 1, 1), 1):.2g}"),
        "shown_by": sorted(filter(None, shown_by))[:5],
        "rarely_used_by": sorted(agent for agent, n in attempts.items() if agent and shown_by[agent] < n / 4)[:5],
        "insight": "",
    }


def _compare(strategy: str, first_attempts: list[FirstAttempt]) -> Comparison:
    """Compare within each agent where it can, so that a better agent does not pass for a better strategy."""
    uses = Counter((attempt.agent, attempt.strategy == strategy) for attempt in first_attempts)
    both_ways = sum(min(times, uses[agent, False]) for (agent, used), times in uses.items() if used) >= _FEWEST_TRIALS
    passed = {at: attempt.passed for at, attempt in enumerate(first_attempts)}
    strata = Strata(passed, {at: attempt.agent if both_ways else "" for at, attempt in enumerate(first_attempts)})
    return strata.compare(at for at, attempt in enumerate(first_attempts) if attempt.strategy == strategy)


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


def _contexts(
    store: Store,
    sessions: list[Session],
    tasks: dict[str, TaskRecord],
    task_calls: dict[str, list[RecordedCall]],
    labels: dict[str, str],
) -> dict[str, set[str]]:
    """Return the nodes of each task."""
    contexts: dict[str, set[str]] = {}
    for task, calls in task_calls.items():
        files = Counter(call.target for call in calls if call.target and call.kind in ("read", "edit"))
        contexts[task] = {f"file:{name}" for name, _ in files.most_common(_MOST_OF_A_KIND)}
        contexts[task] |= {
            f"tool:{name}" for name, _ in Counter(call.name for call in calls).most_common(_MOST_OF_A_KIND)
        }
    for session in sessions:
        for key, task in session.summary.errors:
            nodes = contexts.setdefault(task, set())
            if (lesson := error_record(store.tables, key)) and verdict_on(key, store.tables) != "unhelpful":
                nodes.add(f"error:{key}")
                labels[f"error:{key}"] = lesson.error
                nodes.update(f"fix:{text}" for text in fixes_used_in(store.tables, key, session.name))
        if session.summary.agent is not None and session.name in contexts:
            contexts[session.name].add(f"agent:{session.summary.agent}")
    for task, record in tasks.items():
        winning = record.strategy if record.status == "success" else None
        names = {"type": record.task_type, "agent": record.agent, "strategy": winning}
        contexts.setdefault(task, set()).update(f"{kind}:{name}" for kind, name in names.items() if name is not None)
    return contexts


def _connections(store: Store, knowledge: Knowledge, contexts: dict[str, set[str]]) -> Iterator[Insight]:
    """Yield the errors with no fix of their own, from which the graph leads to one."""
    errors = Counter(node for nodes in contexts.values() for node in nodes if node.startswith("error:"))
    for node in sorted(errors.keys() & knowledge.graph.keys()):
        lesson = error_record(store.tables, node.removeprefix("error:"))
        lead = next((lead for lead in knowledge.leads((node,)) if lead.kind == "fix"), None)
        if lead and lesson and not lesson.has_fix and not lesson.is_routine:
            error = quoted(lesson.error.removesuffix("."), 100)
            yield Insight(
                id=insight_id("connection", node, lead.text),
                type="connection",
                title=f"{error} is linked with {quoted(lead.text, 60)}",
                description=f"This error came in {count(errors[node], 'task')}. {lead.message}",
                impact=impact_of(lead.strength * errors[node] / errors.total()),
                evidence={
                    "tasks": errors[node],
                    "via": lead.via,
                    "strength": lead.strength,
                    "examples": [task for task, nodes in contexts.items() if node in nodes][:EXAMPLES],
                },
            )
