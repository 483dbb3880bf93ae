"""Holds each lesson against each document. A plain test for a substring comes before any other work."""

import posixpath
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ekglog.advice.lessons.audit.commands import command_hits, needles
from ekglog.advice.lessons.audit.documents import Document, is_prose
from ekglog.advice.lessons.audit.hits import Hit, Place
from ekglog.advice.lessons.audit.layout import Line, parse_lines
from ekglog.advice.lessons.audit.paths import excuses_path, path_hits
from ekglog.advice.lessons.fixes import is_first
from ekglog.advice.lessons.ranking import Ranked, State

_PATH_PROBLEMS = ("missing", "folder", "too_big", "ignored")
_STANDING = (State.CURRENT, State.HELD, State.FADED, State.MINOR, State.DOCUMENTED)
_MOST_LINE_CHARS = 4000
# For one lesson, the hook gives up once it has looked closely at this many mentions.
_QUICK_MENTIONS = 60


class Source(NamedTuple):
    """A line that teaches a lesson's mistake."""

    lesson: Ranked
    place: Place
    hits: list[Hit]


def searchable(lessons: list[Ranked]) -> list[Ranked]:
    """Return the lessons that a line could teach. Where a step to take first is the fix, the call itself is right."""
    return [
        each for each in lessons if each.state in _STANDING and not (each.fix and is_first(each.fix)) and _needles(each)
    ]


def sources_in(
    documents: list[Document], lessons: list[Ranked], checkout: str, *, first_only: bool = False
) -> Iterator[Source]:
    """Yield the lines that teach each lesson, or with `first_only` just one for each."""
    parsed: dict[str, list[Line]] = {}
    for lesson in lessons:
        wanted, mentions = _needles(lesson), 0
        for document in documents:
            if document.only_for is not None and lesson.id not in document.only_for:
                continue
            if not any(needle in document.text for needle in wanted):
                continue
            if document.path not in parsed:
                parsed[document.path] = parse_lines(document.text, is_markdown=is_prose(document.path))
            lines = parsed[document.path]
            places = [
                Place(checkout, document.path, lines, at)
                for at in sorted({at for needle in wanted for at, line in enumerate(lines) if needle in line.text})
                if not lines[at].is_silent and len(lines[at].text) <= _MOST_LINE_CHARS
            ]
            if not first_only:
                yield from _sources(lesson, places)
                continue
            counts = (sum(map(place.line.text.count, wanted)) for place in places)
            totals = list(accumulate(counts, initial=mentions))
            first = next(_sources(lesson, places[: bisect_right(totals, _QUICK_MENTIONS) - 1]), None)
            if first:
                yield first
            if first or (mentions := totals[-1]) >= _QUICK_MENTIONS:
                break


def _needles(lesson: Ranked) -> list[str]:
    subject = lesson.row["subject"]
    if subject["problem"] in _PATH_PROBLEMS:
        return list(filter(None, [posixpath.basename(subject["name"])]))
    return needles(lesson)


def _sources(lesson: Ranked, places: list[Place]) -> Iterator[Source]:
    if any(excuses_path(lesson, place) for place in places):
        return
    search = path_hits if lesson.row["subject"]["problem"] in _PATH_PROBLEMS else command_hits
    for place in places:
        if hits := list(search(lesson, place)):
            yield Source(lesson, place, hits)
