"""Remembers what was forgotten, as salted hashes, so that an import does not bring it back."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import accumulate, compress, count
from operator import sub
from typing import Annotated, Any, Literal

import orjson
from msgspec import Meta

from ekglog.core.documents import read_lasting, write_record
from ekglog.core.errors import EkglogError
from ekglog.core.events import Event, tidy
from ekglog.core.files import make_ignored_folder
from ekglog.core.layout import FORGOTTEN_FOLDER, Layout
from ekglog.core.settings import load_settings
from ekglog.core.text import safe_name
from ekglog.core.times import DAY, believed_time
from ekglog.workspace.forgetting.agreement import days_in_force
from ekglog.workspace.forgetting.blanking import LONGEST, Blanker, folded
from ekglog.workspace.forgetting.selection import BY_CONTENT, Before, Named, Selection, is_bare, names_of

BY_ID = "=id"
IF_DAMAGED = "restore it, or delete it to let forgotten events return"
_FILE = "tombstones.json"
_Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
_TextSize = Annotated[int, Meta(gt=0, le=4 * LONGEST)]


def kept_path(layout: Layout, name: str) -> str:
    """Return the path of a file of the erasure's own, which unlike a derived file is not safe to delete."""
    return os.path.join(layout.memory, FORGOTTEN_FOLDER, name)


def save_kept(layout: Layout, name: str, fields: dict[str, Any]) -> None:
    make_ignored_folder(kept_path(layout, ""))
    write_record(kept_path(layout, name), fields, layout.file_mode())


@dataclass
class Stored:
    """Declares the hashes that the file and a marker hold. Every later version must read what this one writes."""

    version: Literal[1] = 1
    # It goes into every hash, so that no table made beforehand reverses one.
    salt: _Hash = field(default_factory=lambda: os.urandom(16).hex())
    # Events from before this time, in epoch seconds, were forgotten.
    before: float = 0.0
    # These are the hashes of the forgotten names and ids, by their scope.
    names: dict[str, list[_Hash]] = field(default_factory=dict)
    # Each text has its length in bytes and the sum of those, which find places that may hold it, and its hash.
    texts: list[tuple[_TextSize, int, _Hash]] = field(default_factory=list)


def trace_of(raw: Mapping[str, Any], mtime: float) -> Named | float:
    """Return what an erased event is known by if it returns: its id, else its time, else what it holds.

    An import dates an event that has no time anew, and so could pass it off as later work.
    """
    event = tidy(raw)
    if "id" in event:
        return Named(BY_ID, safe_name(event["id"]))
    at = believed_time(event.get("time"), mtime)
    return Named(BY_CONTENT, *names_of(raw, BY_CONTENT)) if at is None else at


# This is when each name was last forgotten, in epoch seconds, by its scope and hash.
_Ends = dict[str, dict[str, float]]


@dataclass
class _File(Stored):
    ends: _Ends = field(default_factory=dict)


