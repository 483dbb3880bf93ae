"""Bounds the memory that one line takes: parsed, 16 MiB of `[],` would fill half a gigabyte."""

import re

LINE_LIMIT = 16 << 20
# A line of this many bytes, or an array or object in it, is harmless whatever it holds.
BULKY = 1 << 19
MOST_VALUES = 250_000

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_CROWD = rb'(?s)(?:(?:[^",\[{]++|%b)*+[,\[{]){%d}+' % (_STRING, MOST_VALUES)
_SMALL_AND_FLAT = rb'[\[{][^"\[\]{}]{0,100}+[\]}]'
_UP_TO_BRACKET = rb'(?s)(?:[^"\[\]{}]++|%b|%b)*+(?:([\[{])|([\]}])|.*)' % (_STRING, _SMALL_AND_FLAT)


def is_crowded(line: bytes) -> bool:
    """Tell whether it holds more than `MOST_VALUES` values. Punctuation inside strings does not count."""
    return line.count(b",") + line.count(b"[") + line.count(b"{") >= MOST_VALUES and bool(re.match(_CROWD, line))


def without_bulk(line: bytes, deepest: int) -> bytes | None:
    """Return the line with null for each bulky array or object in an event, or None if it nests past `deepest`."""
    kept = bytearray()
    opened: list[int] = []
    for stretch in re.finditer(_UP_TO_BRACKET, line):
        kept += stretch[0]
        if stretch.lastindex == 1:
            opened.append(len(kept) - 1)
            if len(opened) > deepest:
                return None
        elif stretch.lastindex and opened:
            start = opened.pop()
            if opened and len(kept) - start > BULKY:
                kept[start:] = b"null"
    return bytes(kept)
