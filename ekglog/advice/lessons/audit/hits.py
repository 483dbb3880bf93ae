"""What the searches for paths and for commands have in common."""

import os
import posixpath
import re
from itertools import accumulate
from typing import NamedTuple

from ekglog.advice.lessons.audit.layout import Line, indent_of, parents, section_before

# A block in any other language is a sample of code or data.
SHELL_LANGUAGES = ("", "sh", "bash", "zsh", "fish", "shell", "console", "terminal", "powershell", "pwsh", "ps1", "cmd")
_FOLDER = r"(?<![\w./-])(?:\./)?([\w.-]+(?:/[\w.-]+)*)/(?![\w.*-])|[`(](?:\./)?([\w.-]+(?:/[\w.-]+)*)[`)]"
_MOVE = r"\bcd\s+(?:\./)?([\w./-]+)"


class Hit(NamedTuple):
    """The part of a line that teaches a mistake."""

    start: int
    end: int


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
