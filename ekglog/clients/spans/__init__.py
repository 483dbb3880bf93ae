"""Turns OpenTelemetry spans into events, for the importer and the server alike."""

from ekglog.clients.spans.otlp import Span, decode_request
from ekglog.clients.spans.reader import SpanReader

__all__ = ["Span", "SpanReader", "decode_request"]