class Tombstones:
    """Keeps out what was forgotten. A name with an end is free for events dated later; any other holds for good."""

    def __init__(self, stored: Stored, oldest_kept: float = 0.0, ends: _Ends | None = None) -> None:
        self.stored = stored
        self._oldest_kept = oldest_kept
        self._names = {scope: set(hashes) for scope, hashes in stored.names.items()}
        self._ends = ends or {}

    @staticmethod
    def load(layout: Layout, *, endless_too: bool = True) -> Tombstones:
        """Return the workspace's tombstones, which also keep out what is older than the `keep_days` in force."""
        stored = read_lasting(kept_path(layout, _FILE), _File, IF_DAMAGED)
        if not endless_too:
            stored.names = {}
        days = days_in_force(layout, load_settings(layout.settings))
        return Tombstones(stored, time.time() - days * DAY if days else 0.0, stored.ends)

    def note(self, selections: Iterable[Selection]) -> None:
        """Remember the selections, without saving them."""
        stored = self.stored
        for selection in selections:
            if isinstance(selection, Before):
                stored.before = max(stored.before, min(selection.time, time.time()))
            elif isinstance(selection, Named):
                self._names.setdefault(selection.scope, set()).add(self._hash(_bytes(selection.name)))
            elif isinstance(selection, Blanker):
                data = _bytes(folded(selection.text))
                if (text := (len(data), sum(data), self._hash(data))) not in stored.texts:
                    stored.texts.append(text)
        stored.names = {scope: sorted(hashes) for scope, hashes in self._names.items()}

    def add(self, selection: Selection, traces: list[Named | float], layout: Layout) -> None:
        """Remember the selection, and save the file. `traces` are those of the events that a name selects now."""
        if isinstance(selection, Named):
            ends, name = self._ends.setdefault(selection.scope, {}), self._hash(_bytes(selection.name))
            times = (each for each in traces if not isinstance(each, Named))
            ends[name] = max(time.time(), ends.get(name, 0.0), *times)
            self.note(each for each in traces if isinstance(each, Named))
        else:
            self.note([selection])
        save_kept(layout, _FILE, {**vars(self.stored), "ends": self._ends})

    def filter(self, event: Event) -> Event | None:
        """Return the event with any forgotten text blanked, or None if the event itself was forgotten."""
        return None if self.covers(event, time.time()) else self.blank(event)

    def covers(self, raw: Mapping[str, Any], mtime: float) -> bool:
        """Tell whether the object was forgotten as a whole, by its time or by a name."""
        if (oldest := max(self.stored.before, self._oldest_kept)) and Before(oldest).selects(raw, mtime):
            return True
        if any(self.has_name(raw, scope) for scope in self._names):
            return True
        ends = (
            hashes.get(self._hash(_bytes(name)), 0.0)
            for scope, hashes in self._ends.items()
            for name in names_of(raw, scope)
        )
        end = max(ends, default=0.0)
        return bool(end) and (believed_time(tidy(raw).get("time"), mtime) or 0) <= end

    def has_name(self, raw: Mapping[str, Any], scope: str) -> bool:
        hashes = self._names.get(scope, ())
        return any(self._hash(_bytes(name)) in hashes for name in names_of(raw, scope))

    def blank(self, event: Event) -> Event | None:
        """Return the event without the forgotten texts, or None if it cannot do without one."""
        for text in set(self.texts_in(event)) if self.stored.texts else ():
            try:
                event = orjson.loads(Blanker(text).blank(orjson.dumps(event, default=str)))
            except (EkglogError, TypeError):
                # A verdict is a word of ekglog's own, so it gives nothing away.
                if not is_bare(event, ("feedback",)):
                    return None
        return event

    def texts_in(self, value: object) -> Iterator[str]:
        """Yield the forgotten texts that stand anywhere in the value, in lower case."""
        data = _bytes(folded("\0".join(strings_in(value))))
        sums = [0, *accumulate(data)]
        for size, total, wanted in self.stored.texts:
            for start in compress(count(), map(total.__eq__, map(sub, sums[size:], sums))):
                if self._hash(found := data[start : start + size]) == wanted:
                    yield found.decode(errors="replace")

    def is_first_text(self, text: str) -> bool:
        return self._hash(_bytes(folded(text))) == self.stored.texts[0][2]

    def _hash(self, data: bytes) -> str:
        return blake2b(data, digest_size=16, key=self.stored.salt.encode()).hexdigest()


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def strings_in(value: object) -> Iterator[str]:
    """Yield every key and value as text, and also what JSON inside a string spells with escapes."""
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from strings_in(item)
        return
    yield (text := str(value))
    if "\\" in text:
        yield re.sub(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+', _unescaped, text)


def _unescaped(escapes: re.Match[str]) -> str:
    try:
        return str(orjson.loads(f'"{escapes[0]}"'))
    except orjson.JSONDecodeError:
        return str(escapes[0])
