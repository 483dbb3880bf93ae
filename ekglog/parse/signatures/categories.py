"""Says what kind of failure an error text reports. Only a text's head and tail are read, to bound the time."""

from functools import lru_cache

from ekglog.core.kinds import Category, Kind
from ekglog.parse.signatures import category_providers as providers
from ekglog.parse.signatures import category_tools as tools
from ekglog.parse.signatures.category_phrases import SearchText
from ekglog.parse.signatures.pages import is_block_page
from ekglog.parse.signatures.regexes import regex, rewrite
from ekglog.parse.signatures.waits import stated_wait

_EDGE_CHARS = 4_000
_SHORT_CHARS = 500
_LONGEST_RATE_WAIT_SEC = 3_600
_PASSING = (Category.RATE_LIMIT, Category.OVERLOADED, Category.SERVER_ERROR, Category.TIMEOUT)
# These words say nothing about the failure.
_NOISE = (
    (("\x1b",), r"\x1b\[[0-?]{0,40}[@-~]", ""),
    (("://",), r"://[^\s\"'\\)]*", ""),  # A link to "rate-limits" or "billing" comes with errors of every kind.
    (('File "', "  at ", " |"), r'^(?: {1,8}File ".*(?:\n {4}.*)*| {2,8}at .*|[ >]{0,8}\d{1,6} {1,4}\|.*)', ""),
)
_ESCAPE = r"\\{1,4}u([0-9a-fA-F]{4})"
# Ids, and the numbers that no rule names. Masking them lets the repeats of an error share one cached answer.
# A number that a new rule names must be exempted here, unless it is from 400 to 599.
_VARYING = (
    r"[0-9](?:(?=[0-9a-f]{0,7}-[0-9a-f]{4}-)[0-9a-f-]{11,}|[A-Za-z]*+[0-9][A-Za-z0-9]{6,}"
    r"|(?<![0-9].)(?!(?:(?<=0)|(?<=[45])[0-9]{2}|(?<=1)(?:24|27|37)|(?<=6)0|(?<=8)6400)(?![0-9]))[0-9]*)"
)
_STATUS = (
    r"(?:\A|\b(?:error|exception|status|code|http|http/[\d.]{1,3}|returned|response|failed)|status_?code|[a-z]error"
    r"|<title>|[\[(|])"
    r"""[\\"' :=(\[<-]{0,6}([45]\d\d)(?![\w-]|[.,]\d| (?:tokens|ms|bytes))"""
)


def categorize(text: str, *, kind: str | None = None, http_status: int | None = None) -> Category:
    """Return the category of an error, or `UNKNOWN`.

    `kind` is "llm" for a model call's error and "tool" for a tool's output; with any other, the text shows which it is.
    The text outranks `http_status`, which decides when the text says nothing.
    """
    if len(text) > 2 * _EDGE_CHARS:
        text = f"{text[:_EDGE_CHARS]}\n{text[-_EDGE_CHARS:]}"
    if "\\" in text:
        text = regex(_ESCAPE).sub(lambda match: chr(int(match[1], 16)), text).replace("\\n", "\n")
    masked = regex(_VARYING).sub("1", text)
    category = (_remembered if len(masked) <= _SHORT_CHARS else _decide)(masked, kind, http_status)
    # Whatever a provider calls it, a limit that lifts only after hours is a cap for the day or the plan.
    if category == Category.RATE_LIMIT and kind != Kind.TOOL and (stated_wait(text) or 0) > _LONGEST_RATE_WAIT_SEC:
        return Category.QUOTA
    return Category(category)


def _decide(text: str, kind: str | None, http_status: int | None) -> str:
    words = SearchText(rewrite(text, _NOISE))
    category = _by_words(words, kind, http_status)
    # A page's prose sounds like any refusal. But a tool may well print a page, or fail on one.
    is_doubtful = category not in _PASSING if kind == Kind.LLM else category == Category.AUTH
    return Category.NETWORK if is_doubtful and is_block_page(words, http_status or _status_in(words)) else category


def _by_words(words: SearchText, kind: str | None, http_status: int | None) -> str:
    if kind == Kind.LLM:
        return _of_model_call(words, http_status) or Category.UNKNOWN
    verdict = words.first(tools.VERDICTS)
    if kind == Kind.TOOL:
        return verdict or words.first(tools.CAUSES) or tools.BY_STATUS.get(http_status or 0, Category.UNKNOWN)
    # A local model server runs out of memory too, and a client may quote a parser; but only a tool runs tests.
    if verdict and not (verdict == "resource" or (verdict == "build_error" and len(words.text) <= _SHORT_CHARS)):
        return verdict
    # Any service can lack a page, so that status alone is no sign of a model call.
    is_telling = http_status and (http_status not in (404, 410) or words.first(providers.CAUSES))
    if (is_telling or words.has(providers.MODEL_CALL)) and (category := _of_model_call(words, http_status)):
        return category
    if verdict or words.has(tools.LOCAL):
        return verdict or words.first(tools.CAUSES) or Category.UNKNOWN
    if category := words.first(providers.CAUSES) or words.first(tools.CAUSES) or _by_envelope(words, None):
        return category
    is_message = len(words.text) <= _SHORT_CHARS and words.has(providers.MODEL_WORDS)
    return (is_message and words.first(providers.HINTS)) or Category.UNKNOWN


_remembered = lru_cache(maxsize=4096)(_decide)


def _of_model_call(words: SearchText, http_status: int | None) -> str | None:
    return words.first(providers.CAUSES) or _by_envelope(words, http_status) or words.first(providers.HINTS)


def _by_envelope(words: SearchText, http_status: int | None) -> str | None:
    """Categorize a message that names no cause. A status with one meaning says more than "Bad Request" does."""
    by_status = _by_status(http_status) or _by_status(_status_in(words))
    if by_status not in (None, "bad_request", "server_error"):
        return by_status
    return words.first(providers.ENVELOPES) or by_status


def _status_in(words: SearchText) -> int | None:
    match = regex(_STATUS).search(words.text.lower())
    return int(match[1]) if match else None


def _by_status(status: int | None) -> str | None:
    if status is None or not 400 <= status < 600:
        return None
    named = (category for category, statuses in providers.STATUSES.items() if status in statuses)
    return next(named, "bad_request" if status < 500 else "server_error")
