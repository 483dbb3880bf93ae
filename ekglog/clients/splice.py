"""Edits the text of a valid JSON document, which may hold comments, and leaves every other character as it was.

`delete` undoes `append` exactly, except that a container left empty loses its inner whitespace.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Path = Sequence[str | int]

_GAP = re.compile(r"[\s,:]*")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?P<comment>//[^\r\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def comments(text: str) -> list[str]:
    """Return the `//` and `/* */` comments of a document, or of a part that begins outside any string."""
    return [found[0] for found in _STRING_OR_COMMENT.finditer(text) if found["comment"]]


def without_comments(text: str) -> str:
    """Return the text with spaces in place of its comments, so that positions and line numbers hold."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found["comment"] else found[0], text
    )


def append(text: str, path: Path, value: object, key: str | None = None) -> str:
    """Add a last member to the object or list at `path`, indented like its neighbours and after any comments."""
    plain = without_comments(text)
    opening, members, closing = _container(plain, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r"\n([ \t]+)\S", plain)) else "  "
    label = "" if key is None else f"{json.dumps(key)}: "
    end = members[-1].end if members else opening + 1
    notes = _up_to_last_comment(text[end:closing])
    before, after = text[:end] + ("," if members else "") + notes, text[end + len(notes) :]
    if members and not notes and "\n" not in text[opening : members[0].start]:
        return f"{before} {label}{json.dumps(value)}{after}"
    outer = _indent_at(text, opening)
    margin = newline + (_indent_at(text, members[0].start) if members else outer + step)
    member = margin + label + json.dumps(value, indent=step).replace("\n", margin)
    return before + member + (after if members or notes else f"{newline}{outer}{text[closing:]}")


def delete(text: str, path: Path) -> str:
    """Remove a member and one comma. The comments around it and inside it stay."""
    plain = without_comments(text)
    opening, members, closing = _container(plain, path[:-1])
    index = _index(members, path[-1])
    member, newline = members[index], "\r\n" if "\r\n" in text else "\n"
    margin = newline + _indent_at(text, member.start)
    inner = comments(text[member.start : member.end])
    if len(members) == 1 and not comments(text[opening:closing]):
        return text[: opening + 1] + text[closing:]
    if index == 0 and len(members) > 1:
        comma = plain.index(",", member.end)
        rest = (text[member.end : comma] + text[comma + 1 :]).lstrip()
        return text[: member.start] + "".join(comment + margin for comment in inner) + rest
    start = members[index - 1].end if index else opening + 1
    comma = plain.index(",", start) if index else member.start
    kept = _up_to_last_comment(text[start:comma] + text[comma + 1 : member.start])
    kept += "".join(margin + comment for comment in inner)
    rest = text[member.end :]
    if kept and comments(kept)[-1].startswith("//") and not rest.startswith(("\r\n", "\n")):
        # The comment would swallow the rest of the line.
        kept += margin
    return text[:start] + kept + rest


def _up_to_last_comment(gap: str) -> str:
    return gap[: max((found.end() for found in _STRING_OR_COMMENT.finditer(gap)), default=0)]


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
