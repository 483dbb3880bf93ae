"""Redacts an event where it enters: as ekglog appends it, and as a line of the log is read.

No line is taken on trust, since any program may append one and older releases hid less. What follows the reading
redacts nothing, until text passes `outgoing` on its way to another session.
"""

from functools import lru_cache
from typing import Any, cast

from ekglog.core.events import Event
from ekglog.core.redact import redact, redact_value
from ekglog.core.text import excerpt, one_line, safe_log, safe_name

# Rows are kept under these, and a query finds them by passing what it brings through `safe_name`.
_NAMES = frozenset(
    (
        *("task_id", "session", "channel", "source", "provider", "model", "agent", "tool"),
        *("task_type", "strategy", "item", "value", "host", "relayed"),
    )
)
# These are only ever compared, and reach the store as checksums.
_IDS = frozenset(("id", "batch", "result_digest"))
_NEVER_STORED = _IDS | {"time", "kind"}
_LONGEST_NAME = 4000
_SUMMARY_CHARS = 300


def redacted(field: str, value: Any) -> Any:
    """Return the value of one of an event's fields without its secrets."""
    if type(value) is not str:
        return redact_value(value) if type(value) is dict else value
    if field == "log":
        return safe_log(value)
    hidden = redact(value)
    # Two names that differ only in a secret must stay two.
    return safe_name(value) if hidden != value and (field in _NAMES or field in _IDS) else hidden


def as_read(event: Event) -> Event:
    """Return a settled event from the log with its texts fit to store, and each name on one short line."""
    safe: dict[str, Any] = dict(event)
    for field, value in safe.items():
        if field in _NEVER_STORED:
            continue
        if field in ("log", "errsig"):
            safe[field] = safe_log(value)
        elif type(value) is str:
            safe[field] = _short_text(field, value if len(value) <= _LONGEST_NAME else excerpt(value, _LONGEST_NAME))
        elif type(value) is dict:
            safe[field] = redact_value(value)
    return cast(Event, safe)


@lru_cache(maxsize=256)
def checkout_name(checkout: str) -> str:
    """Return the name that rows are kept under for a checkout, whether its path has been redacted yet or not."""
    return safe_name(redact(checkout))


@lru_cache(maxsize=4096)
def _short_text(field: str, text: str) -> str:
    if field == "summary":
        return one_line(excerpt(text, _LONGEST_NAME), _SUMMARY_CHARS)
    return safe_name(text) if field in _NAMES else str(redacted(field, text))
