"""The slow learner: families of tasks and the concept graph. The same log always gives the same result."""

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
from ekglog.learning.knowledge import VERSION, Knowledge, describe_best
from ekglog.lessons.fixes import SAME_FILE
from ekglog.lessons.tracker import working_fixes
from ekglog.store.database import Store
from ekglog.store.table import Row
from ekglog.trackers.feedback import verdict_on
from ekglog.trackers.sessions import Step, errors_met
from ekglog.trackers.tasks import MEMORY

_MOST_TASKS = 4000
_SMALLEST_FAMILY = 5
_MOST_FAMILIES = 100
_MOST_OF_A_KIND = 20
_FEWEST_TRIALS = 5


def consolidate(store: Store) -> dict[str, Any]:
    sessions = load_sessions(store)
    steps: dict[str, list[Step]] = {}
    for session in sessions:
        for stream in session.streams():
            steps.setdefault(stream[0].task or session.name, []).extend(stream)
    tasks = dict(store["tasks"].newest(_MOST_TASKS, since=store.progress["last"] - MEMORY)[::-1])
    families = _families(tasks, steps)
    labels: dict[str, str] = {}
    contexts = _contexts(store, sessions, tasks, steps, labels)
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


def _families(tasks: dict[str, Row], steps: dict[str, list[Step]]) -> list[Row]:
    names = list(tasks)
    features = [(tasks[name]["terms"].split(), sorted({step.name for step in steps.get(name, ())})) for name in names]
    vectors, families = vectors_of(features), []
    for group in [group for group in cluster(vectors) if len(group) >= _SMALLEST_FAMILY][:_MOST_FAMILIES]:
        members = [names[position] for position in group]
        words = {term: word for name in members[:50] for term, word in terms_of(tasks[name]["summary"]).items()}
        middle = unit({term: w for term, w in centre(vectors[at] for at in group).items() if ":" not in term})
        family: Row = {
            "about": [words.get(term, term) for term in list(middle)[:4]],
            "size": len(members),
            "examples": members[-EXAMPLES:],
            "centre": {term: round(weight, 3) for term, weight in middle.items()},
        }
        families.append(family | _best_strategy([opening for name in members for opening in tasks[name]["openings"]]))
    cutoff = discovery_cutoff(family["best"]["p_value"] for family in families if family["best"])
    for family in families:
        if family["best"] and family["best"]["p_value"] > cutoff:
            family["best"] = None
        elif family["best"]:
            family["best"]["insight"] = insight_id("transfer", family["best"]["strategy"], *sorted(family["about"][:2]))
    return families


def _best_strategy(openings: list[tuple[str, bool, str]]) -> Row:
    """From first attempts only, since retries are made on the harder tasks."""
    tried = sorted(name for name, n in Counter(opening[0] for opening in openings).items() if n >= _FEWEST_TRIALS)
    results = {name: _compare(name, openings) for name in tried}
    better = [
        name for name, result in results.items() if result.base_rate is not None and result.rate >= result.base_rate
    ]
    if not better:
        return {"best": None}
    name = min(better, key=lambda name: results[name].p_value)
    shown_by = Counter(agent for strategy, _, agent in openings if strategy == name)
    attempts = Counter(agent for _, _, agent in openings)
    best = {
        "strategy": name,
        "trials": results[name].size,
        "other_trials": len(openings) - results[name].size,
        "success_rate": round(results[name].rate, 4),
        "base_rate": round(results[name].base_rate or 0.0, 4),
        "p_value": float(f"{min(results[name].p_value * max(len(tried) - 1, 1), 1):.2g}"),
        "shown_by": sorted(filter(None, shown_by))[:5],
        "rarely_used_by": sorted(agent for agent, n in attempts.items() if agent and shown_by[agent] < n / 4)[:5],
    }
    return {"best": best}


def _compare(strategy: str, openings: list[tuple[str, bool, str]]) -> Comparison:
    """Within each agent where they have tried both ways, so that a better agent does not pass for a better strategy."""
    uses = Counter((agent, name == strategy) for name, _, agent in openings)
    both_ways = sum(min(times, uses[agent, False]) for (agent, used), times in uses.items() if used) >= _FEWEST_TRIALS
    passed = {at: opening[1] for at, opening in enumerate(openings)}
    strata = Strata(passed, {at: opening[2] if both_ways else "" for at, opening in enumerate(openings)})
    return strata.compare(at for at, opening in enumerate(openings) if opening[0] == strategy)


def _transfers(families: list[Row]) -> Iterator[Insight]:
    for family in (family for family in families if family["best"]):
        best, about = family["best"], quoted(", ".join(family["about"]), 60)
        gain = best["success_rate"] - best["base_rate"]
        learners = ", ".join(quoted(agent, 40) for agent in best["rarely_used_by"])
        advice = f"{learners} could borrow it, having rarely tried it." if learners else "Try it first on such tasks."
        yield Insight(
            id=best["insight"],
            type="transfer",
            title=f"{quoted(best['strategy'], 60)} goes with success on tasks about {about}",
            description=f"{describe_best(family)} {advice}",
            impact=impact_of(gain * best["other_trials"] / sum(each["size"] for each in families)),
            evidence={"tasks": family["size"], **best, "examples": family["examples"]},
        )


def _contexts(
    store: Store, sessions: list[Session], tasks: dict[str, Row], steps: dict[str, list[Step]], labels: dict[str, str]
) -> dict[str, set[str]]:
    """The nodes of each task."""
    contexts: dict[str, set[str]] = {}
    for task, calls in steps.items():
        files = Counter(step.target for step in calls if step.target and step.kind in ("read", "edit"))
        contexts[task] = {f"file:{name}" for name, _ in files.most_common(_MOST_OF_A_KIND)}
        contexts[task] |= {
            f"tool:{name}" for name, _ in Counter(step.name for step in calls).most_common(_MOST_OF_A_KIND)
        }
    for session in sessions:
        for key, task in errors_met(session.row):
            nodes = contexts.setdefault(task, set())
            if (lesson := store["lessons"][key]) and verdict_on(key, store.tables) != "unhelpful":
                nodes.add(f"error:{key}")
                labels[f"error:{key}"] = lesson["error"]
                fixes = (fix for fix in working_fixes(lesson) if session.row["number"] in fix["seen_in"])
                nodes.update(
                    f"fix:{max(fix['texts'], key=fix['texts'].get)}" for fix in fixes if SAME_FILE not in fix["texts"]
                )
        if "agent" in session.row and session.name in contexts:
            contexts[session.name].add(f"agent:{session.row['agent']}")
    for task, row in tasks.items():
        kinds = {"task_type": "type", "agent": "agent"} | (
            {"strategy": "strategy"} if row.get("status") == "success" else {}
        )
        contexts.setdefault(task, set()).update(f"{kind}:{row[key]}" for key, kind in kinds.items() if key in row)
    return contexts


def _connections(store: Store, knowledge: Knowledge, contexts: dict[str, set[str]]) -> Iterator[Insight]:
    """Errors with no fix of their own, from which the graph leads to one."""
    errors = Counter(node for nodes in contexts.values() for node in nodes if node.startswith("error:"))
    for node in sorted(errors.keys() & knowledge.graph.keys()):
        lesson = store["lessons"][node.partition(":")[2]]
        lead = next((lead for lead in knowledge.leads((node,)) if lead.kind == "fix"), None)
        if lead and not working_fixes(lesson) and not lesson["needs_fix"]:
            error = quoted(lesson["error"].removesuffix("."), 100)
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
