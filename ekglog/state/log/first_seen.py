"""Keeps the time at which each undated line was first seen, since every append moves its file's own time.

A line is known by its number and a short checksum, which tells nothing of its text. Rotation changes neither.
Forgetting can move a line up, or change its text but not its length.
"""

import os
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from zlib import crc32

from ekglog.core.files import file_size, read_text
from ekglog.core.layout import Layout
from ekglog.state.log.tail import Chunk

FILE_NAME = "first-seen.txt"


class FirstSeen:
    """Notes and recalls the times for one build of the store. The fold's lock must be held."""

    def __init__(self, layout: Layout, *, read_only: bool) -> None:
        self._layout, self._path, self._read_only = layout, layout.own(FILE_NAME), read_only
        self._unsaved: list[str] = []
        # The file's size when it was loaded, with what has been saved since.
        self._size: int | None = None
        # The line numbers and negated times, in order, that each key was noted with and no line has taken yet.
        self._free: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self._taken: dict[tuple[str, int, str], float | None] = {}

    def note(self, chunk: Chunk, number: int, task: str) -> None:
        """Note that the line is new, and so as old as its file's last change."""
        self._unsaved.append(" ".join([str(number), repr(chunk.mtime), *_keys(chunk, number, task), ";"]))

    def recall(self, chunk: Chunk, number: int, task: str) -> float | None:
        """Return the time of a line that may have been seen before. If it has not, it is noted."""
        if self._size is None:
            self._load()
        text, shape = _keys(chunk, number, task)
        if (place := (chunk.file, number, text)) not in self._taken:
            self._taken[place] = self._take(text, number, chunk.mtime) or self._take(shape, number, chunk.mtime)
            if self._taken[place] is None:
                self.note(chunk, number, task)
        return self._taken[place]

    def _take(self, key: str, number: int, latest: float) -> float | None:
        """Use up the nearest note at or below the line. Where several files had such a line, the newest that fits."""
        free = self._free.get(key, [])
        for index in range(bisect_left(free, (number, -latest)), len(free)):
            if -free[index][1] <= latest:
                return -free.pop(index)[1]
        return None

    def _load(self) -> None:
        self._size = file_size(self._path)
        for note in read_text(self._path).splitlines():
            # A note that a kill has torn lacks a field.
            with suppress(ValueError):
                number, time, text, shape, _ = note.split()
                entry = int(number), -float(time)
                self._free[text].append(entry)
                self._free[shape].append(entry)
        for free in self._free.values():
            free.sort()

    def refresh(self) -> None:
        """Drop what was loaded if another process has added to the file."""
        if self._size is not None and self._size != file_size(self._path):
            self.unload()

    def unload(self) -> None:
        self._size = None
        self._free.clear()
        self._taken.clear()

    def save(self) -> None:
        notes, self._unsaved = self._unsaved, []
        if notes and not self._read_only:
            with open(
                os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, self._layout.file_mode()), "ab"
            ) as file:
                written = file.write("\n".join(["", *notes]).encode())
            if self._size is not None:
                self._size += written


def _keys(chunk: Chunk, number: int, task: str) -> tuple[str, str]:
    """Return a key for the line's text, and one that outlasts an edit in place."""
    line = (chunk.lines or [])[number - chunk.first_line].strip()
    return f"{len(line)}:{crc32(line) & 0xFFFF:x}", f"{number}={crc32(task.encode()) & 0xFFFF:x}"
