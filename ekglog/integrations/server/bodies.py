"""Reads a request's body within limits on its size, its time, and the memory that all bodies take together."""

import asyncio
import gzip
import io
import zlib
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from ekglog.core.decoding import decode_text
from ekglog.integrations.server.answers import OTLP_PATHS, Refusal

BODY_BYTES = 8 << 20
# An exporter may not send a refused batch again, and the SDK's default one with prompts is about 10 MiB.
OTLP_BYTES = 32 << 20
ALL_BODIES_BYTES = 64 << 20
BODY_SEC = 30.0
_LINGER_SEC = 3.0


class Budget:
    """Counts the bytes of all bodies in memory. Only the event loop touches it."""

    def __init__(self) -> None:
        self.held = 0
        # A body's size is known only once it is unzipped, so few may be unzipped at a time.
        self.unzipping = asyncio.Semaphore(2)


class Body:
    """Holds one request's body. It is charged for the bytes that have come, so a slow sender blocks nobody."""

    def __init__(self, request: Request, budget: Budget) -> None:
        self._request = request
        self._budget = budget
        self._limit = OTLP_BYTES if request.scope["path"] in OTLP_PATHS else BODY_BYTES
        self._held = 0
        self._has_ended = False
        self._content: bytes | None = None

    async def read(self) -> None:
        """Take in the whole body and unzip it, or raise `Refusal`."""
        headers = self._request.headers
        encoding = headers.get("content-encoding", "").lower()
        if encoding not in ("", "identity", "gzip"):
            raise Refusal(415, f"cannot read the content encoding {encoding!r:.60}; use gzip or none")
        _check_size(int(headers.get("content-length", 0)), self._limit)
        content = bytearray()
        try:
            async with asyncio.timeout(BODY_SEC):
                while not self._has_ended:
                    content += await self._next_chunk()
                    _check_size(len(content), self._limit)
                    self._hold(len(content))
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {BODY_SEC:g} seconds") from None
        if encoding == "gzip":
            async with self._budget.unzipping:
                self._content = await asyncio.to_thread(_unzipped, content, self._limit)
        else:
            self._content = bytes(content)
        self._hold(len(self._content))

    async def receive(self) -> Message:
        """Hand the application the body that was read, and after it whatever the connection reports."""
        if self._content is None:
            return await self._request.receive()
        content, self._content = self._content, None
        return {"type": "http.request", "body": content}

    async def discard_rest(self) -> None:
        """Drop what is still coming. A client that writes before it reads would otherwise see only a reset."""
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_LINGER_SEC):
                while not self._has_ended:
                    await self._next_chunk()

    def release(self) -> None:
        self._budget.held -= self._held
        self._held, self._content = 0, None

    async def _next_chunk(self) -> bytes:
        message = await self._request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self._has_ended = not message.get("more_body")
        return bytes(message.get("body", b""))

    def _hold(self, size: int) -> None:
        if self._budget.held - self._held + size > ALL_BODIES_BYTES:
            raise Refusal(503, f"the server is busy with {ALL_BODIES_BYTES >> 20} MiB of bodies; send this one again")
        self._budget.held += size - self._held
        self._held = size


def refuse_zipped(body: bytes) -> None:
    if body.startswith(b"\x1f\x8b"):
        raise Refusal(400, "the body is gzip; zip it once, and send the header `Content-Encoding: gzip`")


def as_utf_8(body: bytes) -> bytes:
    """Return a JSON body in UTF-8, however it was saved. Windows PowerShell writes UTF-16."""
    return decode_text(body).encode()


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
