"""What `claude -p --output-format stream-json` prints: a transcript's records under other names."""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.readers.format import SkippedRecords
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.values import Record, as_object


def detect(path: Path) -> bool:
    return any(map(_is_streamed, head(path)))


def records(path: Path, skipped_records: SkippedRecords) -> Iterator[Record | None]:
    """Yield the records of a transcript, or of a run's output, which may be an array or pretty-printed."""
    if detect(path):
        return (_as_saved(found.record) for found in read_objects(path, skipped_records))
    return (record and _as_saved(record) for record in read_records(path, skipped_records))


def _is_streamed(record: Record) -> bool:
    is_opening = (record.get("type"), record.get("subtype")) == ("system", "init")
    return "session_id" in record and (is_opening or ("parent_tool_use_id" in record and "message" in record))


def _as_saved(record: Record) -> Record:
    """Return the record as a transcript has it. A transcript's own comes back as it is."""
    if "session_id" not in record or "sessionId" in record:
        return record
    parent = record.get("parent_tool_use_id")
    return record | {
        "sessionId": record["session_id"],
        "isSidechain": bool(parent),
        "agentId": parent,
        "toolUseResult": record.get("tool_use_result"),
        "isApiErrorMessage": record.get("error") and as_object(record.get("message")).get("model") == "<synthetic>",
    }
