"""Describes an erasure to other hosts by salted hashes, and keeps those that this workspace has made or been sent."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from glob import escape, glob
from typing import Any, Literal

import msgspec
import orjson

from ekglog.core.errors import EkglogError
from ekglog.core.events import Event, tidy
from ekglog.core.files import read_text
from ekglog.core.layout import Layout
from ekglog.core.times import HOUR, parse_time
from ekglog.workspace.forgetting.selection import Selection
from ekglog.workspace.forgetting.tombstones import BY_ID, IF_DAMAGED, Stored, Tombstones, kept_path, save_kept


class Marker(Tombstones):
    """Selects the events that a tombstone names, except those dated after `until`, so that a name can be used again.

    An id is never used again, so it selects at any time.
    """

    def __init__(self, stored: Stored, until: float) -> None:
        super().__init__(stored)
        self.until = until

    @classmethod
    def of(cls, selections: Iterable[Selection], until: float) -> Marker:
        marker = cls(Stored(), until)
        marker.note(selections)
        return marker

    @classmethod
    def parse(cls, body: bytes | str) -> Marker | None:
        """Return the marker in a message, or None if it is malformed."""
        try:
            fields = orjson.loads(body)
            until = min(float(fields.pop("until")), time.time() + HOUR)
            stored = msgspec.convert(fields, Stored)
            stored.before = min(stored.before, until)
            return cls(stored, until) if "salt" in fields else None
        except (msgspec.ValidationError, ValueError, TypeError, KeyError, AttributeError):
            return None

    @property
    def id(self) -> str:
        return self.stored.salt

    def body(self) -> bytes:
        return orjson.dumps({**vars(self.stored), "until": self.until})

    def selects(self, raw: Mapping[str, Any], mtime: float) -> bool:
        if not self.covers(raw, mtime):
            return False
        at = parse_time(tidy(raw).get("time"))
        return at is None or at <= self.until or self.has_name(raw, BY_ID)


@dataclass
class Kept:
    """Declares the file of one marker, which says what is left to do for it."""

    marker: Marker
    # It is only ever sent to this project's stream.
    project: str
    # Whether this workspace's log is clean of what it selects.
    applied: bool = False
    # Whose messages this host has yet to clean in the stream.
    sweep: Literal["all", "own"] | None = None
    # Whether the log still holds its text, because blanking it would wreck events.
    unblanked: bool = False


class Markers:
    """Holds a workspace's markers by their ids."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.kept: dict[str, Kept] = {}
        for path in sorted(glob(f"{escape(kept_path(layout, 'marker-'))}*.json")):
            try:
                fields = orjson.loads(read_text(path))
                marker = Marker(msgspec.convert(fields.pop("marker"), Stored), fields.pop("until"))
                self.kept[marker.id] = Kept(marker, **fields)
            except (msgspec.ValidationError, ValueError, TypeError, KeyError, AttributeError):
                raise EkglogError(f"{path} is damaged; {IF_DAMAGED}") from None

    def save(self, kept: Kept) -> None:
        fields = {**vars(kept), "marker": vars(kept.marker.stored), "until": kept.marker.until}
        save_kept(self._layout, f"marker-{kept.marker.id}.json", fields)
        self.kept[kept.marker.id] = kept

    def filter(self, event: Event) -> Event | None:
        """Return the event with any forgotten text blanked, or None if the event itself was forgotten."""
        now = time.time()
        for kept in self.kept.values():
            if kept.marker.selects(event, now) or (blanked := kept.marker.blank(event)) is None:
                return None
            event = blanked
        return event


def import_filter(layout: Layout, *, endless_too: bool = True) -> Callable[[Event], Event | None]:
    """Return a function that keeps what was forgotten, here or on a linked host, out of events that are read in."""
    tombstones, markers = Tombstones.load(layout, endless_too=endless_too), Markers(layout)
    return lambda event: (kept := tombstones.filter(event)) and markers.filter(kept)
