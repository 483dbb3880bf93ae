"""Finds the full text of an error in the end of the live log. The store keeps only signatures."""

import re
from collections.abc import Collection

from ekglog.core.events import as_event
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.text import excerpt, one_line
from ekglog.parse.prepare import prepare
from ekglog.parse.signatures import family_of
from ekglog.state.log.window import lines_backwards

_MOST_BYTES = 16 << 20
_EXAMPLE_CHARS = 600
_CUT = re.compile(r"\[clipped \d+ chars, digest \w+\]")
_MAY_HAVE_FAILED = re.compile(rb"(?i)err|fail")


def find_examples(layout: Layout, families: Collection[str], newest: float) -> dict[str, str]:
    """Return the newest text of each family of errors, redacted and clipped, where one is within reach."""
    found: dict[str, str] = {}
    room = _MOST_BYTES
    for line in lines_backwards(layout.log):
        if (room := room - len(line)) < 0 or len(found) == len(families):
            break
        for written in map(as_event, decode_line(line)[0]) if _MAY_HAVE_FAILED.search(line) else ():
            event = prepare(written, newest, layout.root) if written and written.get("log") else None
            if event and event.status == "error" and (key := family_of(event.signature.text)[0]) in families:
                lines = _CUT.sub("…", excerpt(event.log, _EXAMPLE_CHARS)).splitlines()
                found.setdefault(key, "\n".join(filter(None, (one_line(each, _EXAMPLE_CHARS) for each in lines))))
    return found
