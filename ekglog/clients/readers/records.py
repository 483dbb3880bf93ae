"""Reads other programs' JSON lines, in any encoding, where any line may be damaged."""

import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedReader, TextIOWrapper
from itertools import islice
from json import detect_encoding
from lzma import LZMAError
from pathlib import Path
from typing import NamedTuple, TextIO, cast

from ekglog.clients.readers.format import SkippedRecords
from ekglog.clients.readers.values import Record, parse_object
from ekglog.core.decoding import AS_WINDOWS_1252
from ekglog.core.json_lines import PADDING

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

# Transcripts hold whole images and documents, so their lines run longer than the log's.
LONGEST_LINE = 64 * 2**20
TOO_LARGE = f"an object is larger than {LONGEST_LINE >> 20} MiB; write one a line, in smaller parts"
_PIECE = 2**16
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def as_decoded(file: BufferedReader) -> TextIO:
    """Return the file as text, be it in UTF-8, UTF-16 or Windows-1252."""
    # A log that was truncated under its writer opens with NULs, which are no part of its text.
    start = re.sub(rb"^\0{2,}", b"", file.peek(4))
    return TextIOWrapper(file, detect_encoding(start), AS_WINDOWS_1252, newline="\n")


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedReader]:
    """Open the file's content, be it plain or compressed with gzip, Zstandard, xz or bzip2."""
    # Hooks and queries import this module, and most never open a transcript.
    from xopen import xopen

    # Given no name, xopen goes by the content. A download that was unpacked on the way is still named `.gz`.
    with open(os.open(path, os.O_RDONLY), "rb", _PIECE) as raw, xopen(raw, "rb", threads=0) as file:
        try:
            yield cast(BufferedReader, file)
        except _damage_errors() as error:
            raise OSError(f"damaged compressed data ({error})") from error


def _damage_errors() -> tuple[type[Exception], ...]:
    """Return the decompressors' errors. Which stand-ins for zlib xopen has loaded varies with the platform."""
    stand_ins = (sys.modules[name].error for name in ("isal.isal_zlib", "zlib_ng.zlib_ng") if name in sys.modules)
    return EOFError, zlib.error, zstd.ZstdError, LZMAError, *stand_ins


def read_records(
    path: Path,
    skipped_records: SkippedRecords | None = None,
    *,
    first: int | None = None,
    holding: Sequence[bytes] = (),
) -> Iterator[Record | None]:
    """Yield each line's object, or None for a line that is not one. `first` limits how many lines are read.

    The lines that give None are counted in `skipped_records`. Those with no word of `holding` are passed over.
    """
    skipped_records = skipped_records or SkippedRecords()
    with open_bytes(path) as file:
        for number, line in enumerate(islice(_lines(file), first), 1):
            if line is None:
                skipped_records.reject(path, number, TOO_LARGE)
                yield None
            elif not holding or any(word in line for word in holding):
                record = parse_object(line)
                if record is not None or line.decode(errors=AS_WINDOWS_1252).strip(PADDING):
                    skipped_records.skipped += record is None
                    yield record


def _lines(file: BufferedReader) -> Iterator[bytes | None]:
    """Yield the lines, and None for one that is too long. One that cannot be an object is cut short."""
    text = as_decoded(file)

    def read_line(limit: int) -> bytes:
        # UTF-8 is left as bytes, which orjson reads faster.
        return file.readline(limit) if text.encoding == "utf-8" else text.readline(limit).encode()

    while line := read_line(min(_PIECE, LONGEST_LINE)):
        if line.endswith(b"\n"):
            yield line
            continue
        wanted = line.decode(errors="ignore").lstrip(PADDING)[:1] in ("{", "")
        piece, held, size = line, [line], len(line)
        while piece and not piece.endswith(b"\n"):
            piece = read_line(_PIECE)
            if wanted and size <= LONGEST_LINE:
                held.append(piece)
                size += len(piece)
        whole = b"".join(held) if size <= LONGEST_LINE else None
        held.clear()
        yield whole


class Edge(NamedTuple):
    """One end of a file, whether that is all of it, and when the file was last written."""

    data: bytes = b""
    is_whole: bool = True
    mtime: float = 0.0


def read_edge(path: str, size: int = 32_000, *, head: bool = False) -> Edge:
    """Read the whole lines in a file's last `size` bytes, or its first bytes. All but a readable file is empty."""
    # A pipe that has no writer would block the opening.
    with suppress(OSError, ValueError), open(path, "rb", 0, opener=lambda at, _: os.open(at, os.O_NONBLOCK)) as file:
        if stat.S_ISREG((found := os.fstat(file.fileno())).st_mode):
            start = 0 if head else max(found.st_size - size, 0)
            data = os.pread(file.fileno(), size, start)
            # The redactor would not know half a secret.
            return Edge(data.partition(b"\n")[2] if start else data, found.st_size <= size, found.st_mtime)
    return Edge()
