"""Writes JSON as text. Code that wants plain bytes calls `orjson.dumps`, the same writer, directly."""

from collections.abc import Callable

import orjson


def to_json(
    value: object, *, sort_keys: bool = False, indent: bool = False, default: Callable[[object], object] | None = None
) -> str:
    """Return `value` as JSON, compact or indented by two spaces. `default` converts what JSON cannot hold."""
    option = (
        orjson.OPT_NON_STR_KEYS | (orjson.OPT_SORT_KEYS if sort_keys else 0) | (orjson.OPT_INDENT_2 if indent else 0)
    )
    return orjson.dumps(value, default, option).decode()
