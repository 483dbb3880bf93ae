"""What the searches for paths and for commands have in common."""

import os
import posixpath
import re
from itertools import accumulate
from typing import NamedTuple

from ekglog.lessons.audit.layout import Line, indent_of, parents, section_before
from ekglog.lessons.ranking import Ranked
from ekglog.lessons.rows import FixRow

# A block in any other language is a sample of code or data.
SHELL_LANGUAGES = ("", "sh", "bash", "zsh", "fish", "shell", "console", "terminal", "powershell", "pwsh", "ps1", "cmd")
_PLAIN_TEXT = r"[\w./:@=+,][\w./:@=+, -]*|-[\w=,.:-]+"
_FOLDER = r"(?<![\w./-])(?:\./)?([\w.-]+(?:/[\w.-]+)*)/(?![\w.*-])|[`(](?:\./)?([\w.-]+(?:/[\w.-]+)*)[`)]"
_MOVE = r"\bcd\s+(?:\./)?([\w./-]+)"


class Hit(NamedTuple):
    """The part of a line that teaches a mistake, and the text to put there if that is known."""

    start: int
    end: int
    right: str | None


class Place(NamedTuple):
    """One line of a document."""

    checkout: str
    path: str
    lines: list[Line]
    # The line's index in `lines`.
    at: int

    @property
    def line(self) -> Line:
        return self.lines[self.at]

    def has(self, path: str) -> bool:
        return os.path.exists(os.path.join(self.checkout, path))


def harmless_fix(lesson: Ranked) -> FixRow | None:
    """Return the lesson's offered fix if it is another call and of a harmless kind. Approval is not enough."""
    return lesson.fix if lesson.fix and lesson.fix["harmless"] and lesson.fix["kind"] == "instead" else None


def is_plain(text: str) -> bool:
    """Tell whether text from the log means the same in a shell, in Markdown and in a quoted string."""
    return bool(re.fullmatch(_PLAIN_TEXT, text))


def base_folders(place: Place) -> list[str]:
    """Return the subfolders that a line may be written from, by its document, headings, parents or a `cd`."""
    lines, line = place.lines, place.line
    own = posixpath.dirname(place.path)
    outline = [name for text in parents(lines, place.at) for name in _folders(text[indent_of(text) :])[:1]]
    headings = [name for at in line.headings for name in _folders(lines[at].text)]
    block = [each.text for each in section_before(lines, place.at)] if line.language is not None else []
    moves = [name for text in (*block, line.text) for name in re.findall(_MOVE, text)]
    # A drawn tree often starts with the name of the checkout itself.
    chains = (outline, outline[1:], headings + outline)
    named = ["/".join(chain) for chain in chains if chain] + [*accumulate(headings, posixpath.join)]
    named += (*headings, *moves[-1:], *_folders(line.text)[:8])
    bases = (posixpath.normpath(posixpath.join(start, name)) for name in ("", *named) for start in (own, ""))
    return [base for base in dict.fromkeys(bases) if base != "." and not base.startswith(("..", "/"))]


def _folders(text: str) -> list[str]:
    return [with_slash or in_code for with_slash, in_code in re.findall(_FOLDER, text)]
