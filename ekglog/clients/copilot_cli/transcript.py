"""Copilot CLI's history: `session-state/ID/events.jsonl`, which also holds the records of the session's subagents."""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.author import Author
from ekglog.clients.conversation import conversation_events
from ekglog.clients.copilot_cli import CLIENT
from ekglog.clients.copilot_cli.calls import CallPairer
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.results import EventFields
from ekglog.clients.readers.values import Record, as_count, as_object, as_text
from ekglog.clients.switches import value_at
from ekglog.core.events import Event
from ekglog.core.times import parse_time

# The session's errors that come from a model call even when they have no HTTP status. `query` is any other cause.
_MODEL_ERRORS = ("authentication", "authorization", "quota", "rate_limit", "context_limit", "query")


def _header(path: Path) -> Record:
    """Return what the record that opens a session says, or nothing if the file has none."""
    records = head(path)
    opening = (as_object(record.get("data")) for record in records if record.get("type") == "session.start")
    return next((data for data in opening if as_text(data.get("sessionId"))), {})


def start(path: Path) -> FileStart | None:
    opening = _header(path)
    return FileStart(parse_time(opening.get("startTime")) or file_time(path), opening["sessionId"]) if opening else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    def take(record: Record) -> list[Event]:
        return calls.take(record) or model_calls.take(record)

    opening = _header(path)
    time, session = start(path) or (file_time(path), path.absolute().parent.name)
    calls, model_calls = CallPairer(session), _ModelCalls(session, as_text(opening.get("selectedModel")))
    checkout = as_text(value_at(opening, "context.gitRoot") or value_at(opening, "context.cwd"))
    records = (found.record for found in read_objects(path, skipped_records))
    yield from conversation_events(records, take, _prompt, checkout, time)
    skipped_records.unfinished += len(calls.open)


FORMAT = Format(CLIENT, start, events, aliases=("copilot",), hook_lacks_ids=True)


def _prompt(record: Record) -> str:
    is_typed = record.get("type") == "user.message" and not record.get("agentId")
    return as_text(as_object(record.get("data")).get("content")) if is_typed else ""


class _ModelCalls:
    """Reads a session's model calls. The history keeps a failure only once the client has given up retrying it."""

    def __init__(self, session: str, model: str) -> None:
        self._session = session
        # An error names neither its provider nor its model, so these are the last known of each subagent.
        self._in_use = {"": ("", model)}

    def take(self, record: Record) -> list[Event]:
        kind, data, agent = record.get("type"), as_object(record.get("data")), as_text(record.get("agentId"))
        provider, model = self._in_use.get(agent, ("", ""))
        if kind == "session.model_change" and (chosen := as_text(data.get("newModel"))) != model:
            self._in_use[agent] = "", chosen
        status, usage = as_count(data.get("statusCode")) or None, as_object(data.get("usage"))
        if kind == "session.error" and (status or data.get("errorType") in _MODEL_ERRORS):
            fields = EventFields(status="error", http_status=status, log=as_text(data.get("message")))
        elif kind == "session.usage_record":
            provider = as_text(usage.get("providerType")) if usage.get("isByok") else "github"
            model = as_text(usage.get("model"))
            self._in_use[agent] = provider, model
            used, made, took = (as_count(usage.get(key)) for key in ("inputTokens", "outputTokens", "duration"))
            fields = EventFields(status="success", tokens_in=used, tokens_out=made, duration_ms=took)
        else:
            return []
        fields |= {"kind": "llm", "provider": provider, "model": model}
        record_id = as_text(record.get("id"))
        return [Author(CLIENT, self._session, agent).event(record_id, **fields)] if record_id else []
