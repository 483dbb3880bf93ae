"""The findings that queries return. Their attributes are the keys of the JSON that `audit` prints."""

from collections.abc import Iterable
from dataclasses import dataclass

from ekglog.advice.lessons.audit.hits import Hit
from ekglog.advice.lessons.audit.respelling import Respeller
from ekglog.advice.lessons.audit.search import Source
from ekglog.advice.lessons.evidence import Cost, cost_of


@dataclass(kw_only=True)
class Finding:
    """A line that teaches a mistake."""

    # The path is relative to the checkout, and lines count from 1. `text` is the whole line, without its end.
    path: str
    line: int
    text: str
    # The lesson's id and message, the sessions that made the mistake, and what it has cost. Its findings share these.
    lesson: str
    message: str
    sessions: int
    cost: Cost
    # The line with all of its edits made, or None if this mistake has no edit that is surely right.
    replacement: str | None
    # The replacement has just been written to the file.
    fixed: bool = False


def as_findings(sources: Iterable[Source], respeller: Respeller) -> list[Finding]:
    """Make a finding of each source, unless an earlier lesson has blamed the same words."""
    blamed: dict[tuple[str, int], list[Hit]] = {}
    edits: dict[tuple[str, int], dict[Hit, str]] = {}
    kept = []
    for lesson, place, hits in sources:
        taken = blamed.setdefault((place.path, place.at), [])
        if new := [hit for hit in hits if all(hit.end <= other.start or other.end <= hit.start for other in taken)]:
            taken += new
            own = respeller.edits(lesson, place, new)
            edits.setdefault((place.path, place.at), {}).update(own)
            kept.append((lesson, place, bool(own)))
    return [
        Finding(
            path=place.path,
            line=place.at + 1,
            text=place.line.text,
            lesson=lesson.id,
            message=lesson.message(),
            sessions=lesson.row["sessions"],
            cost=cost_of(lesson.row),
            replacement=_edited(place.line.text, edits[place.path, place.at]) if has_edit else None,
        )
        for lesson, place, has_edit in kept
    ]


def _edited(text: str, edits: dict[Hit, str]) -> str:
    for hit, right in sorted(edits.items(), reverse=True):
        text = text[: hit.start] + right + text[hit.end :]
    return text
