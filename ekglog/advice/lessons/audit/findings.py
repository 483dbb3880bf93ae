"""The findings that queries return. Their attributes are the keys of the JSON that `audit` prints."""

from dataclasses import dataclass

from ekglog.advice.lessons.evidence import Cost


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
