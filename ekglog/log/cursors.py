"""How far each file of the log has been read, and which file is which after rotation.

Names change and inodes are reused, so a file is known by its first bytes and by the bytes before the position.
Cursors hold checksums of these, never the bytes, which may be secret.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from zlib import crc32

from ekglog.log.parts import Part

EDGE = 256
# Two files that agree on this many different lines do not agree by chance.
_TELLING_LINES = 3
_RECENT_LINES = 4


@dataclass
class Cursor:
    offset: int = 0
    newlines: int = 0
    mid_line: bool = False
    in_oversize_line: bool = False
    head_size: int = 0
    head: int = 0
    tail: int = 0
    earliest: list[int] = field(default_factory=list)
    recent: list[int] = field(default_factory=list)
    live: bool = False
    inode: int = 0
    # The file's stamp when it was last read to its end.
    finished: list[int] | None = None

    def advance(self, end: int, last_bytes: bytes, lines: list[bytes]) -> None:
        self.offset = end
        self.tail = crc32(last_bytes[-EDGE:])
        self.mid_line = not last_bytes.endswith(b"\n")
        self.earliest += (crc32(line) for line in lines[: _RECENT_LINES - len(self.earliest)] if line)
        self.recent = [*self.recent, *(crc32(line) for line in lines[-_RECENT_LINES:] if line)][-_RECENT_LINES:]

    def note_head(self, first_bytes: bytes) -> None:
        head = first_bytes[:EDGE].partition(b"\n")[0]
        self.head_size, self.head = len(head), crc32(head)

    @property
    def is_telling(self) -> bool:
        return len(set(self.recent)) >= _TELLING_LINES

    def starts(self, part: Part) -> bool:
        head = part.read(0, self.head_size) if part.live else part.opening[: self.head_size]
        return crc32(head) == self.head

    def fits(self, part: Part) -> bool:
        edge = min(self.offset, EDGE)
        return self.starts(part) and crc32(part.peek(self.offset - edge, edge)) == self.tail


class Pairing:
    """Gives each part its cursor. The steps run from the surest evidence to the weakest."""

    def __init__(self, parts: list[Part], cursors: list[Cursor], lost: list[Cursor]) -> None:
        self.parts = [part for part in parts if part.size]
        self.paired: dict[Part, Cursor] = {}
        self.left = list(cursors)
        self.lost = list(lost)
        self.copied_and_truncated = False
        self._live = next((part for part in parts if part.live), None)
        self._pair_unchanged_and_renamed()
        self._drop_copies_of_live()
        self._pair_by_content()
        self._drop_copies_of_parts()
        self.live_was_edited = self._holds_lines_read_before()
        self._pair_short_copy()
        self._pair_returned()

    def _free(self) -> list[Part]:
        return [part for part in self.parts if part not in self.paired]

    def _pair(self, part: Part, cursor: Cursor, among: list[Cursor]) -> None:
        if cursor.live and not part.live and self._live and self._live.inode == cursor.inode != part.inode:
            # Compressing frees the inode, which the log may get back at the next rotation but not at the same one.
            rotated = [other for other in self.parts if not other.live]
            self.copied_and_truncated |= not part.compressed or part is rotated[-1]
        self.paired[part] = cursor
        among.remove(cursor)

    def _pair_unchanged_and_renamed(self) -> None:
        for part in self._free():
            for cursor in self.left:
                same_file = not part.live and cursor.inode == part.inode
                if same_file and (cursor.finished == list(part.stamp) or cursor.fits(part)):
                    self._pair(part, cursor, self.left)
                    break

    def _drop_copies_of_live(self) -> None:
        """Between the copy and the truncation, the same lines are in two files."""
        if live := self._live:
            untouched = any(cursor.live and cursor.finished == list(live.stamp) for cursor in self.left)
            for part in self._free():
                if not part.live and _is_copy(part, live, untouched=untouched):
                    self.parts.remove(part)

    def _pair_by_content(self) -> None:
        for part in self._free():
            for cursor in self.left:
                if (cursor.live or not part.live) and cursor.fits(part):
                    self._pair(part, cursor, self.left)
                    break

    def _drop_copies_of_parts(self) -> None:
        """A part that is being compressed or copied under another name is there twice for a while."""
        free = [part for part in self._free() if not part.live]
        openings = {part.opening for part in self.paired if not part.live} if free else set()
        for part in free:
            if _is_telling(part.opening) and any(known.startswith(part.opening) for known in openings):
                self.parts.remove(part)

    def _pair_short_copy(self) -> None:
        """Lines that came after a file was copied or compressed may have been read, and are in no file any more."""
        for among in (self.left, self.lost):
            for cursor in [cursor for cursor in among if cursor.is_telling or (cursor.live and among is self.left)]:
                for part in self._free():
                    may_be_copy = not part.live and (cursor.live or (part.compressed and among is self.left))
                    if may_be_copy and cursor.starts(part) and not part.peek(cursor.offset - 1, 1):
                        self._pair(part, cursor, among)
                        _move_to_end(cursor, part)
                        break

    def _pair_returned(self) -> None:
        """A file that was out of sight for a while, such as one moved away and back."""
        for part in self._free():
            for cursor in self.lost:
                if (cursor.is_telling or cursor.finished == list(part.stamp)) and cursor.fits(part):
                    self._pair(part, cursor, self.lost)
                    break

    def _holds_lines_read_before(self) -> bool:
        """Whether an unknown live log holds lines that were read already, as after an edit or a trim."""
        live = self._live
        cursor = next((cursor for cursor in self.left if cursor.live and cursor.is_telling), None)
        if not live or live in self.paired or not cursor:
            return False
        found: set[int] = set()
        for offset in range(0, live.size, 1 << 20):
            found |= {*cursor.earliest, *cursor.recent}.intersection(
                map(crc32, live.read(offset, (1 << 20) + 65536).split(b"\n"))
            )
        return len(found) >= _TELLING_LINES - 1


def _is_copy(part: Part, live: Part, *, untouched: bool) -> bool:
    if not live.opening.startswith(part.opening):
        return False
    edge = max(part.size - EDGE, 0)
    if not part.compressed and part.peek(edge, EDGE) != live.read(edge, part.size - edge):
        return False
    return _is_telling(part.opening) or untouched or live.mtime_ns < part.mtime_ns


def _is_telling(opening: bytes) -> bool:
    return len(set(opening.splitlines())) >= _TELLING_LINES or len(opening.partition(b"\n")[0]) > 1024


def _move_to_end(cursor: Cursor, part: Part) -> None:
    end, last_bytes = 0, b""
    while block := part.read(end, 1 << 20):
        end, last_bytes = end + len(block), last_bytes[-EDGE:] + block
    cursor.advance(end, last_bytes, [])
