"""Finds where the tools' time goes: checks, wasted reruns, failed calls with their recovery, and waiting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from ekglog.advice.checks.queries import wasted_reruns
from ekglog.advice.insights.findings import Insight, impact_of, insight_id
from ekglog.advice.insights.history import Session
from ekglog.advice.lessons.ranking import Ranked
from ekglog.core.kinds import CallKind
from ekglog.core.text import count, quoted
from ekglog.core.times import HOUR, SLOW_MS, format_span
from ekglog.parse.calls.outcome import is_polling
from ekglog.state.store.table import Tables
from ekglog.state.trackers.call_pages import RecordedCall

_LEAST_SECONDS = 120
_LEAST_SHARE = 0.02
_MOST_CAUSES = 3
# Their time is a person's, or that of a subagent whose own calls are counted.
_HANDS_OVER = ("task", "agent", "askuserquestion", "exitplanmode")
_MOST_RECOVERY_CALLS = 10
_CHANGES_NOTHING = (CallKind.READ, CallKind.SEARCH, CallKind.INSPECT, CallKind.WEB)
# The seconds of each call, under the name of its cause.
_Spent = defaultdict[str, list[float]]


def time_spent(sessions: list[Session], tables: Tables, lessons: list[Ranked]) -> Iterator[Insight]:
    """Yield each use of time that is large enough to matter. `lessons` are those that stand."""
    calls = [call for session in sessions for call in session.calls]
    if not (total := sum(map(_seconds_of, calls))):
        return
    reruns = _tally(call for session in sessions for call in _repeats(session.calls))
    runs, seconds = wasted_reruns(tables, min(session.summary.first for session in sessions))
    for name in runs:
        reruns[name] += [seconds[name] / runs[name]] * runs[name]
    failed = _tally(call for call in calls if call.failed and _is_own_work(call))
    for cause, call in (each for session in sessions for stream in session.streams() for each in _recovery(stream)):
        failed[_name_of(cause)].append(_seconds_of(call))
    parts = {
        "Checks": (
            _tally(call for call in calls if call.kind == CallKind.CHECK),
            "Speed up the first of these, or tell agents to run only what bears on a change, and the whole once.",
        ),
        "Wasted reruns": (reruns, "Nothing had changed. Tell agents to save the output to a file and search that."),
        "Failed calls and recovery": (failed, _what_to_mend(lessons)),
        "Waiting and polling": (
            _tally(filter(_is_waiting, calls)),
            "Tell agents to work on while CI or a background job runs, or shorten that job.",
        ),
    }
    for label, (spent, advice) in parts.items():
        if sum(map(sum, spent.values())) >= max(_LEAST_SECONDS, _LEAST_SHARE * total):
            yield _insight(label, spent, total, advice)


def _tally(calls: Iterable[RecordedCall]) -> _Spent:
    spent = _Spent(list)
    for call in calls:
        spent[_name_of(call)].append(_seconds_of(call))
    return spent


def _what_to_mend(lessons: list[Ranked]) -> str:
    if not (mendable := [each for each in lessons if each.row.seconds and each.problem.kind != "etiquette"]):
        return "Find out why the first fails; `ekglog stats` lists the commonest errors."
    worst = max(mendable, key=lambda each: each.row.seconds)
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


def _name_of(call: RecordedCall) -> str:
    """Return the command's name without its shell tool, or else the tool's."""
    return call.name.split(":", 1)[-1]


def _seconds_of(call: RecordedCall) -> float:
    """Return the time that counts. A call of over an hour most likely met a sleeping machine or an absent person."""
    seconds = (call.duration_ms or 0) / 1000
    is_idle = call.name.rpartition("__")[2].lower() in _HANDS_OVER or seconds > HOUR
    return 0.0 if is_idle and call.kind != CallKind.CHECK else seconds


def _is_waiting(call: RecordedCall) -> bool:
    return call.kind == CallKind.WAIT or (call.kind == CallKind.RUN and is_polling(call.name))


def _is_own_work(call: RecordedCall) -> bool:
    """Tell whether a call is neither a check nor a wait, whose time is counted as such however they end."""
    return call.kind != CallKind.CHECK and not _is_waiting(call)


def _recovery(stream: list[RecordedCall]) -> Iterator[tuple[RecordedCall, RecordedCall]]:
    """Yield each failed call with each step that came before it succeeded, if it did so soon."""
    counted = 0
    for position, failed in enumerate(stream):
        if position < counted or not failed.failed or not _is_own_work(failed):
            continue
        soon = stream[position + 1 : position + 1 + _MOST_RECOVERY_CALLS]
        for steps, call in enumerate(takewhile(lambda each: not each.after_break, soon)):
            if call.name == failed.name and not call.failed:
                yield from ((failed, step) for step in soon[:steps] if not step.failed and _is_own_work(step))
                counted = position + 1 + steps
                break


def _repeats(calls: list[RecordedCall]) -> Iterator[RecordedCall]:
    """Yield the slow checks that had just passed with the same output. Trying again after a failure is no waste."""
    before = None
    for call in calls:
        if call.after_break or call.failed:
            before = None
        if call.failed or call.kind in _CHANGES_NOTHING:
            continue
        is_slow_check = call.kind == CallKind.CHECK and (call.duration_ms or 0) >= SLOW_MS
        if is_slow_check and call.result_hash and before == (call.task, call.result_hash):
            yield call
        before = call.task, call.result_hash
