"""Imports OpenTelemetry spans from files of OTLP, in JSON or protobuf.

What a span means depends on its ancestors, which end, and so are written, last. The file is therefore read twice: for
the tree, then for the events.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from ekglog.clients.formats.otlp_binary import binary_requests, is_binary
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time, in_time_order
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.scratch import Scratch
from ekglog.clients.spans.otlp import Span, is_request, spans_in
from ekglog.clients.spans.reader import SpanReader
from ekglog.core.events import Event

NAME = "otel"
_SORTING_WINDOW = 5000


def detect(path: Path) -> bool:
    return is_binary(path) or any(map(is_request, head(path)))


def start(path: Path) -> FileStart | None:
    span = next((span for spans in _requests(path, SkippedRecords()) for span in spans), None)
    return span and FileStart(span.began or file_time(path), str(path))


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    with closing(Scratch()) as memory:
        reader = SpanReader(memory)
        # The second reading meets the same fault, after the events before it.
        with suppress(OSError):
            for spans in _requests(path, SkippedRecords()):
                reader.preview(spans)
        default_time = file_time(path)
        found = (reader.final_event(span, default_time) for spans in _requests(path, skipped_records) for span in spans)
        yield from in_time_order(filter(None, found), _SORTING_WINDOW)


FORMAT = Format(NAME, start, events, detect, aliases=("otlp",))


def _requests(path: Path, skipped_records: SkippedRecords) -> Iterator[list[Span]]:
    if is_binary(path):
        return binary_requests(path)
    return (list(spans_in(found.record)) for found in read_objects(path, skipped_records))
