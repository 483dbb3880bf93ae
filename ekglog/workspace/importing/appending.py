"""Appends the events that the log lacks, and counts them."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice

import orjson

from ekglog.clients.author import is_late_outcome
from ekglog.core.events import Event, settle, tidy
from ekglog.core.text import count
from ekglog.core.times import DAY, parse_time
from ekglog.parse.prepare import judged_status
from ekglog.state.log.append import encode, write_lines
from ekglog.state.log.window import CLASSIC_WINDOW, recent_events
from ekglog.workspace.facade import Workspace
from ekglog.workspace.importing.known import KnownEvents
from ekglog.workspace.importing.reading import SOURCE
from ekglog.workspace.importing.results import ImportResult

RECENT_DAYS = 3
_LOOKUP_SIZE = 500


def append_new(
    workspace: Workspace, events: Iterator[Event], result: ImportResult, warn: Callable[[str], None]
) -> None:
    """Append those of the events that are new, and count them in `result`."""
    layout = workspace.layout
    sessions: set[str | None] = set()
    with closing(KnownEvents(workspace)) as known:
        while batch := _next_batch(known, events, result):
            if not result.imported and (warning := _window_warning(layout.log, len(batch))):
                warn(warning)
            lines = list(map(encode, batch))
            write_lines(layout, b"".join(lines))
            for line in lines:
                _count(orjson.loads(line), layout.root, result)
            sessions.update(event.get("session") for event in batch)
    result.sessions = len(sessions - {None})


def _next_batch(log: KnownEvents, events: Iterator[Event], result: ImportResult) -> list[Event]:
    """Return events that the log lacks: all, or enough to fill the classic window, so that a warning can come first."""
    batch: dict[str, Event] = {}
    while len(batch) < CLASSIC_WINDOW and (chunk := list(islice(events, _LOOKUP_SIZE))):
        known = log.among([event["id"] for event in chunk])
        for event in chunk:
            if event["id"] in known or event["id"] in batch:
                result.duplicates += 1
            else:
                batch[event["id"]] = event
    return list(batch.values())


def _count(written: Event, root: str, result: ImportResult) -> None:
    """Count an event as it was written and as the fold will judge it, so that `stats` agrees."""
    settle(written)
    status = judged_status(written, root)
    result.imported += 1
    result.tool_calls += written["kind"] == "tool" and not is_late_outcome(written)
    result.model_calls += written["kind"] == "llm"
    result.errors += status == "error"
    result.cancelled += status == "cancelled"


def _window_warning(log: str, adding: int) -> str | None:
    window = recent_events(log)
    pushed_out = window[: max(len(window) + adding - CLASSIC_WINDOW, 0)]
    if not pushed_out:
        return None
    since, modified = time.time() - RECENT_DAYS * DAY, os.path.getmtime(log)
    lost = sum(
        event.get("source") != SOURCE and (parse_time(event.get("time")) or modified) >= since
        for event in map(tidy, pushed_out)
    )
    if not lost:
        return None
    return (
        f"this import pushes {count(lost, 'recent event')} of other writers out of the log's last "
        f"{CLASSIC_WINDOW:,}, which is all that the snapshot, `--policy classic` and ClawGo see; "
        "nothing is deleted, and the default policy still uses them"
    )
