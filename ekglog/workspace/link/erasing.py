"""Erases from the log of a workspace that is or was linked, and keeps the ledger in step with it."""

import os
import time
from collections.abc import Iterable

from ekglog.core.events import Event
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.text import safe_name
from ekglog.workspace.forgetting import Forgotten, forget
from ekglog.workspace.forgetting.blanking import Blanker, Unblankable, folded
from ekglog.workspace.forgetting.markers import Kept, Marker
from ekglog.workspace.forgetting.selection import Chosen, Named, Selection
from ekglog.workspace.forgetting.tombstones import BY_ID
from ekglog.workspace.link.counterparts import Lines, find_events, find_texts
from ekglog.workspace.link.intake import Intake
from ekglog.workspace.link.ledger import key_of, ledger_path, locked_ledger
from ekglog.workspace.link.settings import is_linked, load_link

_IDS_PER_MARKER = 4000
# A marker for this project is never published.
_NO_PROJECT = ""


def erase(layout: Layout, selection: Chosen, *, by_age: bool = False) -> Forgotten:
    """Do as `forget` does. In a linked workspace, also leave a marker for the next exchange, unless it is `by_age`."""
    if not is_linked(layout) and not os.path.exists(ledger_path(layout)):
        return forget(layout, selection, by_age=by_age)
    link = load_link(layout)
    with locked_ledger(layout) as ledger:
        eraser = Eraser(Intake(layout, link, ledger))
        if link and not by_age:
            forgotten = eraser.erase_everywhere(selection, _NO_PROJECT if link.pull_only else link.project)
        else:
            forgotten = eraser.erase(selection, by_age=by_age)
        eraser.retry_unblanked()
        if by_age:
            return forgotten
        if link and link.pull_only:
            forgotten.pending = "this host is linked with --pull-only, so forget it on one that is not"
        elif not link and ledger.state.stream:
            forgotten.pending = "this workspace is no longer linked, so forget it on a host that is"
        return forgotten


class Eraser:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._ledger, self._markers = intake, intake.ledger, intake.markers

    def erase(self, selection: Selection, *, by_age: bool = False, first: Iterable[Kept] = ()) -> Forgotten:
        """Erase from this log. The markers in `first` are saved once it is clear that the erasure is not refused."""
        self._intake.catch_up()
        line_ids, renames = self._intake.line_ids, {}

        def note(old: bytes, new: bytes) -> None:
            for raw, blanked in zip(decode_line(old)[0], decode_line(new)[0], strict=False):
                renames[line_ids.digest(raw)] = line_ids.digest(blanked)

        def prepare() -> None:
            for kept in first:
                self._markers.save(kept)
            line_ids.rename(renames)
            self._ledger.empty_outbox()
            self._ledger.save()

        on_line = note if isinstance(selection, Blanker) else None
        return forget(self._intake.layout, selection, by_age=by_age, on_line=on_line, on_start=prepare)

    def retry_unblanked(self) -> None:
        """Have the next exchange apply a marker again, as the events that stood in its way may be gone."""
        for kept in list(self._markers.kept.values()):
            if kept.unblanked and kept.applied:
                kept.applied = False
                self._markers.save(kept)

    def erase_everywhere(self, selection: Chosen, project: str) -> Forgotten:
        self._intake.catch_up()
        marker = Marker.of([selection], time.time())
        others: list[Selection]
        ids: list[str] = []
        if isinstance(selection, Blanker):
            texts = find_texts(self._intake, marker, selection)
            marker.note(texts.masked.values())
            others = [*(texts.here | texts.masked).values()]
        else:
            events = find_events(self._intake, selection)
            ids = events.own_ids
            if isinstance(selection, Named):
                # Another host's clock may be ahead.
                marker.until, ids = max(marker.until, events.latest), ids + events.recent_ids
            marker.note(map(_by_id, ids[:_IDS_PER_MARKER]))
            others = [Lines(self._intake.line_ids, events.digests)] if events.digests else []
        kept = Kept(marker, project, sweep="all")
        forgotten = self.erase(selection, first=[kept, *_id_markers(ids[_IDS_PER_MARKER:], project)])
        for more in self._finish(kept, others):
            forgotten.events += more.events
            forgotten.paths = list(dict.fromkeys(forgotten.paths + more.paths))
            forgotten.files = len(forgotten.paths)
        return forgotten

    def apply(self, kept: Kept) -> None:
        """Erase what a marker selects. A log that holds none of it is left alone, which spares a rebuild.

        Where this host's events travelled in a form that the marker misses, it makes markers for that form.
        """
        marker, stored = kept.marker, kept.marker.stored
        self._intake.catch_up()
        selections: list[Selection] = []
        further: list[Kept] = []
        if stored.names or stored.before:
            events = find_events(self._intake, marker)
            selections += [marker] if events.is_in_log else []
            selections += [Lines(self._intake.line_ids, events.digests)] if events.digests else []
            further += _id_markers(events.own_ids, kept.project)
        if stored.texts:
            texts = find_texts(self._intake, marker)
            selections += texts.here.values()
            if texts.typed and (unknown := [each for each in texts.masked.values() if not self._is_marked(each)]):
                further.append(Kept(Marker.of([texts.typed, *unknown], marker.until), kept.project, sweep="all"))
        if selections:
            kept.sweep = kept.sweep or "own"
            for each in (kept, *further):
                self._markers.save(each)
        if self._ledger.unsent():
            self._ledger.empty_outbox()
            self._ledger.save()
        if self._finish(kept, selections) and not kept.unblanked:
            self.retry_unblanked()

    def _is_marked(self, blanker: Blanker) -> bool:
        text = folded(blanker.text)
        return any(text in kept.marker.texts_in(text) for kept in self._markers.kept.values())

    def _finish(self, kept: Kept, selections: list[Selection]) -> list[Forgotten]:
        """Erase each selection that the log can do without. Events that it cannot are still filtered as they leave."""
        done, kept.unblanked = [], False
        for selection in selections:
            try:
                done.append(self.erase(selection))
            except Unblankable:
                kept.unblanked = True
        if kept.marker.stored.texts:
            # The text may chance to stand in an id that a line was given, and the event must be known when it returns.
            blanked = ((id, kept.marker.blank(Event(id=id))) for id in self._intake.line_ids.ids())
            self._ledger.hold([key_of(event["id"]) for id, event in blanked if event and event["id"] != id])
            self._ledger.save()
        kept.applied = True
        self._markers.save(kept)
        return done


def _by_id(id: str) -> Named:
    return Named(BY_ID, safe_name(id))


def _id_markers(ids: list[str], project: str) -> list[Kept]:
    batches = (ids[start : start + _IDS_PER_MARKER] for start in range(0, len(ids), _IDS_PER_MARKER))
    return [Kept(Marker.of(map(_by_id, some), time.time()), project, applied=True, sweep="all") for some in batches]
