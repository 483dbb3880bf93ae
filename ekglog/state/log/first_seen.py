"""Keeps the time at which each undated line was first seen, since every append moves its file's own time.

A line is known by its number and a short checksum, which tells nothing of its text. Rotation changes neither.
An edit can move a line up, or else change its text but not its task.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from ekglog.core.files import Stamp, append_lines, read_text, stamp
from ekglog.core.layout import Layout
from ekglog.state.log.tail import Chunk

FILE_NAME = "first-seen.txt"


class Note(NamedTuple):
    """Holds a line's number, the time at which it was first seen, and the keys of its text and its task."""

    number: int
    time: float
    text: str
    task: str


def text_key(line: bytes) -> str:
    return f"{len(line := line.strip())}:{crc32(line) & 0xFFFF:x}"


def read_notes(path: str) -> list[Note]:
    notes = []
    for line in read_text(path).splitlines():
        # A note that a kill has torn lacks a field.
        with suppress(ValueError):
            number, time, text, task, _ = line.split()
            notes.append(Note(int(number), float(time), text, task))
    return notes


def spelt(notes: Iterable[Note]) -> bytes:
    return "".join(f"{number} {time!r} {text} {task} ;\n" for number, time, text, task in notes).encode()


class FreeNotes(defaultdict[str, list[Note]]):
    """Holds the notes that no line has taken yet, under their text and under their number and task."""

    def __init__(self, path: str) -> None:
        super().__init__(list)
        for note in sorted(read_notes(path), key=_order):
            for notes in self._holding(note):
                notes.append(note)

    def _holding(self, note: Note) -> tuple[list[Note], list[Note]]:
        return self[note.text], self[f"{note.number}={note.task}"]

    def take(self, key: str, number: int, latest: float) -> Note | None:
        """Use up the nearest note at or below the line. Where several files had such a line, the newest that fits."""
        free = self.get(key, [])
        for index in range(bisect_left(free, (number, -latest), key=_order), len(free)):
            if (note := free[index]).time <= latest:
                for notes in self._holding(note):
                    del notes[notes.index(note, bisect_left(notes, _order(note), key=_order))]
                return note
        return None


def _order(note: Note) -> tuple[int, float]:
    return note.number, -note.time


class FirstSeen:
    """Notes and recalls the times for one build of the store. The fold's lock must be held."""

    def __init__(self, layout: Layout, *, read_only: bool) -> None:
        self._layout, self._path, self._read_only = layout, layout.own(FILE_NAME), read_only
        self._unsaved: list[Note] = []
        self._free: FreeNotes | None = None
        self._taken: dict[tuple[str, int, str], float | None] = {}
        # The file's stamp when this process last read or wrote it.
        self._stamp: Stamp | None = None

    def note(self, chunk: Chunk, number: int, task: str) -> None:
        """Note that the line is new, and so as old as its file's last change."""
        self._unsaved.append(_new_note(chunk, number, task))

    def recall(self, chunk: Chunk, number: int, task: str) -> float | None:
        """Return the time of a line that may have been seen before. If it has not, it is noted."""
        if self._free is None:
            self._stamp, self._free = stamp(self._path), FreeNotes(self._path)
        new, take = _new_note(chunk, number, task), self._free.take
        if (place := (chunk.file, number, new.text)) not in self._taken:
            old = take(new.text, number, chunk.mtime) or take(f"{number}={new.task}", number, chunk.mtime)
            self._taken[place] = old.time if old else None
            self._unsaved += [] if old else [new]
        return self._taken[place]

    def refresh(self) -> None:
        """Drop what was loaded if another process has changed the file."""
        if self._free is not None and self._stamp != stamp(self._path):
            self.unload()

    def unload(self) -> None:
        self._free, self._taken = None, {}

    def save(self) -> None:
        notes, self._unsaved = self._unsaved, []
        if notes and not self._read_only:
            append_lines(self._path, spelt(notes), self._layout.file_mode())
            self._stamp = stamp(self._path)


def _new_note(chunk: Chunk, number: int, task: str) -> Note:
    line = (chunk.lines or [])[number - chunk.first_line]
    return Note(number, chunk.mtime, text_key(line), f"{crc32(task.encode()) & 0xFFFF:x}")
