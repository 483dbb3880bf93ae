"""Finds the lines of a project's own instructions that teach a lesson's mistake. In doubt, a line is no finding."""

from __future__ import annotations

from ekglog.advice.lessons.audit.documents import all_documents, quick_documents
from ekglog.advice.lessons.audit.findings import Finding, as_findings
from ekglog.advice.lessons.audit.respelling import Respeller
from ekglog.advice.lessons.audit.search import searchable, sources_in
from ekglog.advice.lessons.ranking import Ranked
from ekglog.core.text import quoted
from ekglog.state.store.table import Tables


def find_sources(lessons: list[Ranked], checkout: str, tables: Tables) -> list[Finding]:
    """Return the lines that teach the lessons, in the lessons' order. Lessons that are over or hidden have none."""
    if not (lessons := searchable(lessons)):
        return []
    return as_findings(sources_in(all_documents(lessons, checkout), lessons, checkout), Respeller(checkout, tables))


def source_notes(lessons: list[Ranked], checkout: str) -> dict[str, str]:
    """Return, by lesson id, a note for its message that names the first line that teaches the mistake.

    It is quick enough for the hook, as it reads only instruction files, and only those in known places.
    """
    if not (lessons := searchable(lessons)):
        return {}
    sources = sources_in(quick_documents(lessons, checkout), lessons, checkout, first_only=True)
    return {lesson.id: f"; taught by {quoted(f'{place.path}:{place.at + 1}', 120)}" for lesson, place, _ in sources}
