"""Sorts recorded calls by what their time was spent on."""

from collections.abc import Iterator
from itertools import takewhile

from ekglog.core.kinds import CallKind
from ekglog.core.times import HOUR, SLOW_MS
from ekglog.parse.calls.outcome import is_polling
from ekglog.state.trackers.call_pages import RecordedCall

# Their time is a person's, or that of a subagent whose own calls are counted.
_HANDS_OVER = ("task", "agent", "askuserquestion", "exitplanmode")
_MOST_RECOVERY_CALLS = 10
_CHANGES_NOTHING = (CallKind.READ, CallKind.SEARCH, CallKind.INSPECT, CallKind.WEB)


def name_of(call: RecordedCall) -> str:
    """Return the command's name without its shell tool, or else the tool's."""
    return call.name.split(":", 1)[-1]


def seconds_of(call: RecordedCall) -> float:
    """Return the time that counts. A call of over an hour most likely met a sleeping machine or an absent person."""
    seconds = (call.duration_ms or 0) / 1000
    is_idle = call.name.rpartition("__")[2].lower() in _HANDS_OVER or seconds > HOUR
    return 0.0 if is_idle and call.kind != CallKind.CHECK else seconds


def is_waiting(call: RecordedCall) -> bool:
    return call.kind == CallKind.WAIT or (call.kind == CallKind.RUN and is_polling(call.name))


def is_own_work(call: RecordedCall) -> bool:
    """Tell whether a call is neither a check nor a wait, whose time is counted as such however they end."""
    return call.kind != CallKind.CHECK and not is_waiting(call)


def recovery(stream: list[RecordedCall]) -> Iterator[tuple[RecordedCall, RecordedCall]]:
    """Yield each failed call with each step that came before it succeeded, if it did so soon."""
    counted = 0
    for position, failed in enumerate(stream):
        if position < counted or not failed.failed or not is_own_work(failed):
            continue
        soon = stream[position + 1 : position + 1 + _MOST_RECOVERY_CALLS]
        for steps, call in enumerate(takewhile(lambda each: not each.after_break, soon)):
            if call.name == failed.name and not call.failed:
                yield from ((failed, step) for step in soon[:steps] if not step.failed and is_own_work(step))
                counted = position + 1 + steps
                break


def repeats(calls: list[RecordedCall]) -> Iterator[RecordedCall]:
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
