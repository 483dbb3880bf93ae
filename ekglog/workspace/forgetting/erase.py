"""Carries out an erasure, in an order of steps that running it again completes.

The log comes last, since it alone says what was copied from the events. The stores are deleted before it is touched,
and stay locked until it is done, so whenever this is killed they are rebuilt from the files as they then are.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ekglog.clients.spans.waiting import edit_waiting, waiting_events
from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.events import RawEvent
from ekglog.core.files import Stamp, make_ignored_folder, stamp
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.state.log.parts import LogMoved, Part, list_parts
from ekglog.state.log.patch import Edit, edit_file, edited_lines, finish_edit
from ekglog.state.log.shrink import compact, finish_compacting
from ekglog.state.log.spare import erasing, restore
from ekglog.workspace.forgetting.blanking import Unblankable
from ekglog.workspace.forgetting.copies import Copies
from ekglog.workspace.forgetting.derived import delete_derived, holding, writers_locks
from ekglog.workspace.forgetting.selection import Named, Selection, erased
from ekglog.workspace.forgetting.tombstones import Tombstones, kept_path, trace_of

_JOURNAL = "journal.json"
OnLine = Callable[[bytes, bytes], None] | None


@dataclass
class Forgotten:
    """Says what an erasure did, or would do."""

    # How many events are removed, or have the text blanked.
    events: int = 0
    # How many files of the log, notes and templates change, and their paths. Derived files are not counted.
    files: int = 0
    paths: list[str] = field(default_factory=list)
    # These notes hold the text in the user's own lines, which are left alone.
    left_in: list[str] = field(default_factory=list)
    # In a linked workspace, this says why the erasure has not reached the broker, if it has not.
    pending: str | None = None


def forget(
    layout: Layout,
    selection: Selection,
    *,
    dry_run: bool = False,
    by_age: bool = False,
    on_line: OnLine = None,
    on_start: Callable[[], None] | None = None,
) -> Forgotten:
    """Erase the selection, and leave the derived files for the next `sync` to make again.

    `by_age` is for `keep_days`: it keeps the templates, leaves no tombstone, and does nothing if nothing is selected.
    Before anything changes, `on_line` gets each line that is to, with its new form. If nothing is refused, `on_start`
    is called next.
    """
    try:
        if dry_run:
            restore(layout)
            return _survey(layout, selection, Copies(layout, selection, templates_too=not by_age))[0]
        with erasing(layout), holding(layout, layout.import_lock, layout.own("rotate.lock")):
            finish_interrupted(layout)
            return _erase(layout, selection, on_line, on_start, by_age=by_age)
    except LogMoved:
        raise EkglogError("the log was rotated while it was being read; run this again") from None
    except OSError as error:
        raise UnusableFile("forget", error) from None


def is_interrupted(layout: Layout) -> bool:
    prefix = f"{os.path.basename(layout.log)}.copied-"
    set_aside = any(name.startswith(prefix) for name in os.listdir(layout.memory))
    return set_aside or os.path.exists(kept_path(layout, _JOURNAL))


def finish_interrupted(layout: Layout) -> None:
    """Finish the step in which an erasure was killed. The caller holds the rotation's lock."""
    if is_interrupted(layout):
        with holding(layout, *writers_locks(layout)):
            delete_derived(layout)
            finish_edit(layout.log, kept_path(layout, _JOURNAL))
            finish_compacting(layout.log)


def _erase(
    layout: Layout, selection: Selection, on_line: OnLine, on_start: Callable[[], None] | None, *, by_age: bool
) -> Forgotten:
    copies = Copies(layout, selection, templates_too=not by_age)
    found, clean, traces = _survey(layout, selection, copies, on_line)
    if by_age and not found.files:
        return found
    for path in found.paths:
        if not os.access(path, os.W_OK) and not path.endswith(".gz"):
            raise UnusableFile("forget", f"{path} is read-only")
    if on_start:
        on_start()
    make_ignored_folder(kept_path(layout, ""))
    if not by_age:
        Tombstones.load(layout).add(selection, traces, layout)
    if waiting_events(layout):
        edit_waiting(layout, lambda lines: _without(selection, lines))
    with holding(layout, *writers_locks(layout)):
        # Even with nothing in the log, a store may remember events of a part that has been deleted.
        delete_derived(layout)
        # A long-lived reader looks at its store again when this folder changes.
        os.utime(layout.memory)
        copies.erase()
        for listed in _files(layout.log):
            if listed.stamp not in clean and (known := stamp(listed.path)):
                part = Part(listed.path, known, live=listed.live)
                edit_file(part, _editor(selection, part), kept_path(layout, _JOURNAL))
                if not part.compressed and part.path in found.paths:
                    compact(layout.log, part.path)
    return found


def _survey(
    layout: Layout, selection: Selection, copies: Copies, on_line: OnLine = None
) -> tuple[Forgotten, set[Stamp], list[Named | float]]:
    """Return what would go, the stamps of the log's files that hold none of it, and traces of what a name selects."""
    found, clean, traces = Forgotten(), set(), []

    def note(raw: RawEvent, part: Part) -> None:
        is_twin = part.compressed and os.path.exists(part.path.removesuffix(".gz"))
        found.events += not is_twin
        copies.note(raw, part.mtime_ns / 1e9)
        if isinstance(selection, Named):
            traces.append(trace_of(raw, part.mtime_ns / 1e9))

    for part in _files(layout.log):
        is_changed = False
        for _, old, new in edited_lines(part, _editor(selection, part, note)):
            if old != new:
                is_changed = True
                if on_line:
                    on_line(old, new)
        if is_changed:
            found.paths.append(part.path)
        else:
            clean.add(part.stamp)
    found.paths += copies.changes()
    found.files, found.left_in = len(found.paths), copies.users_own()
    return found, clean, traces


def _without(selection: Selection, lines: list[bytes]) -> list[bytes]:
    """Return the lines of waiting spans as they are to be. One that cannot do without a text goes whole."""
    kept = []
    for line in lines:
        with suppress(Unblankable):
            kept.append(erased(line, selection, time.time())[0])
    return [line for line in kept if decode_line(line)[0]]


def _editor(selection: Selection, part: Part, note: Callable[[RawEvent, Part], None] | None = None) -> Edit:
    def edit(line: bytes) -> bytes:
        new, gone = erased(line, selection, part.mtime_ns / 1e9)
        if note:
            for raw in gone:
                note(raw, part)
        return new

    return edit


def _files(log: str) -> list[Part]:
    """Return the log's files, with the gzip twins that readers pass over."""
    parts = list_parts(log)
    twins = (f"{part.path}.gz" for part in parts if not part.live)
    return parts + [Part(path, known, live=False) for path in twins if (known := stamp(path))]
