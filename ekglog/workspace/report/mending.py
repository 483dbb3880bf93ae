"""Groups the findings of an audit by lesson, and cuts their lines to the part that matters."""

from typing import NamedTuple

from ekglog.advice.lessons.evidence import LessonEvidence
from ekglog.core.text import one_line

_MOST_LINES = 3
_MOST_PLACES = 6
_LINE_CHARS = 240
_LEAD_CHARS = 80
_LONGEST_LINE = 20_000


class Line(NamedTuple):
    """A line at fault, wherever it stands. `after` is empty if the right text is not known."""

    places: list[str]
    before: str
    after: str


class Mend(NamedTuple):
    """A lesson with the first lines that teach it, and the number of its findings that these leave out."""

    lesson: LessonEvidence
    lines: list[Line]
    left_out: int


def mend_for(lesson: LessonEvidence) -> Mend:
    places: dict[tuple[str, str], list[str]] = {}
    for each in lesson.sources:
        texts = _excerpts(each.text, each.replacement or "", lesson.subject)
        places.setdefault(texts, []).append(f"{one_line(each.path)}:{each.line}")
    lines = [Line(found[:_MOST_PLACES], *texts) for texts, found in places.items()][:_MOST_LINES]
    return Mend(lesson, lines, len(lesson.sources) - sum(len(line.places) for line in lines))


def _excerpts(text: str, replacement: str, subject: str) -> tuple[str, str]:
    """Return both lines, redacted. Long ones start shortly before the change, or else before the subject."""
    before, after = one_line(text, _LONGEST_LINE), one_line(replacement, _LONGEST_LINE)
    changes = (at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    at = next(changes, len(after)) if after else before.find(subject.rpartition("/")[2])
    if len(before) > _LINE_CHARS and (start := at - _LEAD_CHARS) > 0:
        before, after = f"…{before[start:]}", after and f"…{after[start:]}"
    return one_line(before, _LINE_CHARS), one_line(after, _LINE_CHARS)
