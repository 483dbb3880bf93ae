"""Writes JSON as text. Code that wants plain bytes calls `orjson.dumps`, the same writer, directly.

Modules that the hook loads take `orjson` from here, since importing the library would be a third of a hook's time.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ekglog.base import is_hook_process

if TYPE_CHECKING or not is_hook_process:
    import orjson
else:
    from ekglog.base import deferred_orjson as orjson

__all__ = ["orjson", "to_json"]


def to_json(
    value: object, *, sort_keys: bool = False, indent: bool = False, default: Callable[[object], object] | None = None
) -> str:
    """Return `value` as JSON, compact or indented by two spaces. `default` converts what JSON cannot hold."""
    option = (
        orjson.OPT_NON_STR_KEYS | (orjson.OPT_SORT_KEYS if sort_keys else 0) | (orjson.OPT_INDENT_2 if indent else 0)
    )
    return orjson.dumps(value, default, option).decode()
