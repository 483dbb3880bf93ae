"""Takes secrets out of text, and leaves error messages and code readable.

Each rule runs only on a text that holds one of its keywords, so most text compiles and runs few patterns. A pattern
either consumes what it scans or scans a bounded stretch, so time is linear.
"""

import shlex
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ekglog.core.redact import known, named, operands, options, piped, spoken
from ekglog.core.redact.names import holds_secret
from ekglog.core.redact.private_keys import private_keys
from ekglog.core.redact.rules import Rules, pattern
from ekglog.core.redact.suspects import suspects

REDACTED = "[REDACTED]"

_DEEPEST = 250  # Past any nesting that the log accepts, and short of Python's recursion limit.
_REMEMBERED_CHARS = 2000
_INVISIBLE = r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|[\0\x1b]"
_HASH_OR_TIME = "0123456789abcdef-:.TZ"
_BARE_ID = r"(?!.*://|.*:\d+:.*:)[\w.:/|#~+-]*"
_ID_FIELD = r"(?i:.*(?:ids?|name|path|batch|session|cursor))"
_LABELS = (("key", "value"), ("name", "value"), ("Key", "Value"), ("Name", "Value"), ("ParameterKey", "ParameterValue"))
_COMMAND_NAMES = ("command", "cmd", "input", "script")
_RULES = Rules(*known.RULES, *options.RULES, named.RULE, operands.RULE, piped.RULE, spoken.RULE)


def redact(text: str) -> str:
    """Return the text with each secret replaced by `[REDACTED]`. Redacting twice changes nothing more.

    A text that is one bare word may be the id of a call or a session, so looking random is not enough to hide it.
    """
    if len(text) <= 40 and not text.strip(_HASH_OR_TIME):
        return text
    return _redact_repeated(text) if len(text) <= _REMEMBERED_CHARS else _redact(text)


def redact_content(text: str) -> str:
    """Redact a text that is known to be no id, such as a command's output."""
    return redact(text) if " " in text else redact(f" {text}").removeprefix(" ")


def _redact(text: str) -> str:
    if spans := _find(text):
        text = _hidden(text, spans)
    if "\x1b" in text or "\0" in text:
        # Whoever shows the text drops these, which joins up a secret that `grep --color` or UTF-16 had split.
        joined = pattern(_INVISIBLE).sub("", text)
        if (hidden := _hidden(joined, _find(joined))) != joined:
            return hidden
    return text


# Names and paths recur in event after event, and an excerpt comes by again when its event is written.
_redact_repeated = lru_cache(maxsize=4096)(_redact)


def _hidden(text: str, spans: list[tuple[int, int]]) -> str:
    # Hiding one secret can uncover the edge of another.
    for _ in range(8):
        if not spans:
            break
        pieces: list[str] = []
        done = 0
        for start, end in sorted(spans):
            if start > done or not pieces:
                pieces += (text[done:start], REDACTED)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
        spans = _find(text)
    return text


def redact_value(value: Any) -> Any:
    """Return a copy of a JSON-like value with its strings, its keys and the values of secret names redacted."""
    return _walk(None, value, _DEEPEST)


def _walk(name: object, value: Any, depth: int) -> Any:
    if not depth or _holds_secret(name, value):
        return REDACTED
    if isinstance(value, str):
        is_content = isinstance(name, str) and not pattern(_ID_FIELD).fullmatch(name[-20:])
        return redact_content(value) if is_content else redact(value)
    if isinstance(value, dict):
        # Headers and variables are often listed as {"name": ..., "value": ...}.
        names = {key: value[label] for label, key in _LABELS if label in value}
        return {
            redact(key) if isinstance(key, str) else key: _walk(names.get(key, key), item, depth - 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        value = _as_command(name, value)
        flags = (word if isinstance(word, str) and word[:2] == "--" and "=" not in word else None for word in value)
        return [_walk(flag, item, depth - 1) for flag, item in zip((None, *flags), value, strict=False)]
    return value


def _as_command(name: object, words: Sequence[Any]) -> Sequence[Any]:
    """Redact a list of arguments as the one line that it stands for, since `-p` means something only in its command."""
    if not all(isinstance(word, str | int) for word in words):
        return words
    typed = [str(word) for word in words]
    if name not in _COMMAND_NAMES and not any(word[:1] == "-" for word in typed):
        return words
    # A word that holds a script is redacted by itself, since quoting would garble it.
    line = shlex.join(redact(word) if " " in word else word for word in typed)
    if (hidden := redact(line)) == line:
        return words
    try:
        return shlex.split(hidden)
    except ValueError:
        return hidden.split(" ")


def _holds_secret(name: object, value: object) -> bool:
    if not isinstance(name, str) or not value or value is True:
        return False
    return _has_keyword(name[-60:]) and holds_secret(name[-60:], value)


@lru_cache(maxsize=4096)
def _has_keyword(name: str) -> bool:
    return any(word in name.lower() for word in named.KEYWORDS)


def _find(text: str) -> list[tuple[int, int]]:
    spans = list(private_keys(text)) if "PRIVATE KEY" in text else []
    if "\\" in text:  # A continued line is one line. Blanks take the place of the break, so that offsets hold.
        text = text.replace("\\\n", "  ").replace("\\\r\n", "   ").replace("  \t", "   ")
    data = text.encode("ascii", "replace")  # One byte for each character, so that offsets hold.
    spans += _RULES.find(text, data.lower().decode())
    if " " in text or not pattern(_BARE_ID).fullmatch(text):
        spans += suspects(text, data)
    return spans
