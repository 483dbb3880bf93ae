"""Blanks a text in lines of JSON, however it is spelt there. A line keeps its length, and its events stay valid."""

import re
import string
from contextlib import suppress
from hashlib import shake_128

import orjson

from ekglog.core.errors import EkglogError
from ekglog.core.events import Event, as_event, field_name
from ekglog.core.json_lines import decode_line

SHORTEST = 4
LONGEST = 4000
_NAMES = ("id", "task_id", "session", "batch")
_SHORT_ESCAPES = {"\n": b"n", "\r": b"r", "\t": b"t", "\b": b"b", "\f": b"f", '"': b'"', "/": b"/", "\\": b""}
# JSON that is held in a JSON string doubles its backslashes at each level.
_BACKSLASHES = rb"\\{1,8}"
_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_SCALAR = _STRING + rb"|-?\d[\d.eE+-]*+"
_ESCAPE = rb"\\u[dD][89abAB]\w\w\\u\w{4}|\\u[0-9a-fA-F]{4}|\\."
# This finds a key and its text or number, even in a line that is torn.
MEMBER = rb'"([\w .-]{1,60})"\s*:\s*(%b)' % _SCALAR


class Unblankable(EkglogError):
    """A line's events cannot do without the text."""


def folded(text: str) -> str:
    """Return the text in one letter case, with as many characters."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


class Blanker:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        if len(self.text) < SHORTEST or not any(map(str.isalnum, self.text)):
            raise EkglogError(
                f"that text is too short to blank safely; give {SHORTEST} characters or more, with a letter or a digit"
            )
        if len(self.text) > LONGEST:
            raise EkglogError(f"that text is over {LONGEST:,} characters long; forget it in pieces")
        # The NULs are those of UTF-16.
        self._pattern = re.compile(rb"\0?".join(map(_spellings, self.text)))
        self._filler = next((char for char in "*#~_" if char not in self.text), "*").encode()

    def finds(self, data: bytes) -> bool:
        return self._pattern.search(data) is not None

    def blank(self, line: bytes) -> bytes:
        """Return the line without the text. If its events cannot do without it, raise `Unblankable`."""
        if not self.finds(line):
            return line
        renamed = re.sub(MEMBER, self._renamed, line)
        shapes = _shapes(line)
        for attempt in (self._overwritten, self.blank_values):
            if _shapes(blanked := attempt(renamed)) == shapes and not self.finds(blanked):
                return blanked
        raise Unblankable(
            "that text is part of a field's name, a status, a kind, a time or feedback, so blanking it would wreck "
            "events; give more of it, or remove the events with --where"
        )

    def blank_values(self, data: bytes) -> bytes:
        """Blank the text in the strings and numbers of valid JSON, and leave its punctuation alone."""
        overwritten = self._overwritten(data)

        def blanked(token: re.Match[bytes]) -> bytes:
            new = overwritten[token.start() : token.end()]
            if token[0].startswith(b'"'):
                return b'"' + new[1:-1] + b'"'
            return new if new == token[0] else b"0".ljust(len(new))

        return re.sub(_SCALAR, blanked, data)

    def _overwritten(self, data: bytes) -> bytes:
        """Fill each match, and the rest of any escape that it cuts into."""
        new = self._pattern.sub(lambda found: self._filler * len(found[0]), data)
        mended = bytearray(new)
        for escape in re.finditer(_ESCAPE, data):
            if new[escape.start() : escape.end()] != escape[0]:
                mended[escape.start() : escape.end()] = self._filler * len(escape[0])
        return bytes(mended)

    def _renamed(self, member: re.Match[bytes]) -> bytes:
        """Put a digest in place of the text in a name, so that equal names stay equal and others stay apart."""
        old = member[2]
        if field_name(member[1].decode()) in _NAMES and self.finds(old):
            with suppress(orjson.JSONDecodeError):
                if old.startswith(b'"'):
                    plain = orjson.dumps(orjson.loads(old))
                    new = self._pattern.sub(lambda found: _digest(found[0], string.ascii_lowercase), plain)
                else:
                    new = _digest(old, "123456789")
                orjson.loads(new)
                return member[0][: -len(old)] + new.ljust(len(old))
        return member[0]


def _digest(data: bytes, alphabet: str) -> bytes:
    return "".join(alphabet[byte % len(alphabet)] for byte in shake_128(data).digest(len(data))).encode()


def _spellings(char: str) -> bytes:
    """Return a pattern for the character in either case, as UTF-8, as Windows-1252 or as a JSON escape."""
    forms = []
    for case in sorted({char, char.lower(), char.upper(), char.upper().lower(), folded(char)}):
        units = case.encode("utf-16-be", "surrogatepass").hex(" ", 2).encode().split()
        forms.append(b"".join(rb"\\\\{0,7}u(?i:%b)" % unit for unit in units))
        if case in _SHORT_ESCAPES:
            forms.append(_BACKSLASHES + _SHORT_ESCAPES[case])
        forms += [re.escape(raw) for codec in ("utf-8", "cp1252") if (raw := case.encode(codec, "ignore"))]
    return b"(?:%b)" % b"|".join(dict.fromkeys(forms))


def _shapes(line: bytes) -> list[object]:
    """Return what blanking must leave as it is: the line's objects, each event's fields, and some of their values."""
    return [event and _shape(event) for event in map(as_event, decode_line(line)[0])]


def _shape(event: Event) -> object:
    fixed = ("item", "value", "source") if event["kind"] == "feedback" else ()
    return set(event), [event.get(name) for name in ("kind", "status", "time", *fixed)]
