"""Finds the full text of an error in the end of the live log. The store keeps only signatures."""

import re
from collections.abc import Collection, Iterator

from ekglog.core.events import as_event
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.text import excerpt, one_line
from ekglog.parse.prepare import prepare
from ekglog.parse.prepared import NO_SIGNATURE, PreparedEvent
from ekglog.parse.signatures import family_of
from ekglog.state.log.window import lines_backwards

_MOST_BYTES = 16 << 20
_EXAMPLE_CHARS = 600
_CUT = re.compile(r"\[clipped \d+ chars, digest \w+\]")
_MAY_HAVE_FAILED = re.compile(rb"(?i)err|fail")


def find_examples(layout: Layout, families: Collection[str], newest: float) -> dict[str, str]:
    """Return the newest text of each family of errors, redacted and clipped, where one is within reach."""
    found: dict[str, str] = {}
    for event in _errors(layout, newest) if families else ():
        key = family_of(event.signature.text)[0]
        if key in families and key not in found:
            lines = _CUT.sub("…", excerpt(event.log, _EXAMPLE_CHARS)).splitlines()
            found[key] = "\n".join(filter(None, (one_line(line, _EXAMPLE_CHARS) for line in lines)))
            if len(found) == len(families):
                break
    return found


def _errors(layout: Layout, newest: float) -> Iterator[PreparedEvent]:
    room = _MOST_BYTES
    for line in lines_backwards(layout.log):
        if (room := room - len(line)) < 0:
            return
        for raw in decode_line(line)[0] if _MAY_HAVE_FAILED.search(line) else ():
            if (written := as_event(raw)) and written.get("log"):
                event = prepare(written, newest, layout.root)
                if event.status == "error" and event.signature is not NO_SIGNATURE:
                    yield event
