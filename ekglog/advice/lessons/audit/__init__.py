"""Finds the lines of a project's own instructions that teach a lesson's mistake. In doubt, a line is no finding."""

from itertools import islice

from ekglog.advice.lessons.answers import Finding
from ekglog.advice.lessons.audit.documents import all_documents, quick_documents
from ekglog.advice.lessons.audit.hits import Hit
from ekglog.advice.lessons.audit.respelling import Respeller
from ekglog.advice.lessons.audit.search import searchable, sources_of
from ekglog.advice.lessons.evidence import cost_of
from ekglog.advice.lessons.ranking import Ranked
from ekglog.core.text import quoted
from ekglog.state.store.table import Tables

_QUICK_MENTIONS = 60


def find_sources(lessons: list[Ranked], checkout: str, tables: Tables) -> list[Finding]:
    """Return the lines that teach the lessons, in the lessons' order. Words are blamed for one lesson only."""
    lessons, respeller = searchable(lessons), Respeller(checkout, tables)
    documents = all_documents(lessons, checkout) if lessons else []
    # For each line, the parts that are blamed, each with its right text if that is known.
    blamed: dict[tuple[str, int], dict[Hit, str | None]] = {}
    kept = []
    for lesson in lessons:
        for place, hits in sources_of(lesson, documents, checkout):
            taken = blamed.setdefault((place.path, place.at), {})
            if new := [hit for hit in hits if all(hit.end <= other.start or other.end <= hit.start for other in taken)]:
                edits = respeller.edits(lesson, place, new)
                taken.update({hit: edits.get(hit) for hit in new})
                kept.append((lesson, place, taken if edits else None))
    return [
        Finding(
            path=place.path,
            line=place.at + 1,
            text=place.line.text,
            lesson=lesson.id,
            message=lesson.message(),
            sessions=lesson.row.sessions,
            cost=cost_of(lesson.row),
            replacement=_edited(place.line.text, parts) if parts else None,
        )
        for lesson, place, parts in kept
    ]


def _edited(text: str, parts: dict[Hit, str | None]) -> str:
    for hit, right in sorted(parts.items(), reverse=True):
        text = text if right is None else text[: hit.start] + right + text[hit.end :]
    return text


def source_notes(lessons: list[Ranked], checkout: str) -> dict[str, str]:
    """Return, by lesson id, a note for its message that names the first line that teaches the mistake.

    It is quick enough for the hook, as it reads only instruction files, and only those in known places.
    """
    lessons = searchable(lessons)
    documents = quick_documents(lessons, checkout) if lessons else []
    return {
        lesson.id: f"; taught by {quoted(f'{place.path}:{place.at + 1}', 120)}"
        for lesson in lessons
        for place, _ in islice(sources_of(lesson, documents, checkout, _QUICK_MENTIONS), 1)
    }
