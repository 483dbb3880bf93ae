"""Keeps on disk the events of spans that the server has acknowledged and is holding back for their parents.

The file has lines as the log does. A server that starts logs whatever it finds there, so a kill loses no span.
"""

import os
from collections.abc import Callable

from ekglog.core.errors import UnusableFile
from ekglog.core.events import RawEvent
from ekglog.core.files import read_text, replace_file
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.system import FileLock

_FILE = "waiting-spans.jsonl"
_PATIENCE_SEC = 5


def waiting_events(layout: Layout) -> list[RawEvent]:
    return [event for line in _lines(layout) for event in decode_line(line)[0]]


def edit_waiting(layout: Layout, edit: Callable[[list[bytes]], list[bytes]]) -> None:
    """Replace the file's lines by what `edit` makes of them. Servers and `forget` take turns at this."""
    path, lock = layout.own(_FILE), FileLock(layout.own("waiting-spans.lock"), layout.file_mode())
    try:
        if not os.path.isdir(layout.derived):
            layout.create()
        if not lock.acquire(_PATIENCE_SEC):
            raise UnusableFile(f"write {path}", "another process holds its lock")
        try:
            if lines := edit(_lines(layout)):
                replace_file(path, b"".join(line + b"\n" for line in lines), layout.file_mode())
            elif os.path.exists(path):
                os.unlink(path)
        finally:
            lock.release()
    except OSError as error:
        raise UnusableFile(f"write {path}", error.strerror or str(error)) from None


def _lines(layout: Layout) -> list[bytes]:
    return read_text(layout.own(_FILE)).encode().splitlines()
