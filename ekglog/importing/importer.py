"""Appends the events of transcripts that the log does not have yet.

Nothing is remembered about files. An event is new if its id is and it has not been forgotten, so an import that was
cut short is finished by running it again.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from ekglog.base.system import locked
from ekglog.base.times import DAY, format_time, parse_time
from ekglog.clients.author import is_late_outcome
from ekglog.events import Event, as_event, tidy
from ekglog.fold.prepare import judged_status
from ekglog.forgetting import import_filter
from ekglog.importing.known import KnownEvents
from ekglog.importing.sources import FailedFile, Source, empty_paths, find_sessions, session_events
from ekglog.log.append import encode, write_lines
from ekglog.log.window import CLASSIC_WINDOW, recent_events
from ekglog.readers.format import DuplicateFilter, Reject, SkippedRecords, event_time
from ekglog.trackers.writers import HOOK

if TYPE_CHECKING:
    from ekglog.workspace import Workspace

SOURCE = "import"
RECENT_DAYS = 3
_LOOKUP_SIZE = 500


@dataclass
class ImportResult:
    """What an import did. The totals from `sessions` to `cancelled` count only the events that it added."""

    imported: int = 0
    duplicates: int = 0
    # Lines that could not be read, and results whose call is missing.
    skipped: int = 0
    # Calls with no result yet.
    unfinished: int = 0
    files: int = 0
    sessions: int = 0
    tool_calls: int = 0
    model_calls: int = 0
    errors: int = 0
    cancelled: int = 0
    failed: list[FailedFile] = field(default_factory=list)
    # The first few of the skipped.
    rejects: list[Reject] = field(default_factory=list)
    # Events that `ekglog forget` keeps out.
    forgotten: int = 0
    # The given paths that yielded no event, though they could be read, and why.
    empty: list[FailedFile] = field(default_factory=list)


def import_paths(
    workspace: Workspace,
    paths: Iterable[str | os.PathLike[str]],
    *,
    format: str | None = None,
    narrowed: Iterable[str] = (),
    warn: Callable[[str], None],
    progress: Callable[[int, int], None] | None = None,
) -> ImportResult:
    """Import transcripts, and folders of them, oldest session first.

    `format` is detected for each file unless given. `warn` is called before anything is written if the import will
    push another writer's recent events out of the classic window. `progress` gets the files done and their total.
    A bad file is listed in the result's `failed`; a missing path, an unknown format or nothing recognised raises
    EkglogError. Of the paths in `narrowed`, a file that all projects share gives only this project's sessions.
    """
    result, skipped_records = ImportResult(), SkippedRecords()
    given = [Path(os.path.expanduser(path)) for path in paths]
    sessions = find_sessions(given, format, result.failed, workspace.layout.derived)
    shared = set(map(Path, narrowed))
    sessions = [
        [_of_project(each, workspace.layout.root) if each.path in shared else each for each in files]
        for files in sessions
    ]
    fruitful: set[Path] = set()
    result.files = sum(map(len, sessions))
    files_done = count()

    def report() -> None:
        if progress:
            progress(next(files_done), result.files)

    report()
    filters = _duplicate_filters(workspace.layout.log, sessions)

    def read(files: list[Source]) -> Iterator[Event]:
        found = session_events(files, skipped_records, result.failed, report, fruitful)
        duplicates = filters.get(files[0].format.name)
        return duplicates.without(found) if duplicates else found

    events = chain.from_iterable(map(read, sessions))
    added_sessions: set[str | None] = set()
    with locked(workspace.layout.import_lock, workspace.layout.file_mode()), closing(KnownEvents(workspace)) as known:
        remembered = _not_forgotten(import_filter(workspace.layout), map(_stamped, events), result)
        for batch in _new_batches(known, remembered, result):
            # The first batch is either the whole import or enough to fill the window.
            if not result.imported and (warning := _window_warning(workspace.layout.log, len(batch))):
                warn(warning)
            lines = [encode(event) for event in batch]
            write_lines(workspace.layout, b"".join(lines))
            _count(lines, workspace.layout.root, result)
            added_sessions.update(event.get("session") for event in batch)
    result.duplicates += sum(duplicates.matched for duplicates in filters.values())
    result.sessions = len(added_sessions - {None})
    result.skipped, result.unfinished = skipped_records.skipped, skipped_records.unfinished
    result.rejects = skipped_records.rejects
    result.empty = empty_paths(given, sessions, fruitful, result.failed)
    return result


def _of_project(source: Source, project: str) -> Source:
    if not (read := source.format.project_events):
        return source
    return source._replace(format=replace(source.format, events=lambda path, skipped: read(path, skipped, project)))


def _not_forgotten(
    allowed: Callable[[Event], Event | None], events: Iterable[Event], result: ImportResult
) -> Iterator[Event]:
    for event in events:
        if kept := allowed(event):
            yield kept
        else:
            result.forgotten += 1


def _duplicate_filters(log: str, sessions: list[list[Source]]) -> dict[str, DuplicateFilter]:
    """Return a filter for each of these sessions' formats that has one, by the format's name."""
    firsts = [files[0] for files in sessions]
    return {
        format.name: format.duplicate_filter(log, {first.start.session for first in firsts if first.format is format})
        for format in {first.format for first in firsts}
        if format.duplicate_filter
    }


def _new_batches(log: KnownEvents, events: Iterator[Event], result: ImportResult) -> Iterator[list[Event]]:
    """Yield the events that the log lacks. Each batch must be appended before the next is asked for."""
    batch: dict[str, Event] = {}
    while chunk := list(islice(events, _LOOKUP_SIZE)):
        known = log.among([event["id"] for event in chunk])
        for event in chunk:
            if event["id"] in known or event["id"] in batch:
                result.duplicates += 1
            else:
                batch[event["id"]] = event
        if len(batch) >= CLASSIC_WINDOW:
            yield list(batch.values())
            batch = {}
    if batch:
        yield list(batch.values())


def _stamped(event: Event) -> Event:
    stamped: Event = {"source": SOURCE, **event, "time": format_time(event_time(event))}
    # In a log, this source says that the workspace's own hook has run.
    return stamped | {"source": SOURCE} if stamped["source"] == HOOK else stamped


def _count(lines: list[bytes], root: str, result: ImportResult) -> None:
    """Count the events as they were written and as the fold will judge them, so that `stats` agrees."""
    result.imported += len(lines)
    for event in filter(None, (as_event(orjson.loads(line)) for line in lines)):
        status = judged_status(event, root)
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
        f"this import pushes {lost:,} recent event{'s' * (lost != 1)} of other writers out of the log's last "
        f"{CLASSIC_WINDOW:,}, which is all that the snapshot, `--policy classic` and ClawGo see; "
        "nothing is deleted, and the default policy still uses them"
    )
