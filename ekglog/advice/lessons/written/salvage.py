"""Reads, entry by entry, a file of written lessons that is not valid TOML as a whole."""

import re
from contextlib import suppress

from ekglog.advice.lessons.written.entries import WrittenLesson
from ekglog.advice.lessons.written.parsing import parse_entries
from ekglog.core.errors import EkglogError

_MARKER = r"(?m)^(<{7}|\|{7}|={7}|>{7})(?: .*)?$"


def salvage(text: str) -> list[WrittenLesson]:
    """Return the entries that can be read. Of those on only one side of a merge conflict, only denials count."""
    text = re.sub(r"\r\n?", "\n", text)
    ours, theirs = _readable(_side(text, "<")), _readable(_side(text, "="))
    agreed = set(ours) & set(theirs)
    return list(dict.fromkeys(lesson for lesson in ours + theirs if lesson.deny or lesson in agreed))


def _side(text: str, marker: str) -> str:
    """Return the text with each conflict settled for the part that follows the marker made of this character."""
    first, *rest = re.split(_MARKER, text)
    return first + "".join(part for mark, part in zip(rest[::2], rest[1::2], strict=True) if mark[0] in (marker, ">"))


def _readable(text: str) -> list[WrittenLesson]:
    lessons = []
    for entry in re.split(r"(?mi)^(?=[ \t]*\[+[ \t]*lesson)", text):
        with suppress(EkglogError):
            lessons += parse_entries(entry).written.lessons
    return lessons
