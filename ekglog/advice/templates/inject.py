"""Puts a template's calls into a conversation, as pairs of call and result that the vendors' APIs accept."""

import copy
import os
import re
from itertools import groupby
from typing import Any

import orjson

from ekglog.core.errors import EkglogError
from ekglog.core.redact import redact_value
from ekglog.core.redact.outgoing import without_closing_tags
from ekglog.core.text import has_address, without_addresses

Message = dict[str, Any]
ExampleCall = dict[str, Any]

FORMATS = ("openai", "anthropic")
_OPENING = "The next tool calls are examples from an earlier session. Their results may be out of date."
_CLOSING = "That ends the examples from an earlier session."
_EXAMPLE_LABEL = "[Example from an earlier session]"


def with_examples(messages: object, calls: list[ExampleCall], format: str) -> list[Message]:
    """Return a new list with the examples after the leading system messages; parallel calls share a turn."""
    if format not in FORMATS:
        raise EkglogError(f"unknown format {format!r:.40}; use one of {', '.join(FORMATS)}")
    if not isinstance(messages, list) or not all(isinstance(each, dict) and "role" in each for each in messages):
        raise EkglogError("the messages must be a JSON list of objects that each have a 'role'")
    messages = copy.deepcopy(messages)
    leading = next((at for at, m in enumerate(messages) if m["role"] not in ("system", "developer")), len(messages))
    numbered = enumerate(map(_example, calls))
    turns = [[call for _, call in turn] for _, turn in groupby(numbered, key=lambda pair: pair[1]["batch"] or pair[0])]
    examples = _openai(turns) if format == "openai" else _anthropic(turns)
    if format == "anthropic" and leading < len(messages) and messages[leading]["role"] == "user":
        examples.append({"role": "assistant", "content": _CLOSING})
    return [*messages[:leading], *examples, *messages[leading:]]


def anonymous(value: Any) -> Any:
    """Return a JSON value with no e-mail address in any of its texts or keys."""
    if isinstance(value, dict):
        return {anonymous(key): anonymous(item) for key, item in value.items()}
    if isinstance(value, list):
        # In a command's list of words, only the other words show that `user@host` is a login.
        is_command = value[:1] == ["ssh"] and all(isinstance(word, str) for word in value)
        return value if is_command and not has_address(" ".join(value)) else [anonymous(item) for item in value]
    return without_addresses(value) if isinstance(value, str) else value


def _example(call: ExampleCall) -> ExampleCall:
    """Redact the call again, since a template's file may have been edited or come from elsewhere."""
    call = anonymous(redact_value(call))
    return {
        "id": f"example_{os.urandom(10).hex()}",
        "name": re.sub(r"[^A-Za-z0-9_-]", "_", call["tool"])[:64] or "tool",
        "args": call.get("args", {}),
        "result": f"{_EXAMPLE_LABEL}\n{without_closing_tags(call.get('result') or '(no output was recorded)')}",
        "batch": call.get("batch"),
    }


def _openai(turns: list[list[ExampleCall]]) -> list[Message]:
    messages: list[Message] = []
    for turn in turns:
        made = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": orjson.dumps(call["args"]).decode()},
            }
            for call in turn
        ]
        messages.append({"role": "assistant", "content": None if messages else _OPENING, "tool_calls": made})
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": call["result"]} for call in turn]
    return messages


def _anthropic(turns: list[list[ExampleCall]]) -> list[Message]:
    messages: list[Message] = [{"role": "user", "content": _OPENING}]
    for turn in turns:
        made = [{"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]} for call in turn]
        results = [{"type": "tool_result", "tool_use_id": call["id"], "content": call["result"]} for call in turn]
        messages += [{"role": "assistant", "content": made}, {"role": "user", "content": results}]
    return messages
