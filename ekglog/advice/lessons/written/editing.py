"""Changes entries of the file of written lessons, and leaves every other line as it is."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from ekglog.advice.lessons.written.entries import FILE_NAME, MOST_BYTES, WrittenLesson
from ekglog.advice.lessons.written.loading import checked_status
from ekglog.advice.lessons.written.parsing import Entry, parse_entries
from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text, rewrite, trying_to
from ekglog.core.layout import Layout
from ekglog.core.system import locked_folder
from ekglog.state.log.spare import safeguarding

# Git reports a conflict when two branches add lines at one place, so a new file starts with sixteen places.
_NEW_FILE = """\
# Lessons for the AI agents that work in this repository, which ekglog tells them.
# Commit this file, and edit it as you like: a lesson needs only a [[lesson]] line and a `text`.
# Lessons are filed by id under the dividers below, so that branches which each add one can be merged.

""" + "".join(f"# --- {digit}\n" for digit in "0123456789abcdef")
_DIVIDER = r"# --- ([0-9a-f])\s*"


class LessonsFile:
    """Holds the file's lines while they are changed. It raises at once if they cannot be parsed."""

    def __init__(self, root: str) -> None:
        self.path = os.path.join(root, FILE_NAME)
        text = read_text(self.path) if checked_status(self.path) else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._take(re.sub(r"\r\n?", "\n", text).removesuffix("\n").split("\n") if text.strip() else [])
        self._original = self._lines

    def _take(self, lines: list[str]) -> None:
        self.entries, _ = parse_entries("\n".join(lines))
        self._lines = lines

    def find(self, key: str) -> Entry | None:
        """Return the entry with this id, even if it has a mistake."""
        found = [entry for entry in self.entries if entry.id == key]
        return next((entry for entry in found if entry.lesson), found[0] if found else None)

    def add(self, lesson: WrittenLesson) -> None:
        lines = self._lines or _NEW_FILE.splitlines()
        at = self._place_for(lesson.id, lines)
        before, after = lines[:at], lines[at:]
        spaced = [""] * bool(before and before[-1].strip()) + render(lesson).splitlines()
        try:
            self._take(before + spaced + [""] * bool(after and after[0].strip()) + after)
        except EkglogError:
            raise _by_hand() from None

    def _place_for(self, key: str, lines: list[str]) -> int:
        """Return the number of the line after which an entry belongs: the last entry or divider that sorts before."""
        tables = [(entry.id, _lines_of(entry)) for entry in self.entries]
        inside = {at + 1 for _, table in tables for at in table}
        dividers = [(re.fullmatch(_DIVIDER, line), number) for number, line in enumerate(lines, 1)]
        places = [(found[1], number) for found, number in dividers if found and number not in inside]
        places += [(name, table.stop) for name, table in tables]
        if earlier := [place for place in places if place[0] < key]:
            return max(earlier)[1]
        if not tables:
            return len(lines)
        first = tables[0][1].start
        # The comment above an entry stays with it, unless it opens the file.
        return next((at for at in range(first, 0, -1) if not lines[at - 1].lstrip().startswith("#")), first)

    def change(self, entry: Entry, **fields: object) -> None:
        """Set some of an entry's keys, and delete those that are given as None."""
        table = _lines_of(entry)
        try:
            document = tomlkit.parse("\n".join(self._lines[table.start : table.stop]) + "\n")
        except TOMLKitError:
            raise _by_hand() from None
        values = document["lesson"][0]
        # An id that was made from the text must outlast a change to it.
        for key, value in {"id": entry.id, **fields}.items():
            if value is None:
                values.pop(key, None)
            elif values.get(key) != value:
                values[key] = value
        changed = tomlkit.dumps(document).removesuffix("\n").split("\n")
        self._take(self._lines[: table.start] + changed + self._lines[table.stop :])

    def remove(self, entry: Entry) -> None:
        """Take out an entry with the blank lines that set it off. The comments around it stay."""
        table = _lines_of(entry)
        before, after = self._lines[: table.start], self._lines[table.stop :]
        if before[-1:] == [""] and after[:1] in ([""], []):
            before.pop()
            if before and after[1:] and re.fullmatch(_DIVIDER, before[-1]) and re.fullmatch(_DIVIDER, after[1]):
                after.pop(0)
        self._take(before + after)

    def save(self) -> None:
        if self._lines == self._original:
            return
        content = "".join(line + self._newline for line in self._lines).encode()
        if len(content) > MOST_BYTES:
            raise EkglogError(f"{FILE_NAME} would pass its limit of {MOST_BYTES:,} bytes; remove some lessons first")
        rewrite(self.path, content)


@contextmanager
def changing(root: str) -> Iterator[LessonsFile]:
    """Yield the file, and save it afterwards if it has changed. Other commands wait meanwhile."""
    with trying_to(f"change {FILE_NAME}"), safeguarding(Layout(root)), locked_folder(root):
        yield (file := LessonsFile(root))
        file.save()


def render(lesson: WrittenLesson) -> str:
    """Return an entry's lines. The first and the last are its own, so a merge that keeps both sides is valid."""
    fields = msgspec.to_builtins(lesson)
    fields["text"] = fields.pop("text")
    return f"[[lesson]] # {lesson.id[:4]}\n{tomlkit.dumps(fields)}"


def _lines_of(entry: Entry) -> range:
    if not entry.lines:
        raise _by_hand()
    return entry.lines


def _by_hand() -> EkglogError:
    return EkglogError(f"{FILE_NAME} is left as it is; start each lesson with a [[lesson]] line, or change it by hand")
