"""The JSON objects of a file, however they are laid out: one a line, pretty-printed, in arrays, or a mix.

One object is held at a time. A line that the log's reader takes gives the same objects here.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from ekglog.clients.readers.extent import ObjectExtent
from ekglog.clients.readers.format import SkippedRecords
from ekglog.clients.readers.records import LONGEST_LINE, TOO_LARGE, as_decoded, open_bytes
from ekglog.clients.readers.values import Record
from ekglog.core.files import Stamp, stamp
from ekglog.core.json_lines import DECODER, PADDING, TOO_DEEP, decode_in_full, too_deep, without_surrogates

_PIECE = 2**16
# Past this many characters, an object is measured before it is parsed.
_LARGE = 2**20
_HEAD_OBJECTS = 50
_HEAD_BYTES = 2**24
# A literal or an escape that the end of the buffer cuts fails this far before that end, at most.
_LONGEST_TOKEN = 12
_BETWEEN = re.compile(rf"[{PADDING},\[\]]*")
_LINE_END = re.compile(r"\n")
_ELEMENT_END = re.compile(r"\n|,(?=[ \t]*\{)")
_OPENING_LINE = re.compile(r"\n(?=[ \t]*\{)")


class FoundObject(NamedTuple):
    record: Record
    line: int
    # Changes whenever an array opens.
    array: int


class _Unreadable(NamedTuple):
    line: int
    cause: str


def read_objects(path: Path, skipped_records: SkippedRecords) -> Iterator[FoundObject]:
    # A head that is one large object would otherwise be held twice.
    _first_items.cache_clear()
    with open_bytes(path) as file:
        for item in _Scanner(as_decoded(file)).items():
            if isinstance(item, FoundObject):
                yield item
            else:
                skipped_records.reject(path, *item)


def head(path: Path) -> Iterator[Record]:
    """Yield the objects near the start, by which a format is known. They must not be changed."""
    return (item.record for item in _first_items(path, stamp(str(path))) if isinstance(item, FoundObject))


def check_not_one_oversized(path: Path) -> None:
    """Raise OSError if all that the file holds is one object past the limit."""
    match _first_items(path, stamp(str(path))):
        case [_Unreadable(line, cause)] if cause == TOO_LARGE:
            raise OSError(f"line {line}: {TOO_LARGE}")


@lru_cache(maxsize=1)
def _first_items(path: Path, _version: Stamp | None) -> list[FoundObject | _Unreadable]:
    """Read the start of a file, which one format after another asks for."""
    items: list[FoundObject | _Unreadable] = []
    try:
        with open_bytes(path) as file:
            for item in islice(_Scanner(as_decoded(file)).items(), _HEAD_OBJECTS):
                items.append(item)
                if isinstance(item, FoundObject) and file.tell() > _HEAD_BYTES:
                    break
    except OSError:
        # What comes before the damage can still be imported.
        if not items:
            raise
    return items


class _Scanner:
    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.text, self.at = "", 0
        self.line, self.array = 1, 0
        self.starts_line = True
        self.after_punctuation = False

    def items(self) -> Iterator[FoundObject | _Unreadable]:
        while self._find_value():
            line = self.line
            records, cause = self._whole_line() or self._object()
            for record in records:
                yield FoundObject(record, line, self.array)
            if cause:
                yield _Unreadable(line, cause)

    def _fill(self) -> bool:
        """Read on, multiplying what is held so that a large object is parsed only a few times."""
        held = len(self.text) - self.at
        more = self.file.readline(_PIECE) if not held else self.file.read(max(3 * held, _PIECE))
        self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def _find_value(self) -> bool:
        while True:
            gap = _BETWEEN.match(self.text, self.at)
            if gap and gap[0]:
                _, newline, last = gap[0].rpartition("\n")
                self.array += "[" in gap[0]
                self.after_punctuation = bool(last.strip(PADDING)) or (self.after_punctuation and not newline)
                self.starts_line = (self.starts_line or bool(newline)) and not self.after_punctuation
                self._move(gap.end())
            if self.at < len(self.text):
                return True
            if not self._fill():
                return False

    def _whole_line(self) -> tuple[list[Record], None] | None:
        """Parse an object that has a line to itself, which is the quick case."""
        if not self.starts_line:
            return None
        self.starts_line = False
        while (end := self.text.find("\n", self.at)) < 0:
            if len(self.text) - self.at > _LARGE:
                return None
            if not self._fill():
                end = len(self.text)
                break
        if not (line := self.text[self.at : end].rstrip()).endswith("}"):
            return None
        records, cause = decode_in_full(line.encode())
        if cause:
            return None
        self.at = end
        return records, None

    def _object(self) -> tuple[list[Record], str | None]:
        measured = False
        while self.text.startswith("{", self.at):
            try:
                record, end = DECODER.raw_decode(self.text, self.at)
            except RecursionError:
                break
            except json.JSONDecodeError as error:
                if error.pos < len(self.text) - _LONGEST_TOKEN and not error.msg.startswith("Unterminated"):
                    break
                if measured:
                    break
                if measured := len(self.text) - self.at > _LARGE:
                    if not self._fill_object():
                        return [], TOO_LARGE
                elif not self._fill():
                    break
            else:
                source = self.text[self.at : end].encode()
                self._move(end)
                if too_deep(source, record):
                    return [], TOO_DEEP
                return [without_surrogates(record) if b"\\ud" in source.lower() else record], None
        return self._salvage()

    def _fill_object(self) -> bool:
        """Read to the end of a large object. If it is past the limit, move beyond it and return False."""
        piece, self.text, self.at = self.text[self.at :], "", 0
        extent = ObjectExtent(one_line="\n" not in piece)
        # Held as UTF-8, since one wide character would make a string four times as large.
        held, size, lines = [], 0, 0
        while piece:
            end = extent.end_in(piece)
            held.append(piece[:end].encode())
            size, lines = size + len(held[-1]), lines + held[-1].count(b"\n")
            if size > LONGEST_LINE:
                held.clear()
            if end is not None:
                self.text = piece[end:]
                break
            piece = self.file.read(_PIECE)
        if size > LONGEST_LINE:
            self.line += lines
            return False
        held.append(self.text.encode())
        self.text = b"".join(held).decode()
        return True

    def _salvage(self) -> tuple[list[Record], str | None]:
        if self.after_punctuation:
            self._pass(_ELEMENT_END)
            return [], "an element of the array is not a valid JSON object"
        line = self._pass(_LINE_END)
        if line.strip() == "{":
            self._pass(_OPENING_LINE)
            return [], "the object that begins here is torn or invalid JSON"
        records, cause = decode_in_full(line.encode())
        # The log's advice to import the file is of no use here.
        return records, cause and ("not a JSON object" if "ekglog import" in cause else cause)

    def _pass(self, boundary: re.Pattern[str]) -> str:
        """Move to the next boundary, and return the text on the way, or the end of it if there is too much."""
        while not (found := boundary.search(self.text, self.at)):
            if len(self.text) - self.at > 4 * _LARGE:
                self._move(len(self.text) - _PIECE)
            if not self._fill():
                break
        end = found.start() if found else len(self.text)
        passed = self.text[self.at : end]
        self._move(end)
        return passed
