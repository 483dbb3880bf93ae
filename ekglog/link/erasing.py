"""Erases from the log of a workspace that is or was linked, and keeps the ledger in step with it."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from itertools import islice
from typing import cast

from ekglog.base.errors import EkglogError
from ekglog.base.layout import Layout
from ekglog.base.text import safe_name
from ekglog.base.times import HOUR, parse_time
from ekglog.events import Event, RawEvent
from ekglog.forgetting import Forgotten, forget
from ekglog.forgetting.blanking import Blanker
from ekglog.forgetting.markers import Kept, Marker, Markers
from ekglog.forgetting.selection import Named, Selection
from ekglog.link.intake import Intake, events_in
from ekglog.link.ledger import Ledger, ledger_path, locked_ledger
from ekglog.link.masking import mask_for
from ekglog.link.settings import Link, is_linked, load_link
from ekglog.log.decode import decode_line
from ekglog.log.history import LogReader

_BY_ID = "=id"
_IDS_PER_MARKER = 4000


def erase(layout: Layout, selection: Selection, *, by_age: bool = False) -> Forgotten:
    """Do as `forget` does. In a linked workspace, also leave a marker for the next exchange, unless it is `by_age`."""
    if not is_linked(layout) and not os.path.exists(ledger_path(layout)):
        return forget(layout, selection, by_age=by_age)
    link = load_link(layout)
    with locked_ledger(layout) as ledger:
        eraser = Eraser(layout, link, ledger, Markers(layout))
        if by_age or not link:
            return eraser.erase(selection, by_age=by_age)
        return eraser.erase_everywhere(selection, link.project)


class Eraser:
    def __init__(self, layout: Layout, link: Link | None, ledger: Ledger, markers: Markers) -> None:
        self._layout = layout
        self._ledger = ledger
        self._markers = markers
        self.intake = Intake(layout, link, ledger, markers)

    def erase(self, selection: Selection, *, by_age: bool = False) -> Forgotten:
        self.intake.catch_up()
        if isinstance(selection, Blanker):
            self.intake.naming.rename(self._blanked(selection))
        self._ledger.empty_outbox()
        self._ledger.save()
        forgotten = forget(self._layout, selection, by_age=by_age)
        self._retry_unblanked()
        return forgotten

    def _retry_unblanked(self) -> None:
        """Have the next exchange apply a marker again once the events that stood in its way are gone."""
        for kept in list(self._markers.kept.values()):
            if kept.unblanked and kept.applied and all(map(self._can_blank, texts := self._texts(kept.marker))):
                kept.applied, kept.unblanked = not texts, bool(texts)
                self._markers.save(kept)

    def erase_everywhere(self, selection: Selection, project: str) -> Forgotten:
        # What is refused here must not be asked of the others.
        forget(self._layout, selection, dry_run=True)
        self.intake.catch_up()
        until = now = time.time()
        if isinstance(selection, Named):
            # Another host's clock may be ahead.
            times = (parse_time(event.get("time")) or 0 for _, event in self._selected(selection))
            until = max(now, max((at for at in times if at <= now + HOUR), default=0))
        kept = Kept(Marker.of([selection], until), project, sweep="all")
        self._markers.save(kept)
        self._mark_by_id(kept)
        forgotten = self.erase(selection)
        kept.applied = True
        self._markers.save(kept)
        return forgotten

    def apply(self, kept: Kept) -> None:
        """Erase what a marker selects. A log that holds none of it is left alone, which spares a rebuild."""
        marker = kept.marker
        self.intake.catch_up()
        selections: list[Selection] = [marker] if any(self._selected(marker)) else []
        selections += self._texts(marker)
        if selections:
            kept.sweep = kept.sweep or "own"
            self._markers.save(kept)
            self._mark_by_id(kept)
        if self._ledger.unsent():
            self._ledger.empty_outbox()
            self._ledger.save()
        kept.unblanked = False
        for selection in selections:
            if not isinstance(selection, Blanker) or self._can_blank(selection):
                self.erase(selection)
            else:
                kept.unblanked = True
        kept.applied = True
        self._markers.save(kept)

    def _can_blank(self, blanker: Blanker) -> bool:
        """Tell whether the log can do without the text. If it cannot, its events are still filtered as they leave."""
        try:
            for _ in self._blanked(blanker):
                pass
        except EkglogError:
            return False
        return True

    def _mark_by_id(self, kept: Kept) -> None:
        """Name this host's selected events by id too, where what selects them may not have travelled as it is."""
        if not (scopes := kept.marker.stored.names.keys() - {_BY_ID}):
            return
        is_by_field = any(scope.startswith("=") for scope in scopes)
        ids, digests = [], set()
        for raw, event in self._selected(kept.marker):
            if "relayed" not in event and (is_by_field or self._travels_renamed(event)):
                ids.append(event["id"]) if "id" in event else digests.add(self.intake.naming.digest(raw))
        names = (Named(_BY_ID, safe_name(id)) for id in (*ids, *self.intake.naming.ids(digests)))
        while some := list(islice(names, _IDS_PER_MARKER)):
            self._markers.save(Kept(Marker.of(some, time.time() + HOUR), kept.project, applied=True, sweep="all"))

    def _travels_renamed(self, event: Event) -> bool:
        """Tell whether the event's session or task holds a path or the user's name, which are masked on the way."""
        names = cast(Event, {key: event.get(key, "") for key in ("session", "task_id")})
        mask = mask_for(event.get("checkout", ""), tuple(self._ledger.state.roots), os.path.expanduser("~"))
        return mask.event(names) != names

    def _selected(self, selection: Named | Marker) -> Iterator[tuple[RawEvent, Event]]:
        for chunk in LogReader(self._layout.log).new_chunks():
            yield from ((raw, event) for raw, event in events_in(chunk) if selection.selects(raw, chunk.mtime))

    def _texts(self, marker: Marker) -> list[Blanker]:
        """Find the marker's texts in the log, by their hashes."""
        found: dict[str, Blanker] = {}
        for line in self._lines() if marker.stored.texts else ():
            objects, cause = decode_line(line)
            for text in marker.tombstones.texts_in([objects, line.decode(errors="replace")] if cause else objects):
                try:
                    found[text] = Blanker(text)
                except EkglogError:
                    continue
            if len(found) == len(marker.stored.texts):
                break
        return list(found.values())

    def _blanked(self, blanker: Blanker) -> Iterator[tuple[RawEvent, RawEvent]]:
        for line in self._lines():
            if (new := blanker.blank(line)) != line:
                yield from zip(decode_line(line)[0], decode_line(new)[0], strict=False)

    def _lines(self) -> Iterator[bytes]:
        for chunk in LogReader(self._layout.log).new_chunks():
            yield from chunk.lines or ()
