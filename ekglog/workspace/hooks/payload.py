"""Gathers the hook's input in bounded memory. A huge input is shortened as it arrives, and stays valid JSON.

A streaming parser would not do, since those build each string whole, and one string is usually all of the bulk.
"""

import re
from collections.abc import Iterator
from itertools import chain
from zlib import crc32

from ekglog.core.errors import EkglogError

# An input of up to this size is kept as it is.
MOST_BYTES = 4 << 20
# In a larger one, a string keeps this much of each end, and a list or an object ends once it has this size.
_END_BYTES = 32 << 10
_CONTAINER_BYTES = {b"[": 1 << 20, b"{": 3 << 20}
_MOST_DEPTH = 1000
_FLAT = rb'[^"\[\]{}]++|"[^"]*+"'
_SKIPPABLE = re.compile(rb"(?:%b|[\[{](?:%b)*+[\]}])*+" % (_FLAT, _FLAT))
_KEEPABLE = re.compile(rb'[^"\[\]{},]*+')
_WHOLE_ESCAPES = rb"(?s)(?:[^\\]++|\\u.{4}|\\[^u])*+"
_OUTSIDE_AN_ESCAPE = rb"(?<=[^\\])\\|(?<=[^\\]{5})|\Z"


def gathered(pieces: Iterator[bytes]) -> bytes:
    """Return the input, given in pieces of any size. The result does not depend on where they were split."""
    head = bytearray()
    while len(head) <= MOST_BYTES:
        if (piece := next(pieces, None)) is None:
            return bytes(head)
        head += piece
    shortener = _Shortener()
    for piece in chain([bytes(head)], pieces):
        shortener.add(piece)
    return bytes(shortener.kept)


class _Shortener:
    def __init__(self) -> None:
        self.kept = bytearray()
        # For each open list or object, the size of `kept` at which it has had its share.
        self._limits: list[int] = []
        # The depth of the list or object whose rest is being left out, or 0.
        self._skipped_depth = 0
        self._string: _String | None = None
        self._unfinished_escape = b""

    def add(self, piece: bytes) -> None:
        piece = self._unfinished_escape + piece
        # Every quote that is left in this copy opens or closes a string.
        masked = piece.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._unfinished_escape = b"\\" if masked.endswith(b"\\") else b""
        masked = masked.removesuffix(b"\\")
        at = 0
        while at < len(masked):
            if self._string:
                end = quote if (quote := masked.find(b'"', at)) >= 0 else len(masked)
                self._string.add(piece[at:end])
                if quote >= 0:
                    self._keep(self._string.quoted())
                    self._string = None
            else:
                plain = (_SKIPPABLE if self._skipped_depth else _KEEPABLE).match(masked, at)
                end = plain.end() if plain else at
                self._keep(piece[at:end].strip())
                self._punctuate(masked[end : end + 1])
            at = end + 1

    def _punctuate(self, mark: bytes) -> None:
        if mark == b'"':
            self._string = _String()
            return
        if mark in _CONTAINER_BYTES:
            share = len(self.kept) + _CONTAINER_BYTES[mark]
            # The outermost object names the call, perhaps in its last fields.
            self._limits.append(min(share, MOST_BYTES) if self._limits else MOST_BYTES + (1 << 20))
        elif mark == b"," and self._limits and len(self.kept) > self._limits[-1]:
            self._skipped_depth = len(self._limits)
        elif mark in (b"]", b"}") and self._limits:
            if self._skipped_depth == len(self._limits):
                self._skipped_depth = 0
            self._limits.pop()
        self._keep(mark)

    def _keep(self, text: bytes) -> None:
        if not self._skipped_depth:
            self.kept += text
        if len(self.kept) > 2 * MOST_BYTES or len(self._limits) > _MOST_DEPTH:
            raise EkglogError(f"the hook's input was over {MOST_BYTES >> 20} MiB, and not JSON that can be shortened")


class _String:
    """Holds the two ends of a JSON string, with its escapes as they were written."""

    def __init__(self) -> None:
        self._head = self._tail = b""
        self._size = self._checksum = 0

    def add(self, text: bytes) -> None:
        room = _END_BYTES - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:][-_END_BYTES:])[-_END_BYTES:]
        self._size += len(text)
        self._checksum = crc32(text, self._checksum)

    def quoted(self) -> bytes:
        if self._size <= 2 * _END_BYTES:
            return b'"%b%b"' % (self._head, self._tail)
        head, tail_start = re.match(_WHOLE_ESCAPES, self._head), re.search(_OUTSIDE_AN_ESCAPE, self._tail)
        assert head and tail_start
        # The checksum keeps two texts that differ only in the middle from passing for a repeat.
        text = b'"%b\\n[shortened, %08x]\\n%b"' % (head[0], self._checksum, self._tail[tail_start.start() :])
        return text.decode(errors="ignore").encode()
