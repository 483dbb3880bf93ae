import gzip
import sys

import pytest

from ekglog import Workspace
from ekglog.clients.formats.otlp_binary import is_binary
from ekglog.clients.readers.records import zstd
from ekglog.core.errors import EkglogError
from ekglog.workspace.importing.importer import import_paths
from tests.clients.spans.traces import Trace, gen_ai, inference, request


def framed(spans, pack=bytes):
    bodies = [pack(request([span])) for span in spans]
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


@pytest.fixture
def spans():
    trace = Trace()
    with trace.span("run", gen_ai("invoke_agent")):
        trace.leaf("chat", gen_ai("chat"))
        with trace.span("pay", inference("TOOL")):
            trace.mcp_call("pay", "declined")
    return trace.spans


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "project").mkdir()
    return Workspace(tmp_path / "project")


@pytest.fixture
def load(tmp_path, workspace):
    def load(content):
        (tmp_path / "spans").write_bytes(content)
        return import_paths(workspace, [tmp_path / "spans"], warn=print)

    return load


def test_every_binary_form_gives_the_same_events(load, spans):
    first = load(request(spans))
    assert (first.imported, first.tool_calls, first.errors) == (3, 1, 1)
    for form in (
        gzip.compress(request(spans)),
        framed(spans),
        gzip.compress(framed(spans)),
        framed(spans, zstd.compress),
    ):
        again = load(form)
        assert (again.imported, again.duplicates, again.failed) == (0, 3, [])


def test_a_file_that_is_still_being_written_is_finished_by_a_second_import(load, spans):
    cut = load(framed(spans)[:-5])
    assert cut.imported == 2 and "cut short" in cut.failed[0].cause
    assert load(framed(spans)).imported == 1


def test_a_missing_extra_is_named(load, spans, monkeypatch):
    body = request(spans)
    monkeypatch.setitem(sys.modules, "opentelemetry.proto.collector.trace.v1.trace_service_pb2", None)
    assert "pip install '.[otlp]'" in load(body).failed[0].cause


def test_text_that_starts_with_a_newline_is_not_protobuf(load, tmp_path):
    with pytest.raises(EkglogError, match="known format"):
        load(b'\n{\n"a": 1}')
    assert not is_binary(tmp_path / "spans")


def test_redacted_errors_become_no_lesson(load, workspace):
    trace = Trace()
    for number in range(6):
        with trace.span("run", inference("AGENT")):
            for tool in ("pay", "ship"):
                call = inference("TOOL", tool=tool) | {"input.value": f'{{"order": {number}}}'}
                trace.leaf(tool, call, "Tool execution failed. Error details are redacted.")
                trace.leaf(tool, call | {"input.value": f'{{"order": {number}, "force": true}}'})
    assert load(request(trace.spans)).errors == 12
    assert not workspace.lessons(all=True)
