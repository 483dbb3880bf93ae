"""Takes source code out of an event for the log: it keeps what was called on what, and digests of the rest.

This is stricter than `link.withholding`, which also keeps the short arguments and the findings that lessons need.
"""

import re
from typing import Any

import orjson

from ekglog.core.events import Event, coerce
from ekglog.core.kinds import CallKind, Status
from ekglog.core.redact import redact_value
from ekglog.core.text import digest, safe_log
from ekglog.parse.calls.call import describe
from ekglog.parse.calls.shell import without_here_documents
from ekglog.parse.calls.tools import TARGET_KEYS


def without_source(event: Event) -> Event:
    event = event.copy()
    args = coerce("args", event.get("args")) or {}
    # A command that ran by itself, as under `ekglog run`, names no tool.
    call = describe(event.get("tool", "Bash"), redact_value(args), "")
    if args:
        event["args"] = {key: _withheld(key, value, is_shell=bool(call.steps)) for key, value in args.items()}
    if call.kind == CallKind.EDIT and call.target and not call.steps and args.keys().isdisjoint(TARGET_KEYS):
        event["args"]["path"] = call.target
    log = event.pop("log", None)
    if log and event["status"] == Status.ERROR:
        event["log"] = without_quotation(log) if call.kind == CallKind.EDIT and not call.steps else log
    elif log:
        event["result_digest"] = digest(log)
    return event


def without_quotation(complaint: str) -> str:
    """Return the first line of an edit tool's complaint, which goes on to quote the text that it looked for."""
    return safe_log(complaint).strip().partition("\n")[0] or complaint[:1]


def _withheld(key: str, value: Any, *, is_shell: bool) -> Any:
    if is_shell and key in ("command", "cmd") and isinstance(value, str):
        return without_here_documents(value)
    if isinstance(value, int | float | None) or (key in TARGET_KEYS and isinstance(value, str)):
        return value
    if isinstance(value, str) and re.fullmatch(r"\[withheld [0-9a-f]+\]", value):
        return value
    text = value if isinstance(value, str) else orjson.dumps(value, default=str).decode()
    return f"[withheld {digest(text)}]"
