"""Learns how a background command ended, from the status and output files that the client keeps for it."""

import re

from ekglog.clients.author import STOPPED_CODES, late_outcome
from ekglog.clients.readers.saved_output import saved_output
from ekglog.clients.readers.values import as_count, as_text, parse_object
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_FOLDER = "background-shells/[^/]+"
_STATUSES = {"completed": "success", "failed": "error", "cancelled": "cancelled"}


def ending(started: Event, result: str) -> Event | None:
    """Return the event that says how the command ended, if it has. `result` is what the starting call answered."""
    if not (found := re.search(r"(?m)^status file: (.+)\.status$", result)):
        return None
    state = parse_object(saved_output(f"{found[1]}.status", _FOLDER)) or {}
    if not (status := _STATUSES.get(as_text(state.get("status")))):
        return None
    cause = as_text(state.get("error"))
    stated = re.fullmatch(r"exited with code ([0-9]{1,9})", cause)
    exit_code = int(stated[1]) if stated else as_count(state.get("exitCode"))
    if exit_code in STOPPED_CODES or cause.startswith("terminated by signal"):
        status = "cancelled"
    output = saved_output(f"{found[1]}.output", _FOLDER).strip() or ("" if stated else cause)
    event = late_outcome(started, status, output, exit_code)
    if ended := parse_time(state.get("endTime")):
        # A quick command ends before the result of its call is written.
        event["time"] = max(ended, parse_time(started.get("time")) or 0)
    return event
