"""Links errors with files, and files with the steps that work on them keeps needing."""

from collections import Counter
from collections.abc import Iterator

from ekglog.advice.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.advice.insights.history import Session
from ekglog.advice.lessons.queries import error_record, fixes_used_in
from ekglog.advice.strategies.graph import Graph
from ekglog.advice.strategies.knowledge import UsualStep
from ekglog.advice.strategies.leads import failed_program, step_of
from ekglog.core.text import quoted, quoted_error
from ekglog.state.store.table import Tables
from ekglog.state.trackers.call_pages import RecordedCall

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
