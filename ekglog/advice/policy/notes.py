"""Finds incidents in the user's notes. Only queries look here: the stored state never depends on a note."""

import re
from functools import lru_cache
from typing import NamedTuple

from ekglog.core.files import Stamp, read_text, stamp
from ekglog.core.layout import Layout
from ekglog.core.times import DAY, format_time, parse_time
from ekglog.parse.signatures.classic import go_lower

MARKER = "[EKG_INCIDENT]"


class Incident(NamedTuple):
    line: str
    signature_id: str | None
    at: float | None


def note_paths(layout: Layout, at: float) -> list[str]:
    """Return the paths of `MEMORY.md`, today's note and yesterday's."""
    return [layout.long_term_notes, *(layout.daily_notes(_date(max(at // DAY - ago, 0))) for ago in (0, 1))]


@lru_cache(maxsize=8)
def _date(day: float) -> str:
    return format_time(day * DAY)[:10]


def read_note(path: str) -> str:
    """Return the note in lower case. A note that cannot be read holds no incident."""
    try:
        return go_lower(read_text(path))
    except OSError:
        return ""


def incidents_in(paths: list[str]) -> list[Incident]:
    return [incident for path in paths if (known := stamp(path)) for incident in _incidents(path, known)]


@lru_cache(maxsize=8)
def _incidents(path: str, _: Stamp) -> list[Incident]:
    found = []
    for line in read_note(path).split("\n"):
        if MARKER.lower() in line:
            # The last of each, since the error text that comes first may hold anything.
            ids, times = re.findall(r"(?<!\S)sig=(\S+)", line), re.findall(r"(?<!\S)time=(\S+)", line)
            found.append(Incident(line, ids[-1] if ids else None, parse_time(times[-1]) if times else None))
    return found


def is_remembered(incidents: list[Incident], signature_id: str, classic: str) -> bool:
    classic = classic.rstrip("\ufffd ")
    return any(
        incident.signature_id == signature_id if incident.signature_id else classic and classic in incident.line
        for incident in incidents
    )
