"""Reads a request's body within limits on its size, its time, and the memory that all bodies take together."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator

from starlette.requests import Request

from ekglog.core.decoding import decode_text
from ekglog.core.line_limits import MOST_VALUES, is_crowded
from ekglog.integrations.server.answers import OTLP_PATHS, Refusal

BODY_BYTES = 8 << 20
# An exporter may not send a refused batch again, and the SDK's default one with prompts is about 10 MiB.
OTLP_BYTES = 32 << 20
ALL_BODIES_BYTES = 64 << 20
BODY_SEC = 30.0


class Bodies:
    """Reads bodies. Each is charged for the bytes that have come, so a slow sender blocks nobody."""

    def __init__(self) -> None:
        # Only the event loop touches these.
        self.held = 0
        self._shares: dict[int, int] = {}
        # A body's size is known only once it is unzipped, so few may be unzipped at a time.
        self._unzipping = asyncio.Semaphore(2)

    async def read(self, request: Request, chunks: AsyncIterator[bytes]) -> bytes:
        """Return the whole body, unzipped, or raise `Refusal`. Either way, `release` must follow."""
        limit = OTLP_BYTES if request.scope["path"] in OTLP_PATHS else BODY_BYTES
        encoding = request.headers.get("content-encoding", "").lower()
        if encoding not in ("", "identity", "gzip"):
            raise Refusal(415, f"cannot read the content encoding {encoding!r:.60}; use gzip or none")
        _check_size(int(request.headers.get("content-length", 0)), limit)
        content = bytearray()
        try:
            async with asyncio.timeout(BODY_SEC):
                async for chunk in chunks:
                    content += chunk
                    _check_size(len(content), limit)
                    self._hold(request, len(content))
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {BODY_SEC:g} seconds") from None
        if encoding == "gzip":
            async with self._unzipping:
                body = await asyncio.to_thread(_unzipped, content, limit)
            self._hold(request, len(body))
        else:
            body = bytes(content)
        if body.startswith(b"\x1f\x8b"):
            raise Refusal(400, "the body is gzip; zip it once, and send the header `Content-Encoding: gzip`")
        return body

    def release(self, request: Request) -> None:
        self.held -= self._shares.pop(id(request), 0)

    def _hold(self, request: Request, size: int) -> None:
        self.release(request)
        if self.held + size > ALL_BODIES_BYTES:
            raise Refusal(503, f"the server is busy with {ALL_BODIES_BYTES >> 20} MiB of bodies; send this one again")
        self._shares[id(request)] = size
        self.held += size


def as_utf_8(body: bytes) -> bytes:
    """Return a JSON body in UTF-8, however it was saved. Windows PowerShell writes UTF-16."""
    return decode_text(body).encode()


def check_values(body: bytes) -> None:
    """Refuse a JSON document that would fill far more memory than its size suggests."""
    if is_crowded(body):
        raise Refusal(413, f"the body has more than {MOST_VALUES:,} JSON values; send smaller batches")


def _check_size(size: int, limit: int, when: str = "") -> None:
    if size > limit:
        raise Refusal(413, f"the body is larger than {limit >> 20} MiB{when}; send smaller batches")


def _unzipped(zipped: bytearray, limit: int) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(zipped)) as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(400, f"the body is not valid gzip: {error}") from None
    _check_size(len(content), limit, " once unzipped")
    return content
