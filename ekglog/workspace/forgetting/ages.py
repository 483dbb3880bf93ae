"""Ages undated lines from when they were first seen, and keeps the notes of those times in step with an erasure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count

from ekglog.core.events import tidy
from ekglog.core.files import replace_file
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.times import believed_time
from ekglog.state.log.first_seen import FILE_NAME, FreeNotes, Note, read_notes, spelt, text_key
from ekglog.state.log.history import LogReader
from ekglog.state.log.parts import Part
from ekglog.state.log.patch import Edit
from ekglog.state.log.tail import Chunk


class Ages:
    """Gives each line the time by which it was there: when it was first seen, or else its file's last change."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._path = layout, layout.own(FILE_NAME)
        self._taken: dict[tuple[str, int, str], tuple[Note, float]] = {}
        self._newest: dict[str, float] = {}
        # The key of each edited line's new text, which is empty if it was removed.
        self._edited: dict[Note, str] = {}

    @cached_property
    def _free(self) -> FreeNotes:
        return FreeNotes(self._path)

    def _find(self, file: str, number: int, line: bytes, mtime: float) -> tuple[Note | None, float]:
        if not self._free or (key := text_key(line)) not in self._free:
            return None, mtime
        place = file.removesuffix(".gz"), number, key
        if place not in self._taken and _is_undated(line, mtime) and (note := self._free.take(key, number, mtime)):
            # A new line can take the note of an equal one that has gone, but is no older than the lines before it.
            self._newest[file] = max(note.time, self._newest.get(file, 0))
            self._taken[place] = note, self._newest[file]
        return self._taken.get(place, (None, mtime))

    def lines(self, chunk: Chunk) -> Iterator[tuple[bytes, float]]:
        for number, line in enumerate(chunk.lines or (), chunk.first_line):
            yield line, self._find(chunk.file, number, line, chunk.mtime)[1]

    def editor(self, part: Part, edit: Callable[[bytes, float], bytes]) -> Edit:
        """Return a function for one pass over the file, which gives `edit` each line and its time."""
        numbers = count(1)

        def edit_next(line: bytes) -> bytes:
            note, at = self._find(part.name, next(numbers), line, part.mtime_ns / 1e9)
            if (new := edit(line, at)) != line and note:
                self._edited[note] = "" if new.isspace() else text_key(new)
            return new

        return edit_next

    @contextmanager
    def following_edits(self) -> Iterator[None]:
        """Surround the making of the edits that have been tried. The fold's lock must be held.

        The notes of removed lines go first, so that after a kill no equal line that stays can take their age.
        """
        if not (notes := read_notes(self._path)):
            yield
            return
        changed = [note._replace(text=text) for note, text in self._edited.items() if text]
        self._write([note for note in notes if self._edited.get(note) != ""] + changed)
        yield
        left = Ages(self._layout)
        for chunk in LogReader(self._layout.log).new_chunks():
            list(left.lines(chunk))
        self._write([note._replace(number=number) for (_, number, _), (note, _) in left._taken.items()])

    def _write(self, notes: list[Note]) -> None:
        replace_file(self._path, spelt(notes), self._layout.file_mode())


def _is_undated(line: bytes, mtime: float) -> bool:
    return any(believed_time(tidy(raw).get("time"), mtime) is None for raw in decode_line(line)[0])
