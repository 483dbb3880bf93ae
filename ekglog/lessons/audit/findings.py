"""The findings that queries return. Their attributes are the keys of the JSON that `audit` prints."""

from __future__ import annotations

from dataclasses import dataclass

from ekglog.lessons.audit.hits import Hit
from ekglog.lessons.audit.search import Source
from ekglog.lessons.evidence import Cost, cost_of
from ekglog.lessons.wording import lesson_line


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
    # The line with every known mistake in it put right, or None if the right text for this one is not known.
    replacement: str | None
    # The replacement has just been written to the file.
    fixed: bool = False


def as_findings(sources: list[Source]) -> list[Finding]:
    """Make a finding of each source, unless an earlier lesson has blamed the same words."""
    hits: dict[tuple[str, int], list[Hit]] = {}
    kept = []
    for source in sources:
        taken = hits.setdefault((source.path, source.line), [])
        before = len(taken)
        for hit in source.hits:
            if all(hit.end <= other.start or other.end <= hit.start for other in taken):
                taken.append(hit)
        if len(taken) > before:
            kept.append((source, any(hit.right is not None for hit in taken[before:])))
    return [
        Finding(
            path=source.path,
            line=source.line,
            text=source.text,
            lesson=source.lesson.id,
            message=lesson_line(source.lesson.row, source.lesson.fix),
            sessions=source.lesson.row["sessions"],
            cost=cost_of(source.lesson.row),
            replacement=_mended(source.text, hits[source.path, source.line]) if is_known else None,
        )
        for source, is_known in kept
    ]


def _mended(text: str, hits: list[Hit]) -> str:
    for hit in sorted(hits, key=lambda hit: -hit.start):
        if hit.right is not None:
            text = text[: hit.start] + hit.right + text[hit.end :]
    return text
