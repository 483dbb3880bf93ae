"""`ekg-snapshot.json`: the end of the live log, in the classic fields."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from ekglog.core.events import ATTEMPT_KINDS, CLASSIC_FIELDS, InvalidEvent, settle, tidy
from ekglog.core.json_lines import decode_line
from ekglog.core.redact import redact
from ekglog.core.text import excerpt
from ekglog.core.times import format_time, parse_time
from ekglog.parse.signatures.classic import classic_signature
from ekglog.state.log.window import CLASSIC_WINDOW, lines_backwards

_FIELD_CHARS = 2000
_CACHED_LINE_BYTES = 4096


def snapshot(log: str, line_count: int, at: float) -> dict[str, Any]:
    events = list(islice(newest_events(log), CLASSIC_WINDOW))[::-1]
    return {"updated_at": format_time(int(at)), "line_count": line_count, "events": events}


def newest_events(log: str) -> Iterator[dict[str, str]]:
    for line in lines_backwards(log):
        yield from reversed(_cached_events(line) if len(line) <= _CACHED_LINE_BYTES else _events(line))


def _events(line: bytes) -> list[dict[str, str]]:
    events = []
    for event in map(tidy, decode_line(line)[0]):
        written = event.get("status", "")
        try:
            if not settle(event):
                event["status"] = written.strip().lower()
        except InvalidEvent:
            continue
        if event["kind"] not in ATTEMPT_KINDS:
            continue
        if (at := parse_time(event.pop("time", None))) is not None:
            event["time"] = format_time(at)
        if "errsig" in event and (safe := redact(log := event.get("log", ""))) != log:
            # In lower case, as in a classic signature, some secrets lose the shape that they are known by.
            event["errsig"] = classic_signature(safe) if event["errsig"] == classic_signature(log) else event["errsig"]
        events.append({key: excerpt(str(event.get(key)), _FIELD_CHARS) for key in CLASSIC_FIELDS if key in event})
    return events


_cached_events = lru_cache(maxsize=2 * CLASSIC_WINDOW)(_events)
