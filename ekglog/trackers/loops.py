"""Loops that are not one error: a call, or a cycle of up to four, that comes round again with the same results.

`recent[task]` holds the task's last four calls, and for each cycle length how many calls in a row have matched the
call that far back. A loop that has gone on long enough is kept as a chain of the task, until a call breaks it.
"""

from __future__ import annotations

import re
from typing import Any
from zlib import crc32

from ekglog.base.text import one_line
from ekglog.base.times import HOUR
from ekglog.calls.call import Call
from ekglog.calls.remedies import spell, wording
from ekglog.events import Event
from ekglog.signatures import says_nothing, signature_id
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

LOOP = ("repeated_call_loop", "the same calls keep giving the same results")
RUNAWAY_POLL = ("runaway_poll", "the same poll is repeated hundreds of times an hour")
PAUSE = HOUR
_LONGEST_CYCLE = 4
_ROUNDS_OF_ONE_CALL = 4
_ROUNDS_OF_A_CYCLE = 3
# Slower than this, repeating a call that changes nothing is polling.
_SANE_PACE_SEC = 20
_RUNAWAY_ROUNDS = 100
_POLLING = (
    r"(?i)(?<![a-z])(?:sleep|wait|poll|watch|status|progress|health\w*|ping|ps|pgrep|logs?|jobs?|checks|curl|screenshot"
    r"|snapshot|scroll|next|tail|describe|inspect|gh run|kubectl get)(?![a-z])"
)
_NOISE = (
    r"(?i)\d[\d.]{0,20} ?(?:[mµun]?s|secs?|seconds?)\b|\b(?:pid|pgid|process)\W{0,3}\d+|\d\d:\d\d(?::\d\d[.,]?\d*)?"
    r"|0x[0-9a-f]+|digest \w+|clipped \d+"
)
_FINGERPRINT, _RESULT, _AT, _BATCH, _ROLE, _LABEL = range(6)

RECENT_CALLS: TableName[Any] = TableName("recent", lambda settings: 2 * settings.longest_window)


def follow(event: Event, tables: Tables) -> bool:
    """True if the call has just completed a loop."""
    task, at = event["task"], event["at"]
    if "args" not in event:
        # Such calls of one tool cannot be told apart, and batch work would look like a loop.
        end_loop(task, tables)
        return False
    row = tables["recent"][task]
    if row is None or abs(at - row["last"]) > PAUSE:
        end_loop(task, tables)
        row = tables["recent"][task] = {"last": at, "calls": [], "runs": None, "chain": None}
    row["last"] = at
    calls, batch, mark = row["calls"], event.get("batch"), event["mark"]
    entry = [mark, None, at, batch, None, None]
    for earlier in calls:
        if earlier[_FINGERPRINT] == mark:
            was_looping = row["chain"]
            if batch is None or all(known[_FINGERPRINT] != mark or known[_BATCH] != batch for known in calls):
                _repeat(row, entry, event, tables)
            return bool(row["chain"] and not was_looping)
    _push(calls, entry)
    if row["runs"]:
        row["runs"] = None
        _drop_chain(row, task, tables)
    return False


def _push(calls: list[list[object]], entry: list[object]) -> None:
    calls.append(entry)
    if len(calls) > _LONGEST_CYCLE:
        del calls[0]


def _repeat(row: Row, entry: list[object], event: Event, tables: Tables) -> None:
    """A call that looks like a recent one: compare closely, and see whether a loop has formed."""
    calls, at = row["calls"], event["at"]
    entry[_RESULT] = crc32(re.sub(_NOISE, "", event["log"]).encode()) if "log" in event else 0
    entry[_ROLE], entry[_LABEL] = _role(event), _label(event["call"])
    runs = row["runs"] or [None] * _LONGEST_CYCLE
    for length in range(1, _LONGEST_CYCLE + 1):
        before = calls[-length] if length <= len(calls) else None
        if before and before[_FINGERPRINT] == entry[_FINGERPRINT] and before[_RESULT] in (None, entry[_RESULT]):
            matched, since = runs[length - 1] or (0, before[_AT])
            runs[length - 1] = [matched + 1, since]
        else:
            runs[length - 1] = None
    row["runs"] = runs
    _push(calls, entry)
    if chain := _as_chain(row, at):
        if chain["id"] != row["chain"]:
            _drop_chain(row, event["task"], tables)
        row["chain"] = chain["id"]
        chains = tables["chains"][event["task"]] = tables["chains"][event["task"]] or {"last": at, "open": {}}
        chains["last"] = max(at, chains["last"])
        chains["open"][chain["id"]] = chains["open"].get(chain["id"], {}) | chain
    else:
        _drop_chain(row, event["task"], tables)


def _role(event: Event) -> str:
    call = event["call"]
    if event["status"] == "error":
        return "error"
    if call.kind == "edit":
        return "edit"
    found_nothing = call.kind == "search" and (event.get("exit_code") == 1 or _found_nothing(event.get("log")))
    polls = call.kind == "wait" or is_polling(_verbs(call))
    return "poll" if found_nothing or polls else "other"


def _verbs(call: Call) -> str:
    """What a call does, without the files that it does it to."""
    words = (word for step in call.steps if not step.is_filter for word in step.words[:3])
    return " ".join(word for word in words if "." not in word or word.startswith("./")) if call.steps else call.tool


def is_polling(command_or_tool: str) -> bool:
    return bool(re.search(_POLLING, command_or_tool))


def _found_nothing(output: str | None) -> bool:
    return output is not None and (says_nothing(output) or output.lower().startswith(("no match", "no files")))


def _label(call: Call) -> str:
    return (spell(wording(call)) if call.steps else f"{call.tool} {call.target}".strip())[:80]


def _as_chain(row: Row, at: float) -> Row | None:
    length, (matched, since) = max(
        ((length, run or (0, at)) for length, run in enumerate(row["runs"], 1)), key=lambda pair: pair[1][0] + pair[0]
    )
    rounds = matched // length + 1
    if rounds < (_ROUNDS_OF_ONE_CALL if length == 1 else _ROUNDS_OF_A_CYCLE):
        return None
    cycle = row["calls"][-length:]
    roles = {entry[_ROLE] for entry in cycle}
    # One failing call is a chain already, and repeats of one call are no cycle of several.
    if roles == {"error"} or (length > 1 and len({entry[_FINGERPRINT] for entry in cycle}) == 1):
        return None
    gap = (at - since) / (matched + length - 1)
    polling = "edit" not in roles and (gap >= _SANE_PACE_SEC or "poll" in roles)
    if polling and (gap * length >= _SANE_PACE_SEC or rounds < _RUNAWAY_ROUNDS):
        return None
    text = one_line(", ".join(sorted({entry[_LABEL] for entry in cycle})))
    return {
        "id": signature_id(f"loop {text}"),
        "strikes": rounds,
        "first": since,
        "last": at,
        "kind": "tool",
        "text": text,
        "category": "loop",
        "reason": list(RUNAWAY_POLL if polling else LOOP),
        "wait": None,
        "classic": "",
        "tried": [],
        "word": None,
    }


def _drop_chain(row: Row, task: str, tables: Tables) -> None:
    if row["chain"] and (chains := tables["chains"][task]):
        chains["open"].pop(row["chain"], None)
        if not chains["open"]:
            tables["chains"][task] = None
    row["chain"] = None


def end_loop(task: str, tables: Tables) -> None:
    if row := tables["recent"][task]:
        _drop_chain(row, task, tables)
        tables["recent"][task] = None
