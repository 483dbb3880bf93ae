"""Reads sessions, appends the events that the log lacks, and counts them."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice

import orjson

from ekglog.clients.author import is_late_outcome
from ekglog.clients.formats.registry import FORMATS
from ekglog.clients.recorded_calls import RecordedCalls
from ekglog.core.events import settle, tidy
from ekglog.core.settings import load_settings
from ekglog.core.text import count
from ekglog.core.times import DAY, parse_time
from ekglog.parse.prepare import judged_status
from ekglog.state.log.append import encode, write_lines
from ekglog.state.log.window import CLASSIC_WINDOW, recent_events
from ekglog.workspace.facade import Workspace
from ekglog.workspace.forgetting import import_filter
from ekglog.workspace.importing.known import KnownEvents
from ekglog.workspace.importing.reading import SOURCE, Entry, SessionReader
from ekglog.workspace.importing.results import ImportResult, Source, Tally
from ekglog.workspace.importing.workers import Workers
from ekglog.workspace.sessions.privacy import permitted

RECENT_DAYS = 3
_LOOKUP_SIZE = 500


def append_sessions(
    workspace: Workspace,
    sessions: list[list[Source]],
    result: ImportResult,
    processes: int,
    *,
    warn: Callable[[str], None],
    advance: Callable[[], None],
    session_done: Callable[[list[Source], Tally], None],
) -> None:
    """Append what is new, and count it in `result`. `advance` is called at the start, and then for each file."""
    layout = workspace.layout
    filters = _duplicate_filters(layout.log, sessions)
    privacy = partial(permitted, settings=load_settings(layout.settings), root=layout.root)
    reader = SessionReader(import_filter(layout), privacy, filters)
    added_sessions: set[str | None] = set()

    def entries(workers: Workers | None) -> Iterator[Entry]:
        advance()
        for number, files in enumerate(sessions):
            if encoded := workers and workers.take(number):
                tally = encoded.tally
                yield from encoded.entries
                for _ in files:
                    advance()
            else:
                yield from reader.entries(files, tally := Tally(), advance)
            session_done(files, tally)

    with ExitStack() as held:
        known = held.enter_context(closing(KnownEvents(workspace)))
        workers = None
        if processes and len(sessions) > 1:
            workers = held.enter_context(closing(Workers(reader, sessions, processes)))
        # A warning has to come before the first write, so that batch must be the whole import or fill the window.
        first_size = CLASSIC_WINDOW if _window_warning(layout.log, CLASSIC_WINDOW) else _LOOKUP_SIZE
        for batch in _new_batches(known, entries(workers), first_size, result):
            if not result.imported and (warning := _window_warning(layout.log, len(batch))):
                warn(warning)
            lines = [entry.line or encode(entry.event) for entry in batch]
            write_lines(layout, b"".join(lines))
            _count(batch, lines, layout.root, result)
            added_sessions.update(entry.event.get("session") for entry in batch)
    result.duplicates += sum(duplicates.matched for duplicates in filters.values())
    result.sessions = len(added_sessions - {None})


def _duplicate_filters(log: str, sessions: list[list[Source]]) -> dict[str, RecordedCalls]:
    """Return a filter for each of these sessions' formats that needs one, by the format's name."""
    firsts = [files[0] for files in sessions]
    return {
        name: RecordedCalls(name, log, {first.start.session for first in firsts if first.format == name})
        for name in {first.format for first in firsts}
        if FORMATS[name].hook_lacks_ids
    }


def _new_batches(log: KnownEvents, entries: Iterator[Entry], size: int, result: ImportResult) -> Iterator[list[Entry]]:
    """Yield the events that the log lacks. Each batch must be appended before the next is asked for.

    Batches start at `size` and grow, so that the fold has work while the workers are still on their first sessions.
    """
    batch: dict[str, Entry] = {}
    while chunk := list(islice(entries, _LOOKUP_SIZE)):
        known = log.among({entry.event["id"]: entry.written_id for entry in chunk})
        for entry in chunk:
            if (event_id := entry.event["id"]) in known or event_id in batch:
                result.duplicates += 1
            else:
                batch[event_id] = entry
        if len(batch) >= size:
            yield list(batch.values())
            batch, size = {}, min(2 * size, CLASSIC_WINDOW)
    if batch:
        yield list(batch.values())


def _count(batch: list[Entry], lines: list[bytes], root: str, result: ImportResult) -> None:
    """Count the events as they were written and as the fold will judge them, so that `stats` agrees."""
    result.imported += len(lines)
    for (event, _, _), line in zip(batch, lines, strict=True):
        settle(event)
        # Only a tool call's status depends on its text, which has to be the text as it was redacted and clipped.
        status = (
            judged_status(orjson.loads(line) | {"kind": "tool"}, root)
            if event["kind"] == "tool"
            else event.get("status")
        )
        result.tool_calls += event["kind"] == "tool" and not is_late_outcome(event)
        result.model_calls += event["kind"] == "llm"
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
