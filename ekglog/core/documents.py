"""Reads ekglog's own JSON files into typed records. A field that is missing from the file has its default."""

import math
import os
from contextlib import suppress
from typing import TypeVar

import msgspec

from ekglog.core.errors import EkglogError
from ekglog.core.files import is_plain_file, read_text, replace_file
from ekglog.core.text import digest, one_line

T = TypeVar("T")

# The folder for records of trust, inside git's own or the user's. No commit can write there.
RECORDS = "ekglog-trust"


def read_lasting(path: str, kind: type[T], remedy: str) -> T:
    """Return a record that nothing can make again. If the file is damaged, raise an error that names the field."""
    try:
        return msgspec.json.decode(read_text(path) or "{}", type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as fault:
        raise EkglogError(f"{path} is damaged ({one_line(str(fault))}); {remedy}") from None


def read_record(path: str, kind: type[T], most_bytes: float = math.inf) -> T:
    """Return a record that can be done without. It is empty if the file is damaged, too large or no plain file."""
    with suppress(OSError, EkglogError):
        if is_plain_file(path) and os.path.getsize(path) <= most_bytes:
            return read_lasting(path, kind, "")
    return kind()


def write_record(path: str, record: object, mode: int = 0o644) -> None:
    """Write the file, and make its folder if need be."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    replace_file(path, msgspec.json.encode(record), mode)


def user_record(path: str, name: str) -> str:
    """Return the place for a record about `path` in the user's own data folder."""
    folder = os.path.expanduser(f"~/.local/share/{RECORDS}")
    return os.path.join(folder, f"{digest(ascii(os.path.realpath(path)))}-{name}")
