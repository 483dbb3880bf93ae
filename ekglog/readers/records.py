"""Reading other programs' JSON lines, in any encoding, where any line may be damaged."""

from __future__ import annotations

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import TextIO

from ekglog.log.decode import PADDING, STRAY_BYTES
from ekglog.readers.values import Record, parse_object

# Transcripts hold whole images and documents, so their lines run longer than the log's.
LONGEST_LINE = 64 * 2**20
_PIECE = 2**16
_GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """The file's text, whether it is gzipped or not, in UTF-8, UTF-16 or Windows-1252."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        try:
            encoding = _encoding(file.peek(8))
            yield TextIOWrapper(file, encoding, STRAY_BYTES if encoding == "utf-8-sig" else "replace", newline="\n")
        except (EOFError, zlib.error) as error:
            raise OSError(f"damaged gzip data ({error})") from error


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if re.match(rb"(?:[^\0]\0){3}", head):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){3}", head) else "utf-8-sig"


def read_records(path: Path, *, first: int | None = None) -> Iterator[Record | None]:
    """Each line's object, or None for a line that is not one. `first` limits how many lines are read."""
    with open_text(path) as file:
        for line in islice(_lines(file), first):
            if line := line.strip(PADDING):
                yield parse_object(line) if line.startswith("{") else None


def _lines(file: TextIO) -> Iterator[str]:
    """A line that is too long, or cannot be an object, is cut short rather than held."""
    while line := file.readline(min(_PIECE, LONGEST_LINE)):
        if not line.endswith("\n") and line.lstrip(PADDING)[:1] in ("{", ""):
            line += file.readline(LONGEST_LINE - len(line))
        piece = line
        while piece and not piece.endswith("\n"):
            piece = file.readline(_PIECE)
        yield line
