"""Builds traces with the real OpenTelemetry SDK."""

from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

MCP_CLIENT = {"mcp.method.name": "tools/call"}


def gen_ai(operation, **names):
    return {"gen_ai.operation.name": operation} | {f"gen_ai.{key}.name": name for key, name in names.items()}


def inference(kind, **names):
    return {"openinference.span.kind": kind} | {f"{key}.name": name for key, name in names.items()}


def request(spans):
    return encode_spans(spans).SerializeToString()


class Trace:
    def __init__(self):
        self._exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self._tracer = provider.get_tracer("test")

    @property
    def spans(self):
        return list(self._exporter.get_finished_spans())

    @contextmanager
    def span(self, name, attributes=None, error=None):
        with self._tracer.start_as_current_span(name, attributes=attributes) as span:
            yield
            if error is not None:
                span.set_status(StatusCode.ERROR, error)

    def leaf(self, *arguments, **options):
        with self.span(*arguments, **options):
            pass

    def mcp_call(self, tool, error=None):
        with self.span(f"MCP send tools/call {tool}", MCP_CLIENT, None if error is None else ""):
            self.leaf("server", MCP_CLIENT | gen_ai("execute_tool", tool=tool), error)
