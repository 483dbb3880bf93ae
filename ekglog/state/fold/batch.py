"""Folds one chunk of lines into the store's tables, inside the caller's transaction."""

import os
import sqlite3
from collections.abc import Iterable

from ekglog.core.events import Event, InvalidEvent, settle, tidy
from ekglog.core.json_lines import TOO_LONG, decode_line
from ekglog.core.settings import Settings
from ekglog.core.times import DAY
from ekglog.parse.prepare import prepare
from ekglog.state.fold import relayed
from ekglog.state.fold.route import route
from ekglog.state.log.tail import Chunk
from ekglog.state.store.database import FoldProgress, Store
from ekglog.state.store.ids import admit_ids, settle_ids
from ekglog.state.trackers.rejects import note_reject

# Few enough for their events to stay in the processor's cache between decoding and folding.
_LINES_AT_ONCE = 128
_MOST_ROOTS = 8


# An event, and the number of its line.
_Numbered = tuple[Event, int]


def new_progress(
    version: list[object] | None, generation: str, *, replaying: bool, roots: Iterable[str] = ()
) -> FoldProgress:
    return {
        "version": version,
        "generation": generation,
        "replaying": replaying,
        "position": {},
        "roots": list(roots),
        "events": 0,
        "skipped": 0,
        "rejected": 0,
        "duplicates": 0,
        "last": 0,
        "pruned_at": 0,
    }


def with_root(roots: list[str], root: str) -> list[str]:
    """Return the workspace's known paths, with this one and the real path behind it."""
    return list(dict.fromkeys([*roots, root, os.path.realpath(root)]))[-_MOST_ROOTS:]


def _root_named_in(event: Event, roots: list[str], root: str) -> str:
    """Return the longest of the workspace's paths that the call mentions, or else `root`."""
    if "checkout" in event or "args" not in event:
        return root
    args = repr(event["args"])
    return max((known for known in roots if known in args), key=len, default=root)


def fold_chunk(chunk: Chunk, store: Store, settings: Settings, root: str) -> None:
    if chunk.lines is None:
        _reject(store, chunk, chunk.first_line, TOO_LONG)
        return
    for start in range(0, len(chunk.lines), _LINES_AT_ONCE):
        lines = enumerate(chunk.lines[start : start + _LINES_AT_ONCE], chunk.first_line + start)
        _fold_events(_read_events(lines, chunk, store), chunk, store, settings, root)


def _fold_events(events: list[_Numbered], chunk: Chunk, store: Store, settings: Settings, root: str) -> None:
    progress, tables, mtime = store.progress, store.tables, chunk.mtime
    replaying, newest, folded = progress["replaying"], progress["last"], 0
    roots, is_linked = progress["roots"], "passes_since" in progress
    ids = [event["id"] for event, _ in events if "id" in event]
    unseen = admit_ids(store.connection, ids) if ids else set()
    for event, line in events:
        if "id" in event:
            if event["id"] not in unseen:
                progress["duplicates"] += 1
                continue
            unseen.remove(event["id"])
        try:
            prepared = prepare(event, mtime, _root_named_in(event, roots, root) if len(roots) > 1 else root, replaying)
            route(prepared, tables, settings)
            if is_linked := is_linked or prepared.is_relayed:
                relayed.note_call(prepared, store)
        except (sqlite3.Error, OSError, MemoryError):
            raise
        except Exception as error:
            # One event that trips a bug must not block all that follow it.
            _reject(store, chunk, line, f"ekglog could not use this event ({error!r}); please report it")
            continue
        folded += 1
        if prepared.is_undated and "time" in event:
            progress["misdated"] = progress.get("misdated", 0) + 1
            progress["last_misdated"] = (mtime, chunk.file, line)
        if prepared.at > newest and prepared.status:
            newest = prepared.at
    progress["events"] += folded
    progress["last"] = newest


def _read_events(lines: Iterable[tuple[int, bytes]], chunk: Chunk, store: Store) -> list[_Numbered]:
    events: list[_Numbered] = []
    for number, line in lines:
        objects, cause = decode_line(line)
        if cause:
            _reject(store, chunk, number, cause)
        for event in map(tidy, objects):
            try:
                if settle(event):
                    events.append((event, number))
                else:
                    store.progress["skipped"] += 1
            except InvalidEvent as invalid:
                _reject(store, chunk, number, str(invalid))
    return events


def _reject(store: Store, chunk: Chunk, line: int, cause: str) -> None:
    store.progress["rejected"] += 1
    note_reject(store.tables, chunk.file, line, cause)


def prune(store: Store, settings: Settings) -> None:
    """Tidy up after a batch. Once a day of event time, that includes dropping the rows that have gone stale."""
    settle_ids(store.connection)
    progress = store.progress
    if progress["last"] - progress["pruned_at"] >= DAY:
        progress["pruned_at"] = progress["last"]
        for table in store.tables.values():
            table.prune(progress["last"], settings)
        if "passes_since" in progress:
            relayed.prune(store)
