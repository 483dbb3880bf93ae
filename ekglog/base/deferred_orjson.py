"""Stands in for orjson in the hook, whose few small texts take less time to read than orjson takes to import.

Results are orjson's, byte for byte, but for the words of an error. The standard library does the work only where the
two agree, and only until there has been enough of it to repay the import. All else, and any other name, is passed to
orjson itself, so a caller may use all of its interface. At worst that costs the import, which
`tests/hook/test_imports.py` would notice.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

# orjson's errors are of these classes, and its options have these values.
JSONDecodeError = json.JSONDecodeError
JSONEncodeError = TypeError
OPT_NON_STR_KEYS = 4
OPT_SORT_KEYS = 32

# The standard library takes about as long over this many values as orjson takes to import.
_MOST_VALUES = 20_000
_MOST_BRACKETS = 1000
_DEEPEST = 50
_values_handled = 0


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    import orjson

    return getattr(orjson, name)


def loads(data: bytes | bytearray | str) -> Any:
    if _is_worth_avoiding():
        try:
            text = str(data.encode() if isinstance(data, str) else data, "utf-8")
            # orjson refuses half of a surrogate pair, and deep nesting.
            if "\\ud" not in text and "\\uD" not in text and text.count("[") + text.count("{") <= _MOST_BRACKETS:
                _count_values(text)
                return _DECODER.decode(text)
        except JSONDecodeError:
            # orjson is the stricter of the two.
            raise
        except (TypeError, ValueError, RecursionError):
            pass
    import orjson

    return orjson.loads(data)


def dumps(value: object, default: Callable[[Any], Any] | None = None, option: int | None = None) -> bytes:
    flags = option or 0
    if _is_worth_avoiding() and not flags & ~(OPT_NON_STR_KEYS | OPT_SORT_KEYS) and _is_written_alike(value, 0):
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=bool(flags & OPT_SORT_KEYS))
        _count_values(text)
        try:
            return text.encode()
        except UnicodeEncodeError:
            pass
    import orjson

    return orjson.dumps(value, default, option)


def _is_worth_avoiding() -> bool:
    return "orjson" not in sys.modules and _values_handled < _MOST_VALUES


def _count_values(text: str) -> None:
    global _values_handled
    _values_handled += text.count(",") + 1


def _is_written_alike(value: Any, depth: int) -> bool:
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return True
    if kind is int:
        return bool(abs(value) < 2**63)
    if kind is float:
        # The two spell exponents differently.
        return bool(value == 0 or 1e-4 <= abs(value) < 1e15)
    if kind is dict and all(type(key) is str for key in value):
        value = value.values()
    elif kind is not list and kind is not tuple:
        return False
    return depth < _DEEPEST and all(_is_written_alike(item, depth + 1) for item in value)


def _whole(digits: str) -> int:
    if digits == "-0" or abs(number := int(digits)) >= 2**63:
        raise ValueError(digits)
    return number


def _finite(digits: str) -> float:
    if not abs(number := float(digits)) < 1e308:
        raise ValueError(digits)
    return number


_DECODER = json.JSONDecoder(parse_int=_whole, parse_float=_finite, parse_constant=_finite)
