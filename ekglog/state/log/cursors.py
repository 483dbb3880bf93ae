"""Tracks how far each file of the log has been read, and which file is which after rotation.

Names change and inodes are reused, so a file is known by its first bytes and by the bytes before the position.
Cursors hold checksums of these, never the bytes, which may be secret.
"""

from collections.abc import Callable
from typing import NotRequired, TypedDict
from zlib import crc32

from ekglog.state.log.parts import Part

EDGE = 256
# A power cut can take only this much of what has been read, since all before it is put on disk.
UNSYNCED = 1 << 16
# Two files that agree on this many different lines do not agree by chance.
_DISTINCTIVE_LINES = 3
_RECENT_LINES = 4


class Cursor(TypedDict):
    """Says how far one file has been read, and holds what the file is recognised by. It is stored as JSON."""

    # How many bytes of the content have been read, and how many newlines were among them.
    offset: int
    newlines: int
    # Whether the last byte read was no newline, and whether that line has been rejected as too long.
    mid_line: bool
    in_oversize_line: bool
    # The length and the checksum of the start of the first line.
    head_size: int
    head: int
    # The checksum of the `EDGE` bytes before the offset.
    tail: int
    # The checksums of the first few lines, and of the last few that were read.
    earliest: list[int]
    recent: list[int]
    # Whether the file was the live log when it was last seen, and its inode then.
    live: bool
    inode: int
    # The file's stamp when it was last read to its end.
    finished: list[int] | None
    # The offset at which the last `UNSYNCED` bytes of the live log were summed, and their checksum.
    unsynced: NotRequired[list[int]]


def new_cursor() -> Cursor:
    return Cursor(
        offset=0,
        newlines=0,
        mid_line=False,
        in_oversize_line=False,
        head_size=0,
        head=0,
        tail=0,
        earliest=[],
        recent=[],
        live=False,
        inode=0,
        finished=None,
    )


def advance(cursor: Cursor, end: int, last_bytes: bytes, lines: list[bytes]) -> None:
    """Move the cursor past `lines` to `end`. Its lists are replaced, since copies of the cursor share them."""
    earliest, recent = cursor["earliest"], cursor["recent"]
    cursor["offset"] = end
    cursor["tail"] = crc32(last_bytes[-EDGE:])
    cursor["mid_line"] = not last_bytes.endswith(b"\n")
    cursor["earliest"] = [*earliest, *(crc32(line) for line in lines[: _RECENT_LINES - len(earliest)] if line)]
    cursor["recent"] = [*recent, *(crc32(line) for line in lines[-_RECENT_LINES:] if line)][-_RECENT_LINES:]


def note_head(cursor: Cursor, first_bytes: bytes) -> None:
    head = first_bytes[:EDGE].partition(b"\n")[0]
    cursor["head_size"], cursor["head"] = len(head), crc32(head)


def unsynced_checksum(part: Part, end: int) -> int:
    size = min(end, UNSYNCED)
    return crc32(part.read(end - size, size))


def _is_distinctive(cursor: Cursor) -> bool:
    return len(set(cursor["recent"])) >= _DISTINCTIVE_LINES


def _head_matches(cursor: Cursor, part: Part) -> bool:
    head = part.read(0, cursor["head_size"]) if part.live else part.opening[: cursor["head_size"]]
    return crc32(head) == cursor["head"]


def _fits(cursor: Cursor, part: Part) -> bool:
    edge = min(cursor["offset"], EDGE)
    return _head_matches(cursor, part) and crc32(part.peek(cursor["offset"] - edge, edge)) == cursor["tail"]


def _is_unchanged_or_renamed(cursor: Cursor, part: Part) -> bool:
    same_file = not part.live and cursor["inode"] == part.inode
    return same_file and (cursor["finished"] == list(part.stamp) or _fits(cursor, part))


def _has_same_content(cursor: Cursor, part: Part) -> bool:
    return (cursor["live"] or not part.live) and _fits(cursor, part)


def _has_returned(cursor: Cursor, part: Part) -> bool:
    """Recognise a file that was out of sight for a while, such as one moved away and back."""
    return (_is_distinctive(cursor) or cursor["finished"] == list(part.stamp)) and _fits(cursor, part)


