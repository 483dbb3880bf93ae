"""Reading other programs' JSON lines, where any line may be damaged and any value may have the wrong type."""

from __future__ import annotations

import codecs
import gzip
import json
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import orjson

Record = dict[str, Any]

# Transcripts hold whole images and documents, so their lines run longer than the log's.
LONGEST_LINE = 64 * 2**20
_GZIP_MAGIC = b"\x1f\x8b"


def read_records(path: Path, *, first: int | None = None) -> Iterator[Record | None]:
    """Each line's object, or None for a line that is not one. `first` limits how many lines are read."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        try:
            for number, line in enumerate(_lines(file), 1):
                if line := line.removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n"):
                    yield _parse(line)
                if number == first:
                    return
        except (EOFError, zlib.error) as error:
            raise OSError(f"damaged gzip data ({error})") from error


def _lines(file: BufferedIOBase) -> Iterator[bytes]:
    while line := file.readline(LONGEST_LINE):
        piece = line
        while len(piece) == LONGEST_LINE and not piece.endswith(b"\n"):
            piece = file.readline(LONGEST_LINE)
        yield line


def _parse(line: bytes) -> Record | None:
    if not line.startswith(b"{"):
        return None
    try:
        record: Record = orjson.loads(line)
    except orjson.JSONDecodeError:
        # A JavaScript client that cuts text in the middle of an emoji writes a lone surrogate, which orjson refuses.
        try:
            record = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            return None
    return record


def as_object(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    """A whole number that is not negative and of a believable size."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e12:
        return None
    return round(value)
