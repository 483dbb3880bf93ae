"""Lets the start of an id or a session's name stand for the whole."""

from collections.abc import Iterable

from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line

MOST_NAMED = 4


def completed(prefix: str, names: Iterable[str], what: str) -> str | None:
    """Return the name that equals `prefix`, or else the only one that starts with it. Raise if several do."""
    found = sorted({name for name in names if prefix and name.startswith(prefix)})
    if len(found) > 1 and found[0] != prefix:
        named = ", ".join(one_line(name, 60) for name in found[:MOST_NAMED]) + ", …" * (len(found) > MOST_NAMED)
        raise EkglogError(f"more than one {what} starts with {one_line(prefix, 60)!r}: {named}; give more of it")
    return found[0] if found else None
