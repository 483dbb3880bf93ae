"""Edits the lines of one file of the log, without disturbing its writers.

An edited line keeps its length, so a plain file is overwritten in place: it keeps its inode, mode and owner, and a
writer that holds it open appends as before. Each batch of changes goes to a journal first, which holds only the new
bytes, so that a line which a kill left half changed can be finished.
"""

import gzip
import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import pairwise
from typing import TypedDict
from zlib import crc32

import orjson

from ekglog.core.files import drafted, read_text, replace_file, stamp
from ekglog.core.line_limits import LINE_LIMIT
from ekglog.state.log.parts import Part, list_parts

# It takes a line without its newline, and returns as many bytes. White space stands for what is removed.
Edit = Callable[[bytes], bytes]

_BLOCK = 1 << 20
_OVERLAP = 1 << 18
# A kill can cut a write short only between two pages.
_PAGE = 4096


class _Journal(TypedDict):
    """Holds the changes that are about to be made to one file."""

    # The file's inode, and its size and time of last change before the edit.
    inode: int
    size: int
    mtime_ns: int
    # Each change is an offset, the checksum of the old bytes there, and the new bytes read as Latin-1.
    changes: list[tuple[int, int, str]]


def padding(size: int) -> bytes:
    """Return white space that starts in a random way, since files that start alike are taken for copies."""
    return bytes(b" \t"[byte % 2] for byte in os.urandom(min(size, 32))).ljust(size)


def edited_lines(part: Part, edit: Edit) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each line's offset, its bytes and its edited bytes. A line over the length limit comes in pieces."""
    offset, rest = 0, b""
    with closing(part):
        while block := part.read(offset + len(rest), _BLOCK):
            *lines, rest = (rest + block).split(b"\n")
            for line in lines:
                yield offset, line + b"\n", edit(line) + b"\n"
                offset += len(line) + 1
            if len(rest) > LINE_LIMIT:
                # The end is edited again with what follows it, unless it has been changed already.
                new = edit(rest)
                end = len(rest) - _OVERLAP
                end = max((at + 1 for at in range(end, len(rest)) if new[at] != rest[at]), default=end)
                yield offset, rest[:end], new[:end]
                offset, rest = offset + end, rest[end:]
        if rest:
            yield offset, rest, edit(rest)


def edit_file(part: Part, edit: Edit, journal: str) -> None:
    """Apply `edit` to every line, and keep the time of the file's last change, which dates its undated events."""
    if part.compressed:
        _edit_compressed(part, edit)
        return
    batch = _Journal(inode=part.inode, size=part.size, mtime_ns=part.mtime_ns, changes=[])
    size = 0
    with open(part.path, "r+b", buffering=0) as file:
        for offset, old, new in edited_lines(part, edit):
            if old != new:
                cuts = [0, *range(-offset % _PAGE or _PAGE, len(old), _PAGE), len(old)]
                for start, end in pairwise(cuts):
                    batch["changes"].append((offset + start, crc32(old[start:end]), new[start:end].decode("latin-1")))
                size += len(old)
            if size >= _BLOCK:
                _commit(file.fileno(), batch, journal)
                batch["changes"], size = [], 0
        if size:
            _commit(file.fileno(), batch, journal)


def finish_edit(log: str, journal: str) -> None:
    """Make the changes that a killed edit left in the journal."""
    if text := read_text(journal):
        batch: _Journal = orjson.loads(text)
        for part in list_parts(log):
            if part.inode == batch["inode"] and not part.compressed:
                with open(part.path, "r+b", buffering=0) as file:
                    _apply(file.fileno(), batch)
        os.unlink(journal)


def _commit(fd: int, batch: _Journal, journal: str) -> None:
    replace_file(journal, orjson.dumps(batch), os.fstat(fd).st_mode & 0o666)
    _apply(fd, batch)
    os.unlink(journal)


def _apply(fd: int, batch: _Journal) -> None:
    for offset, checksum, new in batch["changes"]:
        # Other bytes mean that the change has been made, or that the file has been truncated since.
        if crc32(os.pread(fd, len(new), offset)) == checksum:
            os.pwrite(fd, new.encode("latin-1"), offset)
    if os.fstat(fd).st_size == batch["size"]:
        # Only the owner may set the time.
        with suppress(PermissionError):
            os.utime(fd, ns=(batch["mtime_ns"], batch["mtime_ns"]))
        if os.fstat(fd).st_size != batch["size"]:
            os.utime(fd)
    os.fsync(fd)


def _edit_compressed(part: Part, edit: Edit) -> None:
    path, kept = os.path.realpath(part.path), False
    with drafted(path, os.stat(path)) as draft, gzip.GzipFile("", "wb", 6, draft) as packed:
        for _, _, new in edited_lines(part, edit):
            if not new.isspace():
                kept = bool(packed.write(new))
    if not kept and stamp(part.path):
        os.unlink(part.path)