class Pairing:
    """Gives each part its cursor. The steps run from the surest evidence to the weakest."""

    def __init__(self, parts: list[Part], cursors: list[Cursor], lost: list[Cursor]) -> None:
        self.parts = [part for part in parts if part.size]
        self.paired: dict[Part, Cursor] = {}
        self.left = list(cursors)
        self.lost = list(lost)
        self.copied_and_truncated = False
        self._live = next((part for part in parts if part.live), None)
        self._pair_free(self.left, _is_unchanged_or_renamed)
        self._drop_copies_of_live()
        self._pair_free(self.left, _has_same_content)
        self._drop_copies_of_parts()
        self.live_was_edited = self._holds_lines_read_before()
        self._pair_short_copy()
        self._pair_free(self.lost, _has_returned)
        self.live_was_emptied = False
        self.live_was_edited |= self._has_lost_lines()

    def _free(self) -> list[Part]:
        return [part for part in self.parts if part not in self.paired]

    def _pair(self, part: Part, cursor: Cursor, among: list[Cursor]) -> None:
        if cursor["live"] and not part.live and self._live and self._live.inode == cursor["inode"] != part.inode:
            # Compressing frees the inode, which the log may get back at the next rotation but not at the same one.
            rotated = [other for other in self.parts if not other.live]
            self.copied_and_truncated |= not part.compressed or part is rotated[-1]
        self.paired[part] = cursor
        among.remove(cursor)

    def _pair_free(self, among: list[Cursor], is_match: Callable[[Cursor, Part], bool]) -> None:
        for part in self._free():
            if cursor := next((cursor for cursor in among if is_match(cursor, part)), None):
                self._pair(part, cursor, among)

    def _drop_copies_of_live(self) -> None:
        """Ignore a copy of the live log, since both hold the same lines until the log is truncated."""
        if live := self._live:
            untouched = any(cursor["live"] and cursor["finished"] == list(live.stamp) for cursor in self.left)
            for part in self._free():
                if not part.live and _is_copy(part, live, untouched=untouched):
                    self.parts.remove(part)

    def _drop_copies_of_parts(self) -> None:
        """Ignore the twin of a part that is being compressed or copied under another name."""
        free = [part for part in self._free() if not part.live]
        openings = {part.opening for part in self.paired if not part.live} if free else set()
        for part in free:
            if _is_distinctive_opening(part.opening) and any(known.startswith(part.opening) for known in openings):
                self.parts.remove(part)

    def _pair_short_copy(self) -> None:
        """Pair a cursor with a copy of its file that was made before the last lines were written and read."""
        for among in (self.left, self.lost):
            for cursor in [
                cursor for cursor in among if _is_distinctive(cursor) or (cursor["live"] and among is self.left)
            ]:
                for part in self._free():
                    may_be_copy = not part.live and (cursor["live"] or (part.compressed and among is self.left))
                    if may_be_copy and _head_matches(cursor, part) and not part.peek(cursor["offset"] - 1, 1):
                        self._pair(part, cursor, among)
                        _move_to_end(cursor, part)
                        break

    def _has_lost_lines(self) -> bool:
        """Tell whether lines that were read from the live log are cut off or zeroed, as after a power cut.

        A log that has lost even its first line may have been emptied on purpose, so that is only noted.
        """
        if not (live := self._live):
            return False
        if cursor := self.paired.get(live):
            if "unsynced" not in cursor or cursor["finished"] == list(live.stamp):
                return False
            end, checksum = cursor["unsynced"]
            return unsynced_checksum(live, end) != checksum
        for cursor in self.left:
            if cursor["live"] and cursor["inode"] == live.inode:
                if live.read(0, 1) == b"\0" or (len(set(cursor["recent"])) > 1 and _head_matches(cursor, live)):
                    return True
                self.live_was_emptied = True
        return False

    def _holds_lines_read_before(self) -> bool:
        """Tell whether an unknown live log holds lines that were read already, as after an edit or a trim."""
        live = self._live
        cursor = next((cursor for cursor in self.left if cursor["live"] and _is_distinctive(cursor)), None)
        if not live or live in self.paired or not cursor:
            return False
        found: set[int] = set()
        for offset in range(0, live.size, 1 << 20):
            found |= {*cursor["earliest"], *cursor["recent"]}.intersection(
                map(crc32, live.read(offset, (1 << 20) + 65536).split(b"\n"))
            )
        return len(found) >= _DISTINCTIVE_LINES - 1


def _is_copy(part: Part, live: Part, *, untouched: bool) -> bool:
    if not live.opening.startswith(part.opening):
        return False
    edge = max(part.size - EDGE, 0)
    if not part.compressed and part.peek(edge, EDGE) != live.read(edge, part.size - edge):
        return False
    return _is_distinctive_opening(part.opening) or untouched or live.mtime_ns < part.mtime_ns


def _is_distinctive_opening(opening: bytes) -> bool:
    return len(set(opening.splitlines())) >= _DISTINCTIVE_LINES or len(opening.partition(b"\n")[0]) > 1024


def _move_to_end(cursor: Cursor, part: Part) -> None:
    end, last_bytes = 0, b""
    while block := part.read(end, 1 << 20):
        end, last_bytes = end + len(block), last_bytes[-EDGE:] + block
    advance(cursor, end, last_bytes, [])
