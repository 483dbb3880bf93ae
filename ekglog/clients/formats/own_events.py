"""ekglog's own events, in any layout and encoding. They keep their order and their fields.

An event with no id is known by its content and by how often that content came before it in the file. One with no time
either says too little for that, so its id also depends on the file's first event.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import cast

from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.scratch import Scratch
from ekglog.clients.readers.values import fingerprint
from ekglog.core.events import LINK_FIELDS, UNFINISHED, Event, InvalidEvent, as_event, field_name, settle, tidy
from ekglog.core.times import parse_time

DERIVED_ID = "derived:"
# A to-do list has a `status` too.
_TELLING_FIELDS = ("task_id", "session", "tool", "provider", "errsig")


def detect(path: Path) -> bool:
    events = filter(None, map(as_event, head(path)))
    return any("time" in event and any(name in event for name in _TELLING_FIELDS) for event in events)


def might_be(path: Path) -> bool:
    return any(as_event(record) or "status" in tidy(record) for record in head(path))


def start(path: Path) -> FileStart | None:
    if not might_be(path) and _first_event(path) is None:
        return None
    return FileStart(parse_time((_first_event(path) or {}).get("time")) or file_time(path), str(path))


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    default_time = file_time(path)
    with closing(DerivedIds(path)) as ids:
        for record, line, _ in read_objects(path, skipped_records):
            event = tidy(record)
            try:
                usable = settle(event)
            except InvalidEvent as invalid:
                skipped_records.reject(path, line, str(invalid))
                continue
            if usable:
                event["id"] = event.get("id") or ids.next(event)
                at = parse_time(event.get("time"))
                others = {key: value for key, value in record.items() if not field_name(key)}
                # Keys that ekglog does not know are kept, for other readers of the log.
                yield cast(Event, {**event, **others, "time": default_time if at is None else at})
            elif event.get("status") == UNFINISHED:
                skipped_records.unfinished += 1
            else:
                skipped_records.reject(path, line, f"unknown kind {event['kind']!r}")


FORMAT = Format("ekglog", start, events, detect, might_be, aliases=("events",))


class DerivedIds:
    """Derives ids for those of a file's events that have none. They must be asked for in the file's order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = ""
        self._seen = Scratch()

    def next(self, event: Event) -> str:
        at = parse_time(event.get("time"))
        if at is None and not self._file:
            self._file = _content(_first_event(self._path) or {})
        return DERIVED_ID + self._seen.numbered(_content(event, self._file if at is None else ""))

    def close(self) -> None:
        self._seen.close()


def _content(event: Event, scope: str = "") -> str:
    at = parse_time(event.get("time"))
    # Release 0.1 derived ids without these fields.
    known = {key: value for key, value in event.items() if key not in LINK_FIELDS}
    return fingerprint(scope, {**known, "time": at and round(at * 1000)})


def _first_event(path: Path) -> Event | None:
    return next(filter(None, (as_event(found.record) for found in read_objects(path, SkippedRecords()))), None)
