"""Reads binary files of spans: one protobuf request, or the Collector's series of requests, each after its length."""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.readers.records import LONGEST_LINE, ZSTD_MAGIC, open_bytes, zstd
from ekglog.clients.spans.otlp import Span, decode_request
from ekglog.core.errors import EkglogError

_HEAD_BYTES = 2**16
_LENGTH_BYTES = 4
_TOO_LARGE = f"a request is larger than {LONGEST_LINE >> 20} MiB; export smaller batches"
# Field 1 with a length, which opens a request, and a span's trace id of 16 bytes.
_FIRST_FIELD, _SECOND_FIELD, _TRACE_ID = b"\x0a", b"\x12", b"\x0a\x10"


def is_binary(path: Path) -> bool:
    """Tell whether the file holds binary spans. This needs no extra, so that its absence can be explained."""
    with open_bytes(path) as file:
        # A plain `read` would fail on a compressed transcript that is torn further on.
        head = file.read1(_HEAD_BYTES)
    return _opens_request(head) or _is_framed(head)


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
    return head[:1] < _FIRST_FIELD and (first.startswith(ZSTD_MAGIC) or _opens_request(first))


def _opens_request(head: bytes) -> bool:
    """Tell whether the bytes lead through a resource and a scope to a span, as no text, metrics or logs do."""
    if not head.startswith(_FIRST_FIELD):
        return False
    at, _ = _field(head, 0)
    for _level in ("resource", "scope"):
        if head.startswith(_FIRST_FIELD, at):
            at = sum(_field(head, at))
        if not head.startswith(_SECOND_FIELD, at):
            return False
        at, _ = _field(head, at)
    return head.startswith(_TRACE_ID, at) and head.startswith(b"\x12\x08", at + 18)


def _field(data: bytes, at: int) -> tuple[int, int]:
    """Return where the content of the field at this offset starts, and its length."""
    length = 0
    for place, byte in enumerate(data[at + 1 : at + 6]):
        length |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return at + place + 2, length
    return len(data), 0
