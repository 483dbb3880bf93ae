"""Lists and reads the files that make up the log's history: the rotated parts, oldest first, and the live log."""

import os
import re
import time
import zlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from gzip import BadGzipFile, GzipFile
from io import FileIO

from ekglog.core.files import Stamp, stamp

# A `.backup` is where logrotate puts a log that a writer made just before logrotate could.
PART_SUFFIX = r"(?:\.(\d{1,7})|[-.](\d[\dTZ_.:-]{5,}|\d{10}\.backup))(\.gz)?"
_OPENING = 4096
_KEPT_BEHIND = 4096


def rotated_parts(log: str) -> list[str]:
    """Return the parts' paths, oldest first. A plain part hides its gzip twin, which may be half written."""
    folder, live = os.path.split(log)
    try:
        names = {name for name in os.listdir(folder) if name.startswith(live) and name != live}
    except (FileNotFoundError, NotADirectoryError):
        return []
    numbered, dated = [], []
    for name in names:
        suffix = re.fullmatch(PART_SUFFIX, name[len(live) :])
        if suffix and not (suffix[3] and name.removesuffix(".gz") in names):
            if suffix[1]:
                numbered.append((-int(suffix[1]), name))
            else:
                dated.append((date_digits(live, name), name))
    series = [[os.path.join(folder, name) for _, name in sorted(parts)] for parts in (dated, numbered) if parts]
    if len(series) > 1:
        series.sort(key=lambda paths: known.mtime_ns if (known := stamp(paths[-1])) else 0)
    return [path for paths in series for path in paths]


def date_digits(log: str, part: str) -> str:
    """Return the digits that a dated part is sorted by, or "" for a numbered part."""
    suffix = re.fullmatch(PART_SUFFIX, part[len(log) :])
    return re.sub(r"\D", "", suffix[2] or "") if suffix else ""


def next_part(log: str) -> str:
    """Return a free path for a part that sorts after all the other dated ones."""
    return f"{log}-{_next_date(max((date_digits(log, path) for path in rotated_parts(log)), default=''))}"


def _next_date(newest: str) -> str:
    """Return the time now, or whatever sorts just after the newest part's digits if the clock is behind them."""
    moment = datetime.fromtimestamp(time.time(), UTC)
    if f"{moment:%Y%m%d%H%M%S}" <= newest:
        try:
            moment = datetime.strptime(newest.ljust(14, "0")[:14], "%Y%m%d%H%M%S") + timedelta(seconds=1)
        except (ValueError, OverflowError):
            counted = str(int(newest.ljust(20, "0")) + 1)
            return counted if counted > newest else f"{newest}1"
    return f"{moment:%Y%m%dT%H%M%SZ}"


class Part:
    """Reads one file, which is opened on first use and held open so that a rename cannot swap it."""

    def __init__(self, path: str, known: Stamp, *, live: bool) -> None:
        self.path = path
        self.name = os.path.basename(path)
        self.stamp = known
        self.inode, self.size, self.mtime_ns = known
        self.live = live
        self.compressed = path.endswith(".gz")
        self.damaged = False
        self._file: FileIO | None = None
        self._opening: bytes | None = None
        self._gzip: GzipFile | None = None
        # The uncompressed bytes that were read last, and their offset in the content.
        self._held, self._held_at = bytearray(), 0

    def read(self, offset: int, size: int) -> bytes:
        """Return bytes of the content, uncompressed. Fewer than `size` means that it ends there."""
        if self.compressed:
            return self._read_compressed(offset, size)
        # Stop at the size that was listed: a pass ends, and every byte read is covered by the stamp.
        return os.pread(self._opened().fileno(), max(min(size, self.size - offset), 0), offset)

    def peek(self, offset: int, size: int) -> bytes:
        """Read, and then close a rotated part, since there may be more of those than a process can hold open."""
        content = self.read(offset, size)
        if not self.live:
            self.close()
        return content

    @property
    def opening(self) -> bytes:
        if self._opening is None:
            self._opening = self.peek(0, _OPENING)
        return self._opening

    def _opened(self) -> FileIO:
        if self._file is None:
            try:
                self._file = FileIO(self.path)
            except FileNotFoundError:
                raise LogMoved from None
            if os.fstat(self._file.fileno()).st_ino != self.inode:
                raise LogMoved
        return self._file

    def _read_compressed(self, offset: int, size: int) -> bytes:
        """Read on from the last offset where possible, because going back means decompressing from the start."""
        if self._gzip is None or offset < self._held_at:
            self._opened().seek(0)
            self._gzip = GzipFile(fileobj=self._file, mode="rb")
            self._held, self._held_at = bytearray(), 0
        while self._held_at + len(self._held) < offset + size and not self._gzip.closed:
            passed = min(max(offset - self._held_at - _KEPT_BEHIND, 0), len(self._held))
            del self._held[:passed]
            self._held_at += passed
            try:
                # Unlike `read`, this hands over all that comes before a fault.
                more = self._gzip.read1(1 << 20)
            except (EOFError, BadGzipFile, zlib.error):
                more, self.damaged = b"", True
            self._held += more
            if not more:
                self._gzip.close()
        return bytes(self._held[offset - self._held_at : offset - self._held_at + size])

    def sync(self) -> None:
        """Have the system put the file on disk, where it can."""
        if self._file:
            with suppress(OSError):
                os.fsync(self._file)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._gzip, self._held = None, None, bytearray()


class LogMoved(Exception):
    """The log was rotated or truncated while it was being looked at. Look again."""


def list_parts(log: str) -> list[Part]:
    """Return the files, oldest first. One with two names, as in mid-rotation, is listed under the later name."""
    by_inode: dict[int, Part] = {}
    # Newest first, so that a writer's line is never seen without the one that it wrote to the part before.
    for path in (log, *reversed(rotated_parts(log))):
        if known := stamp(path):
            by_inode.setdefault(known.inode, Part(path, known, live=path == log))
    return list(reversed(by_inode.values()))
