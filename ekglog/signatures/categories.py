"""Says what kind of failure an error text reports. Pure, and bounded in time: only a text's head and tail are read."""

from __future__ import annotations

import re
from functools import cache

from ekglog.signatures import category_providers as providers
from ekglog.signatures import category_tools as tools
from ekglog.signatures.category_phrases import Phrases, Words
from ekglog.signatures.waits import stated_wait

PROVIDER_CATEGORIES = (
    "rate_limit",
    "quota",
    "auth",
    "context_overflow",
    "overloaded",
    "server_error",
    "timeout",
    "network",
    "content_filter",
    "model_not_found",
    "bad_request",
)
TOOL_CATEGORIES = (
    "not_found",
    "permission",
    "test_failure",
    "build_error",
    "lint_error",
    "edit_mismatch",
    "usage",
    "conflict",
    "resource",
    "exception",
    "timeout",
    "network",
    "auth",
    "rate_limit",
)
UNKNOWN = "unknown"

_EDGE_CHARS = 4_000
_LONGEST_RATE_WAIT_SEC = 3_600
_TABLES = {
    "clear": providers.CLEAR,
    "envelopes": providers.ENVELOPES,
    "hints": providers.HINTS,
    "model_call": providers.MODEL_CALL,
    "verdicts": tools.VERDICTS,
    "local": tools.LOCAL,
    "causes": tools.CAUSES,
}
# A trigger, and a pattern for words that say nothing about the failure.
_NOISE = (
    ("\x1b", r"\x1b\[[0-?]{0,40}[@-~]"),
    ("://", r"://[^\s\"'\\)]*"),  # A link to "rate-limits" or "billing" comes with errors of every kind.
    ('File "', r'(?m)^ {1,8}File ".*(?:\n {4}.*)*'),
    ("  at ", r"(?m)^ {2,8}at .*"),
    (" |", r"(?m)^[ >]{0,8}\d{1,6} {1,4}\|.*"),
)
_STATUS = (
    r"(?:^|\b(?:error|exception|status|code|http|http/[\d.]{1,3}|returned|response|failed)|status_?code|[a-z]error|[\[(|])"
    r"""[\\"' :=(\[<-]{0,6}([45]\d\d)(?![\w-]|[.,]\d| (?:tokens|ms|bytes))"""
)

_pattern = cache(re.compile)


def categorize(text: str, *, kind: str | None = None, http_status: int | None = None) -> str:
    """The category of an error, or "unknown".

    `kind` is "llm" for a model call's error and "tool" for a tool's output; with any other, the text shows which it is.
    The text outranks `http_status`, which decides when the text says nothing.
    """
    words = Words(_without_noise(text))
    if kind == "llm":
        return _of_model_call(words, http_status) or UNKNOWN
    verdict = _table("verdicts").first(words)
    if kind == "tool":
        return verdict or _table("causes").first(words) or tools.BY_STATUS.get(http_status or 0, UNKNOWN)
    if verdict in ("test_failure", "edit_mismatch"):
        return verdict
    if (http_status or _table("model_call").first(words)) and (category := _of_model_call(words, http_status)):
        return category
    if verdict or _table("local").first(words):
        return verdict or _table("causes").first(words) or UNKNOWN
    return _clear_cause(words) or _table("causes").first(words) or _by_envelope(words, None) or UNKNOWN


def _of_model_call(words: Words, http_status: int | None) -> str | None:
    return _clear_cause(words) or _by_envelope(words, http_status) or _table("hints").first(words)


def _clear_cause(words: Words) -> str | None:
    category = _table("clear").first(words)
    # Whatever it is called, a limit that lifts only after hours is a cap for the day or the plan.
    if category == "rate_limit" and (stated_wait(words.text) or 0) > _LONGEST_RATE_WAIT_SEC:
        return "quota"
    return category


@cache
def _table(name: str) -> Phrases:
    return Phrases(_TABLES[name])


def _without_noise(text: str) -> str:
    if len(text) > 2 * _EDGE_CHARS:
        text = f"{text[:_EDGE_CHARS]}\n{text[-_EDGE_CHARS:]}"
    if "\\" in text:
        text = (
            _pattern(r"\\{1,4}u([0-9a-fA-F]{4})").sub(lambda match: chr(int(match[1], 16)), text).replace("\\n", "\n")
        )
    for trigger, source in _NOISE:
        if trigger in text:
            text = _pattern(source).sub("", text)
    return text


def _by_envelope(words: Words, http_status: int | None) -> str | None:
    """For a message that names no cause. A status that has one meaning says more than "Bad Request" or "Server Error"."""
    by_status = _by_status(http_status) or _by_status(_status_in(words))
    if by_status not in (None, "bad_request", "server_error"):
        return by_status
    return _table("envelopes").first(words) or by_status


def _status_in(words: Words) -> int | None:
    match = _pattern(_STATUS).search(words.text.lower())
    return int(match[1]) if match else None


def _by_status(status: int | None) -> str | None:
    if status is None or not 400 <= status < 600:
        return None
    return providers.BY_STATUS.get(status) or ("bad_request" if status < 500 else "server_error")
