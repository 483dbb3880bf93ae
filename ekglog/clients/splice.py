"""Edits the text of a valid JSON document and leaves every other character as it was.

`delete` undoes `append` exactly, except that a container left empty loses its inner whitespace.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Path = Sequence[str | int]

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def append(text: str, path: Path, value: object, key: str | None = None) -> str:
    """Add a last member to the object or list at `path`, indented like its neighbours."""
    opening, members, closing = _container(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "
    label = "" if key is None else f"{json.dumps(key)}: "
    if members and "\n" not in text[opening : members[0].start]:
        return f"{text[: members[-1].end]}, {label}{json.dumps(value)}{text[members[-1].end :]}"
    outer = _indent_at(text, opening)
    margin = newline + (_indent_at(text, members[0].start) if members else outer + step)
    member = margin + label + json.dumps(value, indent=step).replace("\n", margin)
    if members:
        return f"{text[: members[-1].end]},{member}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{member}{newline}{outer}{text[closing:]}"


def delete(text: str, path: Path) -> str:
    opening, members, closing = _container(text, path[:-1])
    index = _index(members, path[-1])
    if len(members) == 1:
        return text[: opening + 1] + text[closing:]
    if index == 0:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[index - 1].end] + text[members[index].end :]


def _container(text: str, path: Path) -> tuple[int, list[_Member], int]:
    """Return the position of a container's opening bracket, its members, and the position of its closing bracket."""
    opening = _skip(text, 0)
    members, closing = _members(text, opening)
    for key in path:
        opening = members[_index(members, key)].value_start
        members, closing = _members(text, opening)
    return opening, members, closing


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    members: list[_Member] = []
    start = _skip(text, opening + 1)
    while text[start] not in "]}":
        key, after_key = _DECODER.raw_decode(text, start) if text[opening] == "{" else (len(members), start)
        value_start = _skip(text, after_key)
        members.append(_Member(key, start, value_start, _DECODER.raw_decode(text, value_start)[1]))
        start = _skip(text, members[-1].end)
    return members, start


def _index(members: list[_Member], key: str | int) -> int:
    """Return a member's position. Of a repeated key it is the last, which is the one that parsers keep."""
    return max(index for index, member in enumerate(members) if member.key == key)


def _skip(text: str, position: int) -> int:
    return gap.end() if (gap := _GAP.match(text, position)) else position


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
