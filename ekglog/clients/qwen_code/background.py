"""Learns how a background command ended, from the status and output files that the client keeps for it."""

import os
import re
from contextlib import suppress

from ekglog.clients.author import STOPPED_CODES, late_outcome
from ekglog.clients.readers.records import read_edge
from ekglog.clients.readers.values import as_count, as_text, parse_object
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_STATUSES = {"completed": "success", "failed": "error", "cancelled": "cancelled"}


def ending(started: Event, result: str) -> Event | None:
    """Return the event that says how the command ended, if it has. `result` is what the starting call answered."""
    if not (found := re.search(r"(?m)^status file: (.+)\.status$", result)):
        return None
    state = parse_object(_tail(f"{found[1]}.status")) or {}
    if not (status := _STATUSES.get(as_text(state.get("status")))):
        return None
    cause = as_text(state.get("error"))
    stated = re.fullmatch(r"exited with code ([0-9]{1,9})", cause)
    exit_code = int(stated[1]) if stated else as_count(state.get("exitCode"))
    if exit_code in STOPPED_CODES or cause.startswith("terminated by signal"):
        status = "cancelled"
    output = _tail(f"{found[1]}.output").strip() or ("" if stated else cause)
    event = late_outcome(started, status, output, exit_code)
    if ended := parse_time(state.get("endTime")):
        # A quick command ends before the result of its call is written.
        event["time"] = max(ended, parse_time(started.get("time")) or 0)
    return event


def _tail(path: str) -> str:
    """Return the last whole lines of one of the client's files for background commands, or "" for any other file."""
    # The path comes from a transcript, which must not be able to bring just any file into the log.
    with suppress(OSError, ValueError):
        if os.path.realpath(path).split(os.sep)[-3:-2] == ["background-shells"]:
            return read_edge(path).data.decode(errors="replace")
    return ""
