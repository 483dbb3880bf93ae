"""Loops that are not one error: a call, or a cycle of up to eight, that comes round again with the same results.

A loop that has gone on long enough is kept as a chain of the task, until a call breaks it.
"""

import re
from functools import lru_cache
from zlib import crc32

from msgspec import Struct

from ekglog.core.kinds import CallKind
from ekglog.core.text import plain_line
from ekglog.core.times import HOUR, MINUTE
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.outcome import is_polling, verbs_of
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures import says_nothing, signature_id
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers.chains.rows import chain_retention
from ekglog.state.trackers.chains.updates import drop, loop_chain

LOOP = "repeated_call_loop"
RUNAWAY_POLL = "runaway_poll"
LOOP_REASONS = {
    LOOP: "the same calls keep giving the same results",
    RUNAWAY_POLL: "the same poll is repeated hundreds of times an hour",
}
PAUSE = HOUR
_LONGEST_CYCLE = 8
_ROUNDS_OF_ONE_CALL = 4
_ROUNDS_OF_A_CYCLE = 3
# Slower than this, repeating a call that changes nothing is polling.
_SANE_PACE_SEC = 20
_RUNAWAY_ROUNDS = 100
# Slow repeats that only look at the project's own files are a loop after this many times the usual rounds.
_SLOW_FACTOR = 2
# Calls further apart than this run on a schedule.
_SCHEDULED_SEC = 5 * MINUTE
# Another process writes such files, so reading one again and again is waiting for it.
_OUTPUT_FILE = (
    r"(?i)\.(?:log|out|output|txt|jsonl|pid|lock|done|csv)\b"
    r"|(?<![a-z])(?:tmp|temp|logs?|out|status|progress|proc|results?)(?![a-z])"
)
_NOISE = (
    r"(?i)\d[\d.]{0,20} ?(?:[mµun]?s|secs?|seconds?)\b|\b(?:pid|pgid|process)\W{0,3}\d+|\d\d:\d\d(?::\d\d[.,]?\d*)?"
    r"|0x[0-9a-f]+|digest \w+|clipped \d+"
)


class _RecentCall(Struct, array_like=True):
    # These are as in the call's `PreparedEvent`.
    result_hash: int
    at: float
    batch: int | None
    # Only a call that looks like a repeat gets the rest: a closer hash of its result, its `_role` and its `_label`.
    close_hash: int | None = None
    role: str = ""
    label: str = ""


class _Run(Struct):
    # How many calls in a row have matched the call one cycle before, and when the first cycle began.
    matched: int
    since: float


class _RecentCalls(Record):
    # The task's last few calls, oldest first.
    calls: list[_RecentCall] = []
    # The run for each length of cycle from one up. It is empty while no call is a repeat.
    runs: list[_Run | None] = []
    # The id of the chain that stands for the loop, if there is one.
    chain: str | None = None


# The key is the task.
RECENT_CALLS = TableName("recent", chain_retention, row=_RecentCalls)


def follow(event: PreparedEvent, tables: Tables) -> bool:
    """Take in a tool call, and return whether it has just completed a loop."""
    task, at = event.task, event.at
    if not event.has_args:
        # Such calls of one tool cannot be told apart, and batch work would look like a loop.
        end_loop(task, tables)
        return False
    row = tables[RECENT_CALLS][task]
    if row is None or abs(at - row.last) > PAUSE:
        end_loop(task, tables)
        row = tables[RECENT_CALLS][task] = _RecentCalls(at)
    row.last = at
    calls, batch, hashed = row.calls, event.batch, event.result_hash
    entry = _RecentCall(hashed, at, batch)
    for earlier in calls:
        if earlier.result_hash == hashed:
            was_looping = row.chain
            if batch is None or all(known.result_hash != hashed or known.batch != batch for known in calls):
                _repeat(row, entry, event, tables)
            return bool(row.chain and not was_looping)
    _push(calls, entry)
    if row.runs:
        row.runs = []
        _drop_chain(row, task, tables)
    return False


def _push(calls: list[_RecentCall], entry: _RecentCall) -> None:
    calls.append(entry)
    if len(calls) > _LONGEST_CYCLE:
        del calls[0]


