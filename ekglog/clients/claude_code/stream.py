"""What `claude -p --output-format stream-json` prints: a transcript's records under other names."""

from ekglog.clients.readers.values import Record, as_object


def is_streamed(record: Record) -> bool:
    is_opening = (record.get("type"), record.get("subtype")) == ("system", "init")
    return "session_id" in record and (is_opening or ("parent_tool_use_id" in record and "message" in record))


def as_saved(record: Record) -> Record:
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
