"""Keeps on disk the events of spans that the server has acknowledged and is holding back for their parents.

The file has lines as the log does. A server that starts logs whatever it finds there, so a kill loses no span.
"""

import os
from collections.abc import Callable

from ekglog.core.events import RawEvent
from ekglog.core.files import read_text, remove, replace_file, trying_to
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.system import locked

_FILE = "waiting-spans.jsonl"
_PATIENCE_SEC = 5


def waiting_events(layout: Layout) -> list[RawEvent]:
    return [event for line in _lines(layout) for event in decode_line(line)[0]]


def edit_waiting(layout: Layout, edit: Callable[[list[bytes]], list[bytes]]) -> None:
    """Replace the file's lines by what `edit` makes of them. Servers and `forget` take turns at this."""
    path, mode = layout.own(_FILE), layout.file_mode()
    with trying_to(f"write {path}"):
        if not os.path.isdir(layout.derived):
            layout.create()
        with locked(layout.own("waiting-spans.lock"), mode, _PATIENCE_SEC):
            if lines := edit(_lines(layout)):
                replace_file(path, b"".join(line + b"\n" for line in lines), mode)
            else:
                remove(path)


def _lines(layout: Layout) -> list[bytes]:
    return read_text(layout.own(_FILE)).encode().splitlines()
