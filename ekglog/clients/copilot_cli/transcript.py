"""Copilot CLI's history: `session-state/ID/events.jsonl`, which also holds the records of the session's subagents."""

from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.author import Author
from ekglog.clients.copilot_cli import CLIENT
from ekglog.clients.copilot_cli.calls import CallPairer
from ekglog.clients.readers.format import FileStart, Format, SkippedRecords, file_time, in_time_order
from ekglog.clients.readers.objects import head, read_objects
from ekglog.clients.readers.results import filled
from ekglog.clients.readers.values import SUMMARY_CHARS, Record, as_count, as_object, as_text
from ekglog.core.events import Event
from ekglog.core.text import one_line
from ekglog.core.times import parse_time

# The session's errors that come from a model call even when they have no HTTP status. `query` is any other cause.
_MODEL_ERRORS = ("authentication", "authorization", "quota", "rate_limit", "context_limit", "query")


def header(path: Path) -> Record:
    """Return what the record that opens a session says, or nothing if the file has none."""
    records = head(path, holding=[b"session.start"])
    opening = (as_object(record.get("data")) for record in records if record.get("type") == "session.start")
    return next((data for data in opening if as_text(data.get("sessionId"))), {})


def project_folder(opening: Record) -> str:
    """Return the checkout in which a session ran, or its folder if that is in none."""
    context = as_object(opening.get("context"))
    return as_text(context.get("gitRoot")) or as_text(context.get("cwd"))


def start(path: Path) -> FileStart | None:
    opening = header(path)
    return FileStart(parse_time(opening.get("startTime")) or file_time(path), opening["sessionId"]) if opening else None


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    return in_time_order(_events(path, skipped_records))


FORMAT = Format(CLIENT, start, events, aliases=("copilot",), hook_lacks_ids=True)


def _events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    opening = header(path)
    session, checkout = as_text(opening.get("sessionId")) or path.absolute().parent.name, project_folder(opening)
    calls, now = CallPairer(session), parse_time(opening.get("startTime")) or file_time(path)
    model_calls = _ModelCalls(session, as_text(opening.get("selectedModel")))
    summary, has_prompt = "", False
    for found in read_objects(path, skipped_records):
        record = found.record
        now = parse_time(record.get("timestamp")) or now
        if record.get("type") == "user.message" and not has_prompt and not record.get("agentId"):
            summary, has_prompt = one_line(as_text(as_object(record.get("data")).get("content")), SUMMARY_CHARS), True
        for event in calls.take(record) or model_calls.take(record):
            yield Event(time=now) | event | filled(checkout=checkout, summary=summary)
            summary = ""
    skipped_records.unfinished += len(calls.open)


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
        if kind not in ("session.usage_record", "session.error") or not (record_id := as_text(record.get("id"))):
            return []
        author = Author(CLIENT, self._session, agent)
        if kind == "session.error":
            status, text = as_count(data.get("statusCode")) or None, as_text(data.get("message"))
            if not status and data.get("errorType") not in _MODEL_ERRORS:
                return []
            return [
                author.event(
                    record_id, kind="llm", status="error", provider=provider, model=model, http_status=status, log=text
                )
            ]
        usage = as_object(data.get("usage"))
        provider = as_text(usage.get("providerType")) if usage.get("isByok") else "github"
        model = as_text(usage.get("model"))
        self._in_use[agent] = provider, model
        event = author.event(
            record_id,
            kind="llm",
            status="success",
            provider=provider,
            model=model,
            tokens_in=as_count(usage.get("inputTokens")),
            tokens_out=as_count(usage.get("outputTokens")),
            duration_ms=as_count(usage.get("duration")),
        )
        return [event]
