"""Carries out an erasure, in an order of steps that running it again completes.

The log comes last, since it alone says what was copied from the events. The stores are deleted before it is touched,
and stay locked until it is done, so whenever this is killed they are rebuilt from the files as they then are.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ekglog.clients.spans.waiting import edit_waiting, waiting_events
from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.files import Stamp, make_ignored_folder, stamp
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.state.log.parts import LogMoved, Part, list_parts
from ekglog.state.log.patch import edit_file, edited_lines, finish_edit
from ekglog.state.log.shrink import compact, finish_compacting
from ekglog.state.log.spare import erasing, restore
from ekglog.workspace.forgetting.ages import Ages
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
    on_start: Callable[[], None] = lambda: None,
) -> Forgotten:
    """Erase the selection, and leave the derived files for the next `sync` to make again.

    `by_age` is for `keep_days`: it keeps the templates, leaves no tombstone, and does nothing if nothing is selected.
    Before anything changes, `on_line` gets each line that is to, with its new form. If nothing is refused, `on_start`
    is called next.
    """
    try:
        if dry_run:
            restore(layout)
            return _Erasure(layout, selection, by_age=by_age).survey(on_line)
        with erasing(layout), holding(layout, layout.import_lock, layout.own("rotate.lock")):
            finish_interrupted(layout)
            erasure = _Erasure(layout, selection, by_age=by_age)
            found = erasure.survey(on_line)
            for path in found.paths:
                if not os.access(path, os.W_OK) and not path.endswith(".gz"):
                    raise UnusableFile("forget", f"{path} is read-only")
            if found.files or not by_age:
                on_start()
                erasure.carry_out()
            return found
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


class _Erasure:
    def __init__(self, layout: Layout, selection: Selection, *, by_age: bool) -> None:
        self._layout, self._selection, self._by_age = layout, selection, by_age
        self._copies = Copies(layout, selection, templates_too=not by_age)
        self._ages = Ages(layout)
        self._found = Forgotten()
        # The stamps of the log's files that hold nothing of the selection, and traces of what a name selects.
        self._clean: set[Stamp] = set()
        self._traces: list[Named | float] = []

    def survey(self, on_line: OnLine) -> Forgotten:
        """Return what would go, and change nothing."""
        found = self._found
        for part in _files(self._layout.log):
            changes = 0
            for _, old, new in edited_lines(part, self._ages.editor(part, partial(self._try_on, part))):
                if old != new:
                    changes += 1
                    if on_line:
                        on_line(old, new)
            if changes:
                found.paths.append(part.path)
            else:
                self._clean.add(part.stamp)
        found.paths += self._copies.changes()
        found.files, found.left_in = len(found.paths), self._copies.users_own()
        return found

    def _try_on(self, part: Part, line: bytes, at: float) -> bytes:
        new, gone = erased(line, self._selection, at)
        for raw in gone:
            is_twin = part.compressed and os.path.exists(part.path.removesuffix(".gz"))
            self._found.events += not is_twin
            self._copies.note(raw, at)
            if isinstance(self._selection, Named):
                self._traces.append(trace_of(raw, at))
        return new

    def carry_out(self) -> None:
        layout = self._layout
        make_ignored_folder(kept_path(layout, ""))
        if not self._by_age:
            Tombstones.load(layout).add(self._selection, self._traces, layout)
        if waiting_events(layout):
            edit_waiting(layout, self._edit_spans)
        with holding(layout, *writers_locks(layout)), self._ages.following_edits():
            # Even with nothing in the log, a store may remember events of a part that has been deleted.
            delete_derived(layout)
            # A long-lived reader looks at its store again when this folder changes.
            os.utime(layout.memory)
            self._copies.erase()
            for listed in _files(layout.log):
                if listed.stamp not in self._clean and (known := stamp(listed.path)):
                    part = Part(listed.path, known, live=listed.live)
                    edit_file(part, self._ages.editor(part, self._edit), kept_path(layout, _JOURNAL))
                    if not part.compressed and part.path in self._found.paths:
                        compact(layout.log, part.path)

    def _edit(self, line: bytes, at: float) -> bytes:
        return erased(line, self._selection, at)[0]

    def _edit_spans(self, lines: list[bytes]) -> list[bytes]:
        """Return the lines of waiting spans as they are to be. One that cannot do without a text goes whole."""
        kept = []
        for line in lines:
            with suppress(Unblankable):
                kept.append(self._edit(line, time.time()))
        return [line for line in kept if decode_line(line)[0]]


def _files(log: str) -> list[Part]:
    """Return the log's files, with the gzip twins that readers pass over."""
    parts = list_parts(log)
    twins = (f"{part.path}.gz" for part in parts if not part.live)
    return parts + [Part(path, known, live=False) for path in twins if (known := stamp(path))]
