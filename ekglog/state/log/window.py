"""Reads the end of the live log, for the hook, the classic policy and the snapshot."""

import os
from collections.abc import Iterator
from itertools import islice

import orjson

from ekglog.core.events import CLASSIC_FIELDS
from ekglog.core.json_lines import decode_line
from ekglog.core.line_limits import BULKY, LINE_LIMIT

CLASSIC_WINDOW = 2000
_BLOCK = 1 << 18
_BRACE = ord("{")


def tail_lines(log: str, size: int) -> tuple[int, list[bytes]]:
    """Return the log's size, and its last `size` bytes split at newlines.

    The first line may lack its start, and the last is empty if the log ends in a newline.
    """
    with open(log, "rb") as file:
        log_size = os.fstat(file.fileno()).st_size
        return log_size, os.pread(file.fileno(), size, max(log_size - size, 0)).split(b"\n")


def lines_backwards(path: str) -> Iterator[bytes]:
    """Yield the lines newest first, without those that can hold no object or are over the length limit."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return
    try:
        pieces: list[bytes] = []
        for end in range(os.fstat(fd).st_size, 0, -_BLOCK):
            start = max(end - _BLOCK, 0)
            first, *whole = os.pread(fd, end - start, start).split(b"\n")
            if whole:
                whole[-1] = _joined([*pieces, whole[-1]])
                pieces = []
                yield from [line for line in reversed(whole) if _BRACE in line]
            if len(pieces) * _BLOCK <= LINE_LIMIT + _BLOCK:
                pieces.append(first)
        if _BRACE in (line := _joined(pieces)):
            yield line
    finally:
        os.close(fd)


def _joined(pieces: list[bytes]) -> bytes:
    return b"".join(reversed(pieces)) if sum(map(len, pieces)) <= LINE_LIMIT else b""


def recent_events(log: str) -> list[dict[str, str]]:
    """Return the classic fields, as written, of the last lines that ClawGo's engine accepts, oldest first."""
    events = (event for line in lines_backwards(log) if (event := _as_clawgo_reads(line)) is not None)
    return list(islice(events, CLASSIC_WINDOW))[::-1]


def _as_clawgo_reads(line: bytes) -> dict[str, str] | None:
    """Read a line as Go does: take keys in any case, mend bad text, and refuse a field of the wrong type."""
    try:
        raw = orjson.loads(line) if len(line) <= BULKY else None
    except orjson.JSONDecodeError:
        raw = None
    if raw is None:
        if not line.lstrip().startswith(b"{"):
            return None
        objects, cause = decode_line(line if line.isascii() else line.decode(errors="replace").encode())
        if cause or len(objects) != 1:
            return None
        raw = objects[0]
    if type(raw) is not dict:
        return None
    event = {key.lower(): value for key, value in raw.items() if key.lower() in CLASSIC_FIELDS and value is not None}
    return event if all(type(value) is str for value in event.values()) else None
