"""Reads how a span ended."""

import ast
import re
import warnings

from ekglog.clients.readers.results import ToolResult
from ekglog.clients.readers.turns import as_id
from ekglog.clients.readers.values import as_object, as_text, content_text, json_text, parse_object
from ekglog.clients.spans.otlp import Span
from ekglog.core.events import coerce

# The last four pause a run for a person.
_CANCELLATIONS = (
    *("CancelledError", "KeyboardInterrupt", "AbortError"),
    *("GraphInterrupt", "NodeInterrupt", "ApprovalRequired", "CallDeferred"),
)
# These stand in for any error at all, so as text they would join failures that have nothing in common.
_PLACEHOLDER = re.compile(
    r"(?:[\w. ]{1,60}[.:] )?Error details are redacted\.?|tool_error|_OTHER|__REDACTED__"
    r"|An error occurred while running the tool\.(?: Please try again\.)?"
)
# The OpenAI Agents SDK's spans say where the error arose, and then give its details as a Python dict.
_WRAPPED = re.compile(r"[A-Za-z ()-]{1,80}: (\{.{1,20000}\})", re.DOTALL)
_STATUS_KEYS = ("http.response.status_code", "http.status_code", "error.type")
_STATED_STATUS = re.compile(
    r"(?i)(?:\b(?:error code|status[_ ]?code|http(?: error| status)?|(?:client|server) error)|(?P<bare>^(?:[\w.]+:)?))"
    r"""[ :='"]{0,3}(?P<status>[45]\d\d)(?![\w-]|\.\d| (?:tokens|ms|bytes))"""
)
_MESSAGE_CHARS = 500


def outcome_of(span: Span) -> ToolResult:
    """Return the span's status with its result or its error. An error that says nothing has no text."""
    error_type = as_id(span.attributes.get("error.type"))
    result = _result(span)
    if not span.failed and not error_type:
        return result
    kind, message = (as_text(span.exception.get(f"exception.{part}")) for part in ("type", "message"))
    raised = f"{kind}: {message}" if kind and message else ""
    texts = (raised, _unwrapped(span.message), message, result.text, kind, error_type)
    text = next((text for text in texts if text and not _PLACEHOLDER.fullmatch(text)), "")
    return ToolResult("cancelled" if (kind or error_type).endswith(_CANCELLATIONS) else "error", text)


def http_status_of(span: Span, outcome: ToolResult, *, is_model_call: bool) -> int | None:
    """Return the HTTP status that an attribute gives, or that the error states."""
    if outcome.status != "error" and not is_model_call:
        return None
    for key in _STATUS_KEYS:
        if 100 <= (status := coerce("http_status", span.attributes.get(key)) or 0) < 600:
            return status
    if outcome.status != "error":
        return None
    first_line, _, rest = outcome.text.partition("\n")
    # A tool's longer output may quote any status, as a failing test does.
    stated = _STATED_STATUS.search(first_line[:_MESSAGE_CHARS])
    if stated and (is_model_call or (not rest and stated["bare"] is None)):
        return int(stated["status"])
    types = (span.exception.get("exception.type"), span.attributes.get("error.type"))
    return 429 if is_model_call and any(as_text(each).endswith("RateLimitError") for each in types) else None


def _result(span: Span) -> ToolResult:
    is_tool = as_text(span.attributes.get("openinference.span.kind")).upper() == "TOOL"
    value = span.attributes.get("gen_ai.tool.call.result") or (is_tool and span.attributes.get("output.value")) or ""
    text = value if isinstance(value, str) else json_text(value)
    # LangChain's result is a whole ToolMessage, which alone tells of an error that the tool handled.
    if is_tool and text.startswith("{") and (message := parse_object(text)) and message.get("type") == "tool":
        message = as_object(message.get("data")) or message
        if "content" in message:
            return ToolResult(
                "error" if message.get("status") == "error" else "success", content_text(message["content"])
            )
    return ToolResult("success", text)


def _unwrapped(message: str) -> str:
    if not (wrapped := _WRAPPED.fullmatch(message)):
        return message
    try:
        with warnings.catch_warnings(action="ignore"):
            details = ast.literal_eval(wrapped[1])
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return message
    is_wrapper = isinstance(details, dict) and details.keys() <= {"error", "tool_name", "name"}
    return (as_text(details.get("error")) if is_wrapper else "") or message
