"""One run of the hook: record what happened, then decide whether the store needs to be asked at all."""

from __future__ import annotations

import os
from importlib import import_module
from zlib import crc32

import orjson

from ekglog.base.errors import EkglogError
from ekglog.base.layout import Layout, checkout_root, find_workspace
from ekglog.base.system import read_at
from ekglog.clients.moment import Moment
from ekglog.events import Event
from ekglog.hook.recorder import Recorder

CLIENTS = ("claude-code", "codex", "gemini-cli")
_PROJECT_VARIABLES = {"claude-code": "CLAUDE_PROJECT_DIR", "gemini-cli": "GEMINI_PROJECT_DIR"}
_TAIL_BYTES = 1 << 17
# A failing call finds no more than about this much of the log unread.
_BACKLOG_BYTES = 1 << 18


def respond(arguments: list[str], stdin: bytes, places: list[str], deadline: float) -> bytes:
    """What to print. The workspace is appended to `places` as soon as it is known."""
    payload = _parsed(stdin)
    if isinstance(cwd := payload.get("cwd"), str) and find_workspace(cwd):
        places.append(cwd)
    if not arguments or arguments[0] not in CLIENTS:
        raise EkglogError(f"the hook was given {arguments!r}; its first argument must be one of {', '.join(CLIENTS)}")
    client = arguments[0]
    # An agent may `cd` out of its project.
    starts = (cwd if isinstance(cwd, str) else ".", os.environ.get(_PROJECT_VARIABLES.get(client, "")))
    start, root = next(((start, root) for start in starts if start and (root := find_workspace(start))), ("", ""))
    if not root:
        return b""
    places.append(start)
    adapter = import_module(f"ekglog.clients.{client.replace('-', '_')}.hook")
    moment: Moment = adapter.read(payload)
    layout = Layout(root)
    recorder = Recorder(layout, client, moment, checkout_root(start) or layout.root)
    recorded = recorder.record()
    enforcing = moment.stage == "before" and "--enforce" in arguments
    if not (
        moment.stage in ("start", "prompt") or enforcing or moment.recovered or _may_call_for_advice(layout, recorded)
    ):
        return b""
    from ekglog.hook.counsel import Counsel

    with Counsel(recorder, deadline) as counsel:
        recorded += counsel.record_recovered()
        if enforcing and (reason := counsel.denial()):
            return orjson.dumps(adapter.deny(payload, reason))
        speak = {"start": counsel.brief, "prompt": counsel.reminder}.get(moment.stage)
        text, shown = speak() if speak else counsel.remark(recorded)
        if text and (output := adapter.tell(payload, text)):
            recorder.append(shown)
            return orjson.dumps(output)
    return b""


def _parsed(stdin: bytes) -> Event:
    try:
        payload = orjson.loads(stdin)
    except orjson.JSONDecodeError:
        from ekglog.log.decode import decode_line

        payload = next(iter(decode_line(stdin)[0]), None)
    if not isinstance(payload, dict):
        raise EkglogError("the hook's input was not a JSON object; run it only from a client's hook settings")
    return payload


def _may_call_for_advice(layout: Layout, recorded: list[Event]) -> bool:
    calls = [event for event in recorded if "status" in event]
    if any(event["status"] == "error" for event in calls):
        return True
    if not calls:
        return False
    with open(layout.log, "rb") as log:
        size = os.fstat(log.fileno()).st_size
        lines = read_at(log.fileno(), max(size - _TAIL_BYTES, 0), _TAIL_BYTES).split(b"\n")
    just_written = sum(map(len, lines[-len(recorded) - 1 :]))
    return size % _BACKLOG_BYTES <= just_written < size or _may_be_looping(calls[-1], lines)


def _may_be_looping(call: Event, lines: list[bytes]) -> bool:
    """Whether the call has come often enough among its task's last few to complete a loop."""
    args = call.get("args") or {}
    task, same = orjson.dumps(call.get("task_id") or call.get("session")), orjson.dumps(args.get("command", args))
    repeats = sum(same in line for line in [line for line in lines if task in line][-10:])
    # Past that it has been told already, or is polling, and a look now and then will catch a runaway.
    return 3 <= repeats <= 5 or (repeats > 5 and crc32(lines[-2]) % 8 == 0)