def _repeat(row: _RecentCalls, entry: _RecentCall, event: PreparedEvent, tables: Tables) -> None:
    """Compare a call closely with the recent ones that it looks like, and see whether a loop has formed."""
    calls = row.calls
    entry.close_hash = crc32(re.sub(_NOISE, "", event.log).encode()) if event.log else 0
    entry.role, entry.label = _role(event), _label(event.call)
    runs = row.runs = row.runs or [None] * _LONGEST_CYCLE
    for length in range(1, _LONGEST_CYCLE + 1):
        before = calls[-length] if length <= len(calls) else None
        if before and before.result_hash == entry.result_hash and before.close_hash in (None, entry.close_hash):
            run = runs[length - 1] = runs[length - 1] or _Run(matched=0, since=before.at)
            run.matched += 1
        else:
            runs[length - 1] = None
    _push(calls, entry)
    earlier, row.chain = row.chain, _keep_loop(row, event, tables)
    if earlier and earlier != row.chain:
        drop(event.task, earlier, tables)


def _role(event: PreparedEvent) -> str:
    call = event.call
    if event.status == "error":
        return "error"
    if call.kind == CallKind.EDIT:
        return "edit"
    if call.kind == CallKind.SEARCH and (event.exit_code == 1 or _found_nothing(event.log)):
        return "poll"
    role = _usual_role(call)
    return "start" if event.status == "suppressed" and role != "poll" else role


@lru_cache(maxsize=1024)
def _usual_role(call: Call) -> str:
    if call.kind == CallKind.WAIT or is_polling(verbs_of(call)):
        return "poll"
    looks = call.kind in (CallKind.READ, CallKind.SEARCH) and not re.search(_OUTPUT_FILE, call.target)
    return "look" if looks else "other"


def _found_nothing(output: str) -> bool:
    return bool(output) and (says_nothing(output) or output.lower().startswith(("no match", "no files")))


@lru_cache(maxsize=1024)
def _label(call: Call) -> str:
    return (" ".join(main_steps(call.steps)[-1].raw) if call.steps else f"{call.tool} {call.target}".strip())[:80]


def _keep_loop(row: _RecentCalls, event: PreparedEvent, tables: Tables) -> str | None:
    """Keep the loop that the calls have formed as a chain, and return its id, or None if they have formed none."""
    runs = {length: run for length, run in enumerate(row.runs, 1) if run}
    if not runs:
        return None
    length = max(runs, key=lambda length: runs[length].matched + length)
    matched, since = runs[length].matched, runs[length].since
    rounds = matched // length + 1
    enough = _ROUNDS_OF_ONE_CALL if length == 1 else _ROUNDS_OF_A_CYCLE
    if rounds < enough:
        return None
    cycle = row.calls[-length:]
    roles = {entry.role for entry in cycle}
    # One failing call is a chain already, and repeats of one call are no cycle of several.
    if roles in ({"error"}, {"start", "error"}) or (length > 1 and len({entry.result_hash for entry in cycle}) == 1):
        return None
    gap = (event.at - since) / (matched + length - 1)
    is_slow_loop = roles <= {"look", "error"} and rounds >= _SLOW_FACTOR * enough and gap < _SCHEDULED_SEC
    polling = "edit" not in roles and ((gap >= _SANE_PACE_SEC and not is_slow_loop) or "poll" in roles)
    if polling and (gap * length >= _SANE_PACE_SEC or rounds < _RUNAWAY_ROUNDS):
        return None
    text = plain_line(", ".join(sorted({entry.label for entry in cycle})))
    chain = loop_chain(event, signature_id(f"loop {text}"), tables)
    chain.text, chain.strikes, chain.first, chain.loop_kind = text, rounds, since, RUNAWAY_POLL if polling else LOOP
    return chain.id


def _drop_chain(row: _RecentCalls, task: str, tables: Tables) -> None:
    if row.chain:
        drop(task, row.chain, tables)
    row.chain = None


def end_loop(task: str, tables: Tables) -> None:
    if row := tables[RECENT_CALLS][task]:
        _drop_chain(row, task, tables)
        tables[RECENT_CALLS][task] = None
