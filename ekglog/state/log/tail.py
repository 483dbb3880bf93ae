"""Makes one pass over the bytes of the log that have not been read yet.

A position is plain JSON. It moves only past what has been handed out, so storing it with the state that those
lines produced counts each line exactly once. A half-written last line is left for a later pass.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict
from zlib import crc32

from ekglog.core.json_lines import is_whole
from ekglog.core.line_limits import LINE_LIMIT
from ekglog.state.log.cursors import EDGE, UNSYNCED, Cursor, Pairing, advance, new_cursor, note_head, unsynced_checksum
from ekglog.state.log.parts import LogMoved, Part, list_parts

CHUNK_BYTES = 1 << 18
_LOST_CURSORS = 8


class Position(TypedDict, total=False):
    """Says how far the whole log has been read. An empty dict is the start."""

    # There is one cursor for each file that has been read from, oldest first.
    cursors: list[Cursor]
    # These cursors' files are out of sight, but may come back.
    lost: list[Cursor]
    # Whether the last rotation copied the log and truncated it, which can lose lines.
    copytruncate: bool
    # Whether the live log was emptied since the last rotation, with no copy of its lines in sight.
    emptied: bool
    # The names of the compressed parts that are cut off or corrupt.
    damaged: list[str]


class Chunk(NamedTuple):
    """Holds lines of one file. None in place of them stands for one line that was too long."""

    lines: list[bytes] | None
    first_line: int
    file: str
    mtime: float


class Tail:
    """Reads on from a position. It raises `LogMoved`, here or from `chunks`, if the files change places meanwhile."""

    def __init__(self, log: str, position: Position, *, durable: bool = False) -> None:
        """A `durable` pass is for a position that may outlive a power cut, and notices the lines that one takes."""
        self._durable = durable
        self._parts = list_parts(log)
        try:
            cursors = [cursor.copy() for cursor in position.get("cursors", ())]
            lost = [cursor.copy() for cursor in position.get("lost", ())]
            pairing = Pairing(self._parts, cursors, lost)
            self.edited = pairing.live_was_edited
            self._check_unmoved(log)
        except BaseException:
            self.close()
            raise
        self._lost = [*pairing.lost, *pairing.left][-_LOST_CURSORS:]
        self._reading = [(part, pairing.paired.get(part) or new_cursor()) for part in pairing.parts]
        rotated = any(cursor["live"] and not part.live for part, cursor in self._reading)
        self._copytruncate = pairing.copied_and_truncated if rotated else position.get("copytruncate", False)
        self._emptied = pairing.live_was_emptied or (not rotated and position.get("emptied", False))
        self._damaged = {name for name in position.get("damaged", ()) if any(p.name == name for p in self._parts)}
        for part, cursor in self._reading:
            cursor["live"], cursor["inode"] = part.live, part.inode

    def _check_unmoved(self, log: str) -> None:
        again = list_parts(log)
        if [(part.name, part.inode) for part in again] != [(part.name, part.inode) for part in self._parts]:
            raise LogMoved
        for then, now in zip(self._parts, again, strict=True):
            # Only the live log may grow meanwhile; a part that does may be a copy that was cut short.
            if now.size < then.size or (now.size > then.size and not now.live and then.size == 0):
                raise LogMoved

    def position(self) -> Position:
        return {
            "cursors": [cursor.copy() for _, cursor in self._reading if cursor["offset"]],
            "lost": [cursor.copy() for cursor in self._lost],
            "copytruncate": self._copytruncate,
            "emptied": self._emptied,
            "damaged": sorted(self._damaged),
        }

    def unread_bytes(self) -> int:
        """Return how much is left to read, which is exact for plain files and a guess for compressed ones."""
        return sum(max(part.size * (10 if part.compressed else 1) - c["offset"], 1) for part, c in self._unfinished())

    def _unfinished(self) -> list[tuple[Part, Cursor]]:
        return [(part, cursor) for part, cursor in self._reading if cursor["finished"] != list(part.stamp)]

    def chunks(self) -> Iterator[Chunk]:
        for part, cursor in self._unfinished():
            while chunk := _next_chunk(part, cursor):
                if self._durable and not part.compressed:
                    _secure(part, cursor)
                yield chunk
            cursor["finished"] = list(part.stamp)
            (self._damaged.add if part.damaged else self._damaged.discard)(part.name)
            part.close()

    def close(self) -> None:
        for part in self._parts:
            part.close()


def live_line_count(position: Position) -> int:
    return sum(cursor["newlines"] + cursor["mid_line"] for cursor in position.get("cursors", ()) if cursor["live"])


def _secure(part: Part, cursor: Cursor) -> None:
    """See to it that each byte read is either on disk or under the cursor's checksum."""
    before, end = cursor.get("unsynced", [0])[0], cursor["offset"]
    if not part.live or before // UNSYNCED != end // UNSYNCED:
        part.sync()
    if part.live:
        cursor["unsynced"] = [end, unsynced_checksum(part, end)]


def _next_chunk(part: Part, cursor: Cursor) -> Chunk | None:
    # The bytes before the position come in the same read, so a truncation cannot slip in between.
    edge = min(cursor["offset"], EDGE)
    block = part.read(cursor["offset"] - edge, edge + CHUNK_BYTES)
    if crc32(block[:edge]) != cursor["tail"]:
        raise LogMoved
    if len(block) == edge:
        return None
    if not cursor["offset"]:
        note_head(cursor, block)
    first_line = cursor["newlines"] + 1
    end = block.rfind(b"\n", edge) + 1
    lines: list[bytes] | None
    if end:
        lines = block[edge : end - 1].split(b"\n")
        cursor["newlines"] += len(lines)
        if cursor["in_oversize_line"]:
            lines[0], cursor["in_oversize_line"] = b"", False
        advance(cursor, cursor["offset"] - edge + end, block[max(end - EDGE, 0) : end], lines)
    elif (lines := _long_or_last_line(part, cursor, block, edge)) == []:
        return None
    return Chunk(lines, first_line, part.name, part.mtime_ns / 1e9)


def _long_or_last_line(part: Part, cursor: Cursor, block: bytes, edge: int) -> list[bytes] | None:
    """Return the line that starts in `block` and ends later, [] to wait for its end, or None if it is too long."""
    line = bytearray()
    end, last_bytes, piece = cursor["offset"], block[:edge], block[edge:]
    while piece:
        content, newline, _ = piece.partition(b"\n")
        end += len(content) + len(newline)
        last_bytes = (last_bytes + content[-EDGE:] + newline)[-EDGE:]
        if len(line) <= LINE_LIMIT:
            # A writer that does not append leaves a hole of NULs, of any size, after a truncation.
            line += content if line else content.lstrip(b"\0")
        piece = b"" if newline else part.read(end, CHUNK_BYTES)
    ended = last_bytes.endswith(b"\n")
    rejected_before = cursor["in_oversize_line"]
    oversize = rejected_before or len(line) > LINE_LIMIT
    whole = b"" if oversize else bytes(line)
    if not (ended or oversize or (part.compressed and not part.damaged) or is_whole(whole)):
        return []
    cursor["newlines"] += ended
    cursor["in_oversize_line"] = oversize and not ended
    advance(cursor, end, last_bytes, [whole])
    return None if oversize and not rejected_before else [whole]
