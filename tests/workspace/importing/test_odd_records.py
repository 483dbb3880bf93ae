"""Whatever value stands anywhere in a record, the adapter gives events that can be written."""

import pytest

from ekglog.clients.formats.registry import FORMATS
from ekglog.clients.readers.format import SkippedRecords
from ekglog.state.log.append import encode
from tests.clients.transcripts import write
from tests.workspace.importing.samples import chat_exchange, pi_exchange, pi_header, span, span_batch

ODD = [None, True, -1, 10**400, float("nan"), "", "\ud83d", [], [[1], {}], {"x": [10**30]}]
RAISED = {"name": "exception", "attributes": [{"key": "exception.type", "value": {"arrayValue": {"values": [{}]}}}]}
SAMPLES = {
    "pi": [pi_header(), *pi_exchange(1, "c1", "boom", isError=True, details={"exitCode": 1, "status": "failed"})],
    "openai": [{"id": "r1", "messages": [{"role": "user", "content": "go"}, *chat_exchange({"error": "no"})]}],
    "otel": [span_batch(span(1, "01", "execute_tool", "02", status={"code": 2}, events=[RAISED]))],
    "ekglog": [{"id": "e1", "time": 1, "kind": "tool", "status": "ok", "args": {"a": 1}, "source": "x", "more": 1}],
}


def mutations(value):
    yield from ODD
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        for changed in mutations(item):
            copy = value.copy()
            copy[key] = changed
            yield copy


@pytest.mark.parametrize("name", SAMPLES)
def test_no_value_crashes_an_adapter(tmp_path, name):
    format = FORMATS[name]
    for records in mutations(SAMPLES[name]):
        path = write(tmp_path / "file", records if isinstance(records, list) else [records])
        for other in FORMATS.values():
            other.detect(path)
        for event in format.events(path, SkippedRecords()) if format.start(path) else ():
            assert isinstance(event["id"], str) and event["time"] >= 0 and encode(event)
