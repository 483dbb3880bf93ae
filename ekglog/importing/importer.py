"""Appends the events of transcripts that the log does not have yet.

An event is new if its id is and it has not been forgotten, so an import that was cut short is finished by running it
again. What is remembered about files only spares reading them.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from ekglog.base.system import locked
from ekglog.base.times import DAY, parse_time
from ekglog.clients.author import is_late_outcome
from ekglog.events import settle, tidy
from ekglog.fold.prepare import judged_status
from ekglog.forgetting import import_filter
from ekglog.importing.known import KnownEvents
from ekglog.importing.reading import SOURCE, Entry, SessionReader, Tally
from ekglog.importing.sources import FailedFile, Source, empty_paths, find_sessions
from ekglog.importing.unchanged import Unchanged
from ekglog.log.append import encode, write_lines
from ekglog.log.window import CLASSIC_WINDOW, recent_events
from ekglog.readers.format import DuplicateFilter, Reject, SkippedRecords

if TYPE_CHECKING:
    from ekglog.importing.workers import Workers
    from ekglog.workspace import Workspace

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
    processes: int = 0,
) -> ImportResult:
    """Import transcripts, and folders of them, oldest session first.

    `format` is detected for each file unless given. `warn` is called before anything is written if the import will
    push another writer's recent events out of the classic window. `progress` gets the files done and their total.
    A bad file is listed in the result's `failed`; a missing path, an unknown format or nothing recognised raises
    EkglogError. Of the paths in `narrowed`, a file that all projects share gives only this project's sessions.
    Up to `processes` workers are forked to read a large import, which is safe only in a program with one thread.
    """
    result, skipped_records = ImportResult(), SkippedRecords()
    given = [Path(os.path.expanduser(path)) for path in paths]
    unchanged = Unchanged(workspace.layout, format)
    sessions = find_sessions(given, format, result.failed, workspace.layout.derived, unchanged)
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

    def entries(reader: SessionReader, spared: dict[int, Tally], workers: Workers | None) -> Iterator[Entry]:
        report()
        for number, files in enumerate(sessions):
            if tally := spared.get(number):
                result.duplicates += tally.events
            elif encoded := workers and workers.take(number):
                tally = encoded.tally
                yield from encoded.entries
            if tally:
                for _ in files:
                    report()
            else:
                yield from reader.entries(files, tally := Tally(), report)
            unchanged.note_session(files, tally)
            skipped_records.add(tally.records)
            fruitful.update(tally.fruitful)
            result.failed += tally.failed
            result.forgotten += tally.forgotten

    filters = _duplicate_filters(workspace.layout.log, sessions)
    added_sessions: set[str | None] = set()
    with ExitStack() as held:
        held.enter_context(locked(workspace.layout.import_lock, workspace.layout.file_mode()))
        known = held.enter_context(closing(KnownEvents(workspace)))
        reader = SessionReader(import_filter(workspace.layout), filters)
        generation = known.generation()
        spared = unchanged.tallies(sessions, generation, known.among)
        unread = {number: files for number, files in enumerate(sessions) if number not in spared}
        workers = None
        if processes and len(unread) > 1:
            from ekglog.importing.workers import Workers

            workers = held.enter_context(closing(Workers(reader, unread, processes)))
        for batch in _new_batches(known, entries(reader, spared, workers), result):
            # The first batch is either the whole import or enough to fill the window.
            if not result.imported and (warning := _window_warning(workspace.layout.log, len(batch))):
                warn(warning)
            lines = [line or encode(event) for event, line in batch]
            write_lines(workspace.layout, b"".join(lines))
            _count(batch, lines, workspace.layout.root, result)
            added_sessions.update(event.get("session") for event, _ in batch)
        # A store that was rebuilt meanwhile may lack events that were taken for duplicates.
        if (latest := known.generation()) == generation or not generation:
            unchanged.save(latest)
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


def _duplicate_filters(log: str, sessions: list[list[Source]]) -> dict[str, DuplicateFilter]:
    """Return a filter for each of these sessions' formats that has one, by the format's name."""
    firsts = [files[0] for files in sessions]
    return {
        format.name: format.duplicate_filter(log, {first.start.session for first in firsts if first.format is format})
        for format in {first.format for first in firsts}
        if format.duplicate_filter
    }


def _new_batches(log: KnownEvents, entries: Iterator[Entry], result: ImportResult) -> Iterator[list[Entry]]:
    """Yield the events that the log lacks. Each batch must be appended before the next is asked for."""
    batch: dict[str, Entry] = {}
    while chunk := list(islice(entries, _LOOKUP_SIZE)):
        ids = [entry.event["id"] for entry in chunk]
        known = log.among(ids)
        for event_id, entry in zip(ids, chunk, strict=True):
            if event_id in known or event_id in batch:
                result.duplicates += 1
            else:
                batch[event_id] = entry
        if len(batch) >= CLASSIC_WINDOW:
            yield list(batch.values())
            batch = {}
    if batch:
        yield list(batch.values())


def _count(batch: list[Entry], lines: list[bytes], root: str, result: ImportResult) -> None:
    """Count the events as they were written and as the fold will judge them, so that `stats` agrees."""
    result.imported += len(lines)
    for (event, _), line in zip(batch, lines, strict=True):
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
        f"this import pushes {lost:,} recent event{'s' * (lost != 1)} of other writers out of the log's last "
        f"{CLASSIC_WINDOW:,}, which is all that the snapshot, `--policy classic` and ClawGo see; "
        "nothing is deleted, and the default policy still uses them"
    )
