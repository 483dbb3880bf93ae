"""Folds one chunk of lines into the tables of one stage or of both, inside the caller's transaction."""

import os
import sqlite3
from collections.abc import Iterable, Sequence

from ekglog.core.events import Event, InvalidEvent, settle, tidy
from ekglog.core.json_lines import TOO_LONG, decode_line
from ekglog.core.settings import Settings
from ekglog.core.times import DAY
from ekglog.parse.prepare import prepare
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.fold.quick_stage import QUICK
from ekglog.state.fold.stage import Stage
from ekglog.state.log.first_seen import FirstSeen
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
    version: list[object] | None, generation: str, *, is_rebuild: bool, roots: Iterable[str] = ()
) -> FoldProgress:
    return {
        "version": version,
        "generation": generation,
        "is_rebuild": is_rebuild,
        "position": {},
        "is_built": False,
        "slow": {"position": {}, "is_built": False, "last": 0, "pruned_at": 0},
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


def fold_chunk(
    chunk: Chunk, stages: Sequence[Stage], store: Store, settings: Settings, root: str, seen: FirstSeen
) -> None:
    """Fold the lines into stages that stand at the same position, reading and preparing each line once."""
    # What is wrong with a line is counted only when the quick stage reads it.
    tally = store if stages[0] is QUICK else None
    if chunk.lines is None:
        _reject(tally, chunk, chunk.first_line, TOO_LONG)
        return
    for start in range(0, len(chunk.lines), _LINES_AT_ONCE):
        lines = enumerate(chunk.lines[start : start + _LINES_AT_ONCE], chunk.first_line + start)
        events = _read_events(lines, chunk, tally)
        prepared: dict[int, PreparedEvent] = {}
        for stage in stages:
            _fold_events(events, prepared, stage, chunk, store, settings, root, seen)
    seen.save()


def _fold_events(
    events: list[_Numbered],
    known: dict[int, PreparedEvent],
    stage: Stage,
    chunk: Chunk,
    store: Store,
    settings: Settings,
    root: str,
    seen: FirstSeen,
) -> None:
    """Fold the events into one stage. `known` holds, by their index, those that have been prepared."""
    progress, own, is_quick = store.progress, store.progress_of(stage.name), stage is QUICK
    roots, replaying = progress["roots"], progress["is_rebuild"] and not own["is_built"]
    ids = [event["id"] for event, _ in events if "id" in event]
    unseen = admit_ids(store.connection, stage.name, ids) if ids else set()
    for index, (event, line) in enumerate(events):
        if "id" in event:
            if event["id"] not in unseen:
                progress["duplicates"] += is_quick
                continue
            unseen.remove(event["id"])
        prepared = known.get(index)
        try:
            if prepared is None:
                base = _root_named_in(event, roots, root) if len(roots) > 1 else root
                prepared = known[index] = prepare(event, chunk.mtime, base, replaying)
                if prepared.is_undated and is_quick and own["is_built"]:
                    seen.note(chunk, line, prepared.task)
                elif prepared.is_undated and (at := seen.recall(chunk, line, prepared.task)):
                    prepared.at, prepared.is_replayed_undated = at, False
            stage.route(prepared, store.tables, settings)
        except (sqlite3.Error, OSError, MemoryError):
            raise
        except Exception as error:
            # One event that trips a bug must not block all that follow it.
            if is_quick or prepared:
                _reject(store, chunk, line, f"ekglog could not use this event ({error!r}); please report it")
            continue
        if prepared.at > own["last"] and prepared.status:
            own["last"] = prepared.at
        if is_quick:
            progress["events"] += 1
            if prepared.is_undated and "time" in event:
                progress["misdated"] = progress.get("misdated", 0) + 1
                progress["last_misdated"] = (chunk.mtime, chunk.file, line)


def _read_events(lines: Iterable[tuple[int, bytes]], chunk: Chunk, store: Store | None) -> list[_Numbered]:
    events: list[_Numbered] = []
    for number, line in lines:
        objects, cause = decode_line(line)
        if cause:
            _reject(store, chunk, number, cause)
        for event in map(tidy, objects):
            try:
                if settle(event):
                    events.append((event, number))
                elif store:
                    store.progress["skipped"] += 1
            except InvalidEvent as invalid:
                _reject(store, chunk, number, str(invalid))
    return events


def _reject(store: Store | None, chunk: Chunk, line: int, cause: str) -> None:
    if store:
        store.progress["rejected"] += 1
        note_reject(store.tables, chunk.file, line, cause)


def prune(stage: Stage, store: Store, settings: Settings) -> None:
    """Tidy up after a batch. Once a day of event time, that includes dropping the rows that have gone stale."""
    settle_ids(store.connection, stage.name)
    progress = store.progress_of(stage.name)
    if progress["last"] - progress["pruned_at"] >= DAY:
        progress["pruned_at"] = progress["last"]
        for name in stage.tables:
            store[name].prune(progress["last"], settings)
