"""Folds chunks of lines into the tables of one stage or of both, inside the caller's transaction."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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


@dataclass
class Batch:
    """Folds lines into stages that stand at the same position, reading and preparing each line once."""

    stages: Sequence[Stage]
    store: Store
    settings: Settings
    root: str
    seen: FirstSeen

    def fold(self, chunk: Chunk, numbers: Sequence[int] | None = None) -> None:
        """Fold all of the chunk's lines, or those with these numbers."""
        if chunk.lines is None:
            self._refuse(chunk, chunk.first_line, TOO_LONG)
            return
        numbers = range(chunk.first_line, chunk.first_line + len(chunk.lines)) if numbers is None else numbers
        for start in range(0, len(numbers), _LINES_AT_ONCE):
            events = self._read(chunk, chunk.lines, numbers[start : start + _LINES_AT_ONCE])
            prepared: dict[int, PreparedEvent] = {}
            for stage in self.stages:
                self._fold_events(events, prepared, stage, chunk)
        self.seen.save()

    def _read(self, chunk: Chunk, lines: list[bytes], numbers: Sequence[int]) -> list[tuple[Event, int]]:
        """Return each event with the number of its line."""
        events = []
        for number in numbers:
            objects, cause = decode_line(lines[number - chunk.first_line])
            if cause:
                self._refuse(chunk, number, cause)
            for event in map(tidy, objects):
                try:
                    if settle(event):
                        events.append((event, number))
                    else:
                        self.store.progress["skipped"] += self.stages[0] is QUICK
                except InvalidEvent as invalid:
                    self._refuse(chunk, number, str(invalid))
        return events

    def _fold_events(
        self, events: list[tuple[Event, int]], known: dict[int, PreparedEvent], stage: Stage, chunk: Chunk
    ) -> None:
        """Fold the events into one stage. `known` holds, by their index, those that have been prepared."""
        store, is_quick = self.store, stage is QUICK
        progress, own = store.progress, store.progress_of(stage.name)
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
                    base = _root_named_in(event, roots, self.root) if len(roots) > 1 else self.root
                    prepared = known[index] = prepare(event, chunk.mtime, base, replaying)
                    if prepared.is_undated and is_quick and own["is_built"]:
                        self.seen.note(chunk, line, prepared.task)
                    elif prepared.is_undated and (at := self.seen.recall(chunk, line, prepared.task)):
                        prepared.at, prepared.is_replayed_undated = at, False
                stage.route(prepared, store.tables, self.settings)
            except (sqlite3.Error, OSError, MemoryError):
                raise
            except Exception as error:
                # One event that trips a bug must not block all that follow it.
                if is_quick or prepared:
                    self._reject(chunk, line, f"ekglog could not use this event ({error!r}); please report it")
                continue
            if prepared.at > own["last"] and prepared.status:
                own["last"] = prepared.at
            if is_quick:
                progress["events"] += 1
                if prepared.is_undated and "time" in event:
                    progress["misdated"] = progress.get("misdated", 0) + 1
                    progress["last_misdated"] = (chunk.mtime, chunk.file, line)

    def _refuse(self, chunk: Chunk, line: int, cause: str) -> None:
        """Reject a line that holds no event. That is counted only when the quick stage reads it."""
        if self.stages[0] is QUICK:
            self._reject(chunk, line, cause)

    def _reject(self, chunk: Chunk, line: int, cause: str) -> None:
        self.store.progress["rejected"] += 1
        note_reject(self.store.tables, chunk.file, line, cause)


def _root_named_in(event: Event, roots: list[str], root: str) -> str:
    """Return the longest of the workspace's paths that the call mentions, or else `root`."""
    if "checkout" in event or "args" not in event:
        return root
    args = repr(event["args"])
    return max((known for known in roots if known in args), key=len, default=root)


def prune(stage: Stage, store: Store, settings: Settings) -> None:
    """Tidy up after a batch. Once a day of event time, that includes dropping the rows that have gone stale."""
    settle_ids(store.connection, stage.name)
    progress = store.progress_of(stage.name)
    if progress["last"] - progress["pruned_at"] >= DAY:
        progress["pruned_at"] = progress["last"]
        for name in stage.tables:
            store[name].prune(progress["last"], settings)
