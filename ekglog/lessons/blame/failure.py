"""A failed call, in the form that the rules of blame read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ekglog.base.text import one_line, safe_log
from ekglog.calls.call import relative
from ekglog.signatures.cleaning import plain
from ekglog.trackers.prepared import PreparedEvent

_EDGE_LINES = 60
_LINE_CHARS = 400


class Failure:
    def __init__(self, event: PreparedEvent) -> None:
        self.event = event
        self.call = event.call
        self.args: dict[str, Any] = event.written.get("args", {})
        # The call passed as a whole, so only a complaint that is plainly its own counts.
        self.is_hidden = event.status != "error"
        lines = [line.strip()[:_LINE_CHARS] for line in plain(safe_log(event.log)).splitlines() if line.strip()]
        self.lines = lines if len(lines) <= 2 * _EDGE_LINES else lines[:_EDGE_LINES] + lines[-_EDGE_LINES:]
        self.text = "\n".join(self.lines)

    def lines_with(self, pattern: str, needles: tuple[str, ...] = ()) -> Iterator[re.Match[str]]:
        """Yield each line's match. Without one of the lower-case `needles` in the text, the pattern is not compiled."""
        if not needles or any(needle in self.text.lower() for needle in needles):
            yield from filter(None, (re.search(pattern, line) for line in self.lines))

    def shown(self, line: str) -> str:
        """Return a line of the error as a lesson keeps it."""
        return one_line(relative(line, self.event.base_folder))

    def headline(self) -> str:
        """Return the line that the signature was made from, with nothing masked."""
        signature = self.event.signature.text
        if not re.search(r"<\w+>|…", signature):
            return signature
        words = set(re.findall(r"[A-Za-z]{3,}", signature))
        best = max(self.lines, key=lambda line: len(words.intersection(re.findall(r"[A-Za-z]{3,}", line))), default="")
        return self.shown(re.sub(r"[\w.+-]+@[\w-]+\.[\w.-]+", "<email>", best)) or signature
