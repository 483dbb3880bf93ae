"""Reads other programs' JSON lines, in any encoding, where any line may be damaged."""

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import BufferedReader, RawIOBase, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any, TextIO, cast

import orjson

from ekglog.clients.readers.format import SkippedRecords
from ekglog.clients.readers.values import Record, parse_object
from ekglog.core.decoding import JSON_SAMPLE_BYTES, decode_text, utf_16_codec
from ekglog.core.json_lines import PADDING

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

# Transcripts hold whole images and documents, so their lines run longer than the log's.
LONGEST_LINE = 64 * 2**20
TOO_LARGE = f"an object is larger than {LONGEST_LINE >> 20} MiB; write one a line, in smaller parts"
_PIECE = 2**16
_GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_Bytes = BufferedReader | gzip.GzipFile | zstd.ZstdFile


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open the file as text, be it plain, gzip or Zstandard, in UTF-8, UTF-16 or Windows-1252."""
    with open_bytes(path) as file:
        codec = _wide_codec(file)
        source = file if codec else BufferedReader(_Utf8Lines(file), _PIECE)
        yield TextIOWrapper(source, codec or "utf-8", "replace", newline="\n")


def _wide_codec(file: _Bytes) -> str | None:
    """Return the file's codec if it is in UTF-16."""
    opening = file.peek(JSON_SAMPLE_BYTES)[:JSON_SAMPLE_BYTES]
    # Detection is slow, and UTF-16 has a byte order mark or the zero bytes of JSON's punctuation.
    return None if opening.isascii() and b"\0" not in opening else utf_16_codec(opening)


@contextmanager
def open_bytes(path: Path) -> Iterator[_Bytes]:
    """Open the file's content, be it plain, gzip or Zstandard."""
    with cast(BufferedReader, path.open("rb", _PIECE)) as raw:
        file: _Bytes = raw
        if is_gzip := raw.peek(2).startswith(_GZIP_MAGIC):
            file = gzip.GzipFile(fileobj=raw)
        elif raw.peek(4).startswith(ZSTD_MAGIC):
            file = zstd.ZstdFile(raw)
        try:
            yield file
        except (EOFError, zlib.error, zstd.ZstdError) as error:
            raise OSError(f"damaged {'gzip' if is_gzip else 'Zstandard'} data ({error})") from error


class _Utf8Lines(RawIOBase):
    """Streams a file as UTF-8. Each line is decoded by itself, because several programs may have written them."""

    def __init__(self, file: _Bytes) -> None:
        self._file = file
        self._ready = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._ready:
            self._ready = memoryview(self._plain_lines())
        if not self._ready:
            piece = self._file.readline(_PIECE)
            # A long line comes in pieces, which must not end inside a character.
            while piece[-1:] >= b"\x80" and len(piece) < _PIECE + 8 and not _ends_character(piece):
                piece += (more := self._file.read(1))
                if not more:
                    break
            if not piece.isascii():
                # The line's end stays out of it, or a stray UTF-16 mark would take that along.
                content = piece.rstrip(b"\r\n")
                piece = decode_text(content).encode() + piece[len(content) :]
            self._ready = memoryview(piece)
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

    def _plain_lines(self) -> bytes:
        """Read the whole lines that are buffered, if they are plain UTF-8. Short lines are slow one at a time."""
        ahead = self._file.peek(_PIECE)
        lines = ahead[: ahead.rfind(b"\n") + 1]
        text = lines.decode(errors="replace")
        return b"" if "\ufffd" in text or "\ufeff" in text or "\0" in text else self._file.read(len(lines))


def _ends_character(piece: bytes) -> bool:
    return not piece[-4:].decode(errors="replace").endswith("\ufffd")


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
            elif holding and not any(word in line for word in holding):
                continue
            elif (record := plain_object(line)) is not None:
                yield record
            # The line's end stays out of it, or a stray UTF-16 mark would take that along.
            elif text := decode_text(line.rstrip(b"\r\n")).strip(PADDING):
                record = parse_object(text) if text.startswith("{") else None
                skipped_records.skipped += record is None
                yield record


def plain_object(line: bytes) -> Record | None:
    """Return the object on a line of sound JSON in UTF-8, which nearly all are, and which need no decoding."""
    try:
        return cast(Record, orjson.loads(line)) if line.startswith(b"{") else None
    except orjson.JSONDecodeError:
        return None


def _lines(file: _Bytes) -> Iterator[bytes | None]:
    """Yield the lines, and None for one that is too long. One that cannot be an object is cut short."""
    read_line: Callable[[int], bytes] = file.readline
    if codec := _wide_codec(file):
        read_line = partial(_recoded_line, TextIOWrapper(file, codec, "replace", newline="\n"))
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


def _recoded_line(file: TextIO, most_chars: int) -> bytes:
    return file.readline(most_chars).encode()
