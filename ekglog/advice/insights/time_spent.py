"""Finds where the tools' time goes: checks, wasted reruns, failed calls with their recovery, and waiting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ekglog.advice.checks.queries import wasted_reruns
from ekglog.advice.insights.call_times import is_own_work, is_waiting, name_of, recovery, repeats, seconds_of
from ekglog.advice.insights.findings import Insight, impact_of, insight_id
from ekglog.advice.insights.history import Session
from ekglog.advice.lessons.ranking import Ranked
from ekglog.core.kinds import CallKind
from ekglog.core.text import count, quoted
from ekglog.core.times import format_span
from ekglog.state.store.table import Tables
from ekglog.state.trackers.call_pages import RecordedCall

_LEAST_SECONDS = 120
_LEAST_SHARE = 0.02
_MOST_CAUSES = 3
# The seconds of each call, under the name of its cause.
_Spent = defaultdict[str, list[float]]


def time_spent(sessions: list[Session], tables: Tables, lessons: list[Ranked]) -> Iterator[Insight]:
    """Yield each use of time that is large enough to matter. `lessons` are those that stand."""
    calls = [call for session in sessions for call in session.calls]
    if not (total := sum(map(seconds_of, calls))):
        return
    reruns = _tally(call for session in sessions for call in repeats(session.calls))
    runs, seconds = wasted_reruns(tables, min(session.summary.first for session in sessions))
    for name in runs:
        reruns[name] += [seconds[name] / runs[name]] * runs[name]
    failed = _tally(call for call in calls if call.failed and is_own_work(call))
    for cause, call in (each for session in sessions for stream in session.streams() for each in recovery(stream)):
        failed[name_of(cause)].append(seconds_of(call))
    parts = {
        "Checks": (
            _tally(call for call in calls if call.kind == CallKind.CHECK),
            "Speed up the first of these, or tell agents to run only what bears on a change, and the whole once.",
        ),
        "Wasted reruns": (reruns, "Nothing had changed. Tell agents to save the output to a file and search that."),
        "Failed calls and recovery": (failed, _what_to_mend(lessons)),
        "Waiting and polling": (
            _tally(filter(is_waiting, calls)),
            "Tell agents to work on while CI or a background job runs, or shorten that job.",
        ),
    }
    for label, (spent, advice) in parts.items():
        if sum(map(sum, spent.values())) >= max(_LEAST_SECONDS, _LEAST_SHARE * total):
            yield _insight(label, spent, total, advice)


def _tally(calls: Iterable[RecordedCall]) -> _Spent:
    spent = _Spent(list)
    for call in calls:
        spent[name_of(call)].append(seconds_of(call))
    return spent


def _what_to_mend(lessons: list[Ranked]) -> str:
    if not (mendable := [each for each in lessons if each.row["seconds"] and each.problem.kind != "etiquette"]):
        return "Find out why the first fails; `ekglog stats` lists the commonest errors."
    worst = max(mendable, key=lambda each: each.row["seconds"])
    return f"Mend the costliest mistake that recurs, lesson {worst.id}: {worst.message()}"


def _insight(label: str, spent: _Spent, total: float, advice: str) -> Insight:
    times = Counter({name: round(sum(took)) for name, took in spent.items()})
    share = min(times.total() / total, 1.0)
    top = [(name, len(spent[name]), took) for name, took in times.most_common(_MOST_CAUSES) if took]
    causes = (f"{quoted(name, 60)} {format_span(took)} in {count(calls, 'call')}" for name, calls, took in top)
    return Insight(
        id=insight_id("time", label),
        type="optimization",
        title=f"{label} took {format_span(times.total())}, {share:.0%} of tool time",
        description=f"{'; '.join(causes)}. {advice}",
        impact=impact_of(share),
        evidence={
            "seconds": times.total(),
            "share": round(share, 4),
            "causes": [{"name": name, "calls": calls, "seconds": took} for name, calls, took in top],
        },
    )
