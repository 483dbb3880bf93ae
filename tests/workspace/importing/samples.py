"""Made-up records of the importable formats, and a way to read them."""

import json

from ekglog.clients.readers.format import SkippedRecords
from ekglog.core.times import format_time
from tests.clients.transcripts import EPOCH


def read(format, path):
    skipped_records = SkippedRecords()
    assert format.detect(path) or format.might_be(path)
    return list(format.events(path, skipped_records)), skipped_records


def pick(events, *names):
    return [tuple(event.get(name) for name in names) for event in events]


def ids(format, path):
    return [event["id"] for event in read(format, path)[0]]


def pi_header(session="p1"):
    return {"type": "session", "id": session, "timestamp": format_time(EPOCH), "cwd": "/src/app"}


def pi_message(at, role, **fields):
    message = {"role": role, "timestamp": (EPOCH + at - 1) * 1000, **fields}
    return {"type": "message", "timestamp": format_time(EPOCH + at), "message": message}


def pi_exchange(at, call_id, text, **fields):
    call = {"type": "toolCall", "id": call_id, "name": "bash", "arguments": {"command": "make"}}
    usage = {"input": 3, "cacheRead": 10, "output": 5, "cost": {"total": 0.25}}
    return [
        pi_message(at, "assistant", content=[call], provider="alpha", model="a-1", usage=usage, stopReason="toolUse"),
        pi_message(at + 1, "toolResult", toolCallId=call_id, content=[{"type": "text", "text": text}], **fields),
    ]


def chat_call(call_id, command="make"):
    function = {"name": "terminal", "arguments": json.dumps({"command": command})}
    return {"id": call_id, "type": "function", "function": function}


def chat_exchange(text, call_id="call_1", command="make"):
    return [
        {"role": "assistant", "content": None, "tool_calls": [chat_call(call_id, command)]},
        {"role": "tool", "tool_call_id": call_id, "content": text},
    ]


def span(at, span_id, operation, parent=None, attributes=(), **fields):
    pairs = {"gen_ai.operation.name": operation, **dict(attributes)}
    values = {key: {"intValue" if type(value) is int else "stringValue": str(value)} for key, value in pairs.items()}
    return {
        "traceId": "ab12",
        "spanId": span_id,
        "parentSpanId": parent,
        "startTimeUnixNano": str((EPOCH + at - 1) * 10**9),
        "endTimeUnixNano": str((EPOCH + at) * 10**9),
        "attributes": [{"key": key, "value": value} for key, value in values.items()],
        **fields,
    }


def span_batch(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}
