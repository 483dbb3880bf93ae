"""The files that make up the log's history: the rotated parts, oldest first, and the live log."""

from __future__ import annotations

import os
import re
import zlib

from ekglog.base.files import Stamp, stamp
from ekglog.base.system import read_at

# A `.backup` is where logrotate puts a log that a writer made just before logrotate could.
_SUFFIX = r"(?:\.(\d{1,7})|[-.](\d[\dTZ_.:-]{5,}|\d{10}\.backup))(\.gz)?"
_OPENING = 4096


def rotated_parts(log: str) -> list[str]:
    """Dates run upward and numbers downward. A plain part hides its gzip twin, which may be half written."""
    folder, live = os.path.split(log)
    try:
        names = {name for name in os.listdir(folder) if name.startswith(live) and name != live}
    except (FileNotFoundError, NotADirectoryError):
        return []
    numbered, dated = [], []
    for name in names:
        suffix = re.fullmatch(_SUFFIX, name[len(live) :])
        if suffix and not (suffix[3] and name.removesuffix(".gz") in names):
            if suffix[1]:
                numbered.append((-int(suffix[1]), name))
            else:
                dated.append((date_digits(live, name), name))
    series = [[os.path.join(folder, name) for _, name in sorted(parts)] for parts in (dated, numbered) if parts]
    if len(series) > 1:
        series.sort(key=lambda paths: (stamp(paths[-1]) or (0, 0, 0))[2])
    return [path for paths in series for path in paths]


def date_digits(log: str, part: str) -> str:
    """What dated parts are sorted by, as text. Empty for a numbered part."""
    suffix = re.fullmatch(_SUFFIX, part[len(log) :])
    return re.sub(r"\D", "", suffix[2] or "") if suffix else ""


class Part:
    """One file, opened on first use and held open so that a rename cannot swap it."""

    def __init__(self, path: str, known: Stamp, *, live: bool) -> None:
        self.path = path
        self.name = os.path.basename(path)
        self.stamp = known
        self.inode, self.size, self.mtime_ns = known
        self.live = live
        self.compressed = path.endswith(".gz")
        self.damaged = False
        self._fd: int | None = None
        self._opening: bytes | None = None
        self._inflater = _Inflater(self) if self.compressed else None

    def read(self, offset: int, size: int) -> bytes:
        """Bytes of the content, uncompressed. Fewer than `size` means that it ends there."""
        return self._inflater.read(offset, size) if self._inflater else self.read_raw(offset, size)

    def peek(self, offset: int, size: int) -> bytes:
        """Like `read`, but lets go of a rotated part: there may be more of those than a process can hold open."""
        content = self.read(offset, size)
        if not self.live:
            self.close()
        return content

    @property
    def opening(self) -> bytes:
        if self._opening is None:
            self._opening = self.peek(0, _OPENING)
        return self._opening

    def read_raw(self, offset: int, size: int) -> bytes:
        if self._fd is None:
            try:
                self._fd = os.open(self.path, os.O_RDONLY)
            except FileNotFoundError:
                raise LogMoved from None
            if os.fstat(self._fd).st_ino != self.inode:
                raise LogMoved
        # Stop at the size that was listed: a pass ends, and every byte read is covered by the stamp.
        return read_at(self._fd, offset, max(min(size, self.size - offset), 0))

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
        if self._inflater:
            self._inflater.rewind()


class LogMoved(Exception):
    """The log was rotated or truncated while it was being looked at. Look again."""


class _Inflater:
    """Reads a gzip file at rising offsets, keeping a little behind the last one; tolerates a cut-off stream."""

    def __init__(self, part: Part) -> None:
        self._part = part
        self.rewind()

    def rewind(self) -> None:
        self._stream = zlib.decompressobj(31)
        self._raw_offset = self._start = 0
        self._buffer = b""

    def read(self, offset: int, size: int) -> bytes:
        if offset < self._start:
            self.rewind()
        while self._start + len(self._buffer) < offset + size and (more := self._inflate()):
            passed = min(max(offset - self._start - 4096, 0), len(self._buffer))
            self._buffer = self._buffer[passed:] + more
            self._start += passed
        return self._buffer[offset - self._start : offset - self._start + size]

    def _inflate(self) -> bytes:
        while True:
            raw = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            if not raw:
                raw = self._part.read_raw(self._raw_offset, 1 << 16)
                self._raw_offset += len(raw)
            if self._stream.eof:
                if not raw.strip(b"\0"):
                    return b""
                self._stream = zlib.decompressobj(31)
            try:
                content = self._stream.decompress(raw, 1 << 20)
            except zlib.error:
                content = raw = b""
            if content:
                return content
            if not raw:
                self._part.damaged = not self._stream.eof
                return b""


def list_parts(log: str) -> list[Part]:
    """A file with two names, as the log has in mid-rotation, is listed under the later one."""
    by_inode: dict[int, Part] = {}
    # Newest first, so that a writer's line is never seen without the one that it wrote to the part before.
    for path in (log, *reversed(rotated_parts(log))):
        if known := stamp(path):
            by_inode.setdefault(known[0], Part(path, known, live=path == log))
    return list(reversed(by_inode.values()))
