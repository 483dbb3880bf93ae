"""Reads binary files of spans: one protobuf request, or the Collector's series of requests, each after its length."""

import re
from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.readers.records import LONGEST_LINE, ZSTD_MAGIC, open_bytes, zstd
from ekglog.clients.spans.otlp import Span, decode_request
from ekglog.core.errors import EkglogError

_HEAD_BYTES = 2**16
_LENGTH_BYTES = 4
_TOO_LARGE = f"a request is larger than {LONGEST_LINE >> 20} MiB; export smaller batches"
# A request opens with field 1, and holds a span: field 2, with a trace id of 16 bytes and a span id of 8. No text,
# metrics or logs do.
_REQUEST = re.compile(rb"\x0a.*?\x12[\x80-\xff]{0,4}[\0-\x7f]\x0a\x10.{16}\x12\x08", re.DOTALL)


def is_binary(path: Path) -> bool:
    """Tell whether the file holds binary spans. This needs no extra, so that its absence can be explained."""
    with open_bytes(path) as file:
        # A plain `read` would fail on a compressed transcript that is torn further on.
        head = file.read1(_HEAD_BYTES)
    return bool(_REQUEST.match(head)) or _is_framed(head)


def binary_requests(path: Path) -> Iterator[list[Span]]:
    """Yield the spans of each request, and raise OSError at one that cannot be read."""
    for body in _bodies(path):
        if body.startswith(ZSTD_MAGIC):
            body = _decompressed(body)
        if len(body) > LONGEST_LINE:
            raise OSError(_TOO_LARGE)
        try:
            yield decode_request(body, protobuf=not body.startswith(b"{"))
        except EkglogError as error:
            raise OSError(str(error)) from None


def _decompressed(body: bytes) -> bytes:
    """Return the content of a request that the Collector compressed, up to just past the limit."""
    try:
        return zstd.ZstdDecompressor().decompress(body, LONGEST_LINE + 1)
    except zstd.ZstdError as error:
        raise OSError(f"damaged Zstandard data ({error})") from None


def _bodies(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as file:
        is_framed = _is_framed(file.read(_HEAD_BYTES))
        file.seek(0)
        if not is_framed:
            yield file.read(LONGEST_LINE + 1)
            return
        while prefix := file.read(_LENGTH_BYTES):
            if (length := int.from_bytes(prefix)) > LONGEST_LINE:
                raise OSError(_TOO_LARGE)
            if len(body := file.read(length)) < length or len(prefix) < _LENGTH_BYTES:
                raise OSError("the last request is cut short; import the file again once it is written")
            yield body


def _is_framed(head: bytes) -> bool:
    first = head[_LENGTH_BYTES:]
    return head[:1] < b"\x0a" and (first.startswith(ZSTD_MAGIC) or bool(_REQUEST.match(first)))
