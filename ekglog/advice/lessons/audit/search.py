"""Holds each lesson against each document. A plain test for a substring comes before any other work."""

import math
import posixpath
from collections.abc import Iterator

from ekglog.advice.lessons.audit.commands import command_hits, needles
from ekglog.advice.lessons.audit.documents import Document
from ekglog.advice.lessons.audit.hits import Hit, Place
from ekglog.advice.lessons.audit.paths import excuses_path, path_hits
from ekglog.advice.lessons.ranking import Ranked, State

_PATH_PROBLEMS = ("missing", "folder", "too_big", "ignored")
_OVER = (State.ENDED, State.CONTRADICTED, State.HIDDEN)
_MOST_LINE_CHARS = 4000


def searchable(lessons: list[Ranked]) -> list[Ranked]:
    """Return the lessons that a line could teach. Where a step to take first is the fix, the call itself is right."""
    standing = (each for each in lessons if each.state not in _OVER)
    return [each for each in standing if not (each.fix and each.fix.is_first) and any(_needles(each))]


def sources_of(
    lesson: Ranked, documents: list[Document], checkout: str, most_mentions: float = math.inf
) -> Iterator[tuple[Place, list[Hit]]]:
    """Yield the lines that teach the lesson, until `most_mentions` of it have been looked at closely."""
    wanted, search = _needles(lesson), path_hits if lesson.problem in _PATH_PROBLEMS else command_hits
    for document in documents:
        is_read = document.only_for is None or lesson.id in document.only_for
        if not is_read or most_mentions <= 0 or not any(needle in document.text for needle in wanted):
            continue
        places = []
        for at, line in enumerate(document.lines):
            mentions = 0 if line.is_silent or len(line.text) > _MOST_LINE_CHARS else sum(map(line.text.count, wanted))
            if mentions and (most_mentions := most_mentions - mentions) >= 0:
                places.append(Place(checkout, document.path, document.lines, at))
        if not any(excuses_path(lesson, place) for place in places):
            yield from ((place, hits) for place in places if (hits := list(search(lesson, place))))


def _needles(lesson: Ranked) -> list[str]:
    return [posixpath.basename(lesson.cause.name)] if lesson.problem in _PATH_PROBLEMS else needles(lesson)
