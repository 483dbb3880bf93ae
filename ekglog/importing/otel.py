"""OpenTelemetry GenAI spans in OTLP/JSON.

A span may name its conversation only through an ancestor, and ancestors end, and so are written, last. The file is
therefore read twice: for the tree, then for the events.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson

from ekglog.base.times import parse_time
from ekglog.events import Event, coerce
from ekglog.readers.event_fields import Circumstances
from ekglog.readers.format import FileStart, Format, SkippedRecords, file_time, in_time_order
from ekglog.readers.objects import head, read_objects
from ekglog.readers.results import ToolResult, elapsed_ms, filled, tool_event
from ekglog.readers.scratch import Scratch, fingerprint
from ekglog.readers.turns import as_id
from ekglog.readers.values import Record, as_object, as_objects, as_text, json_text

NAME = "otel"
_KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "embeddings"), "llm"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow"), "task"),
    "execute_tool": "tool",
}
# The attributes that a model call's fields come from, the current name first.
_ModelField = Literal["provider", "model", "tokens_in", "tokens_out", "http_status"]
_MODEL_FIELDS: dict[_ModelField, tuple[str, ...]] = {
    "provider": ("gen_ai.provider.name", "gen_ai.system"),
    "model": ("gen_ai.request.model", "gen_ai.response.model"),
    "tokens_in": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    "tokens_out": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    "http_status": ("http.response.status_code", "http.status_code", "error.type"),
}
_CANCELLATIONS = ("CancelledError", "KeyboardInterrupt", "AbortError")
_MOST_ANCESTORS = 100
_SORTING_WINDOW = 5000


class _Span(NamedTuple):
    id: str
    record: Record
    attributes: Record
    kind: str


class _Node(NamedTuple):
    id: str
    parent: str
    is_agent: bool
    conversation: str
    agent: str


def detect(path: Path) -> bool:
    return any(isinstance(_get(record, "resourceSpans"), list) for record in head(path))


def start(path: Path) -> FileStart | None:
    span = next(_spans(path, SkippedRecords()), None)
    return span and FileStart(parse_time(_get(span.record, "startTimeUnixNano")) or file_time(path), str(path))


def events(path: Path, skipped_records: SkippedRecords) -> Iterator[Event]:
    with closing(Scratch()) as tree:
        # The second reading meets the same fault, after the events before it.
        with suppress(OSError):
            for span in _spans(path, SkippedRecords()):
                tree.put(span.id, orjson.dumps(tuple(_node(span))))
        default_time = file_time(path)
        found = (_event(span, tree, default_time) for span in _spans(path, skipped_records) if span.kind)
        yield from in_time_order(found, _SORTING_WINDOW)


FORMAT = Format(NAME, detect, start, events, aliases=("otlp",))


def _spans(path: Path, skipped_records: SkippedRecords) -> Iterator[_Span]:
    for batch, *_ in read_objects(path, skipped_records):
        for resource in as_objects(_get(batch, "resourceSpans")):
            for scope in as_objects(_get(resource, "scopeSpans") or _get(resource, "instrumentationLibrarySpans")):
                for span in as_objects(scope.get("spans")):
                    attributes = _attributes(span.get("attributes"))
                    span_id = _key(span, "spanId") or fingerprint(span)
                    yield _Span(span_id, span, attributes, _kind(attributes))


def _kind(attributes: Record) -> str:
    if operation := as_text(attributes.get("gen_ai.operation.name")):
        return _KINDS.get(operation.strip().lower(), "")
    return "tool" if "gen_ai.tool.name" in attributes else "llm" if "gen_ai.request.model" in attributes else ""


def _node(span: _Span) -> _Node:
    conversation = as_id(span.attributes.get("gen_ai.conversation.id") or span.attributes.get("session.id"))
    agent = as_id(span.attributes.get("gen_ai.agent.name") or span.attributes.get("gen_ai.agent.id"))
    return _Node(span.id, _key(span.record, "parentSpanId"), span.kind == "task", conversation, agent)


def _event(span: _Span, tree: Scratch, default_time: float) -> Event:
    lineage = [_node(span)]
    while len(lineage) < _MOST_ANCESTORS and (parent := tree.get(lineage[-1].parent)):
        lineage.append(_Node(*orjson.loads(parent)))
    named = next((node.conversation for node in lineage if node.conversation), "")
    session = named or span.id.partition(":")[0]
    agents = [node.id.rpartition(":")[2] for node in lineage if node.is_agent]
    began, ended = (parse_time(_get(span.record, key)) for key in ("startTimeUnixNano", "endTimeUnixNano"))
    fields: Circumstances = {
        "id": f"{NAME}:{span.id}",
        "time": ended or began or default_time,
        "session": session,
        "task_id": f"{session}/{agents[0]}" if len(agents) > 1 else None,
        "agent": next((node.agent for node in lineage if node.agent), None),
        "duration_ms": elapsed_ms(began, ended),
    }
    outcome, attributes = _outcome(span), span.attributes
    if span.kind == "tool":
        name = as_text(attributes.get("gen_ai.tool.name")) or as_text(span.record.get("name")).partition(" ")[2]
        return tool_event(name, attributes.get("gen_ai.tool.call.arguments"), outcome, **fields)
    # An agent's span repeats the provider and the tokens of its model calls.
    for field, keys in _MODEL_FIELDS.items() if span.kind == "llm" else ():
        fields[field] = next(filter(None, (coerce(field, attributes.get(key)) for key in keys)), None)
    return filled(kind=span.kind, status=outcome.status, log=outcome.text, **fields)


def _outcome(span: _Span) -> ToolResult:
    status, error_type = as_object(span.record.get("status")), as_id(span.attributes.get("error.type"))
    result = span.attributes.get("gen_ai.tool.call.result") or ""
    result = result if isinstance(result, str) else json_text(result)
    if as_id(status.get("code")).upper() not in ("2", "STATUS_CODE_ERROR", "ERROR") and not error_type:
        return ToolResult("success", result)
    raised = [event for event in as_objects(span.record.get("events")) if event.get("name") == "exception"]
    exception = _attributes(raised[-1].get("attributes")) if raised else {}
    kind, message = (as_text(exception.get(f"exception.{part}")) for part in ("type", "message"))
    text = f"{kind}: {message}" if kind and message else as_text(status.get("message")) or message or result
    cancelled = (kind or error_type).endswith(_CANCELLATIONS)
    return ToolResult("cancelled" if cancelled else "error", text or kind or error_type)


def _attributes(pairs: object) -> Record:
    if isinstance(pairs, dict):
        return pairs
    return {as_text(pair.get("key")): _value(pair.get("value")) for pair in as_objects(pairs)}


def _value(wrapped: object) -> object:
    if not isinstance(wrapped, dict):
        return wrapped
    if array := as_object(_get(wrapped, "arrayValue")):
        return [_value(item) for item in as_objects(array.get("values"))]
    if pairs := as_object(_get(wrapped, "kvlistValue")):
        return _attributes(pairs.get("values"))
    return next(iter(wrapped.values()), None)


def _key(span: Record, id_field: str) -> str:
    span_id = as_id(_get(span, id_field))
    return span_id and f"{as_id(_get(span, 'traceId'))}:{span_id}".lower()


def _get(record: Record, name: str) -> Any:
    """Return a field by its JSON name, or by its name in the protocol's definition, which some exporters write."""
    if name in record:
        return record[name]
    return record.get("".join(f"_{char.lower()}" if char.isupper() else char for char in name))
