"""Keeps each agent's last brief, to be given while the store is rebuilt."""

from __future__ import annotations

import os
from contextlib import suppress

from ekglog.base.files import file_size, read_text, replace_file
from ekglog.base.layout import Layout
from ekglog.base.text import digest

_MOST_BYTES = 16_000


def last_brief(layout: Layout, agent: str) -> str:
    """Return the brief that was kept, or "" if there is none."""
    path = _path(layout, agent)
    with suppress(OSError):
        if os.path.isfile(path) and not os.path.islink(path) and file_size(path) <= _MOST_BYTES:
            return read_text(path)
    return ""


def keep_brief(layout: Layout, agent: str, text: str) -> None:
    """Keep the brief if that is possible. A full disk must not cost the session its brief."""
    with suppress(OSError):
        if text != last_brief(layout, agent):
            replace_file(_path(layout, agent), text.encode(), layout.file_mode())


def _path(layout: Layout, agent: str) -> str:
    return layout.own(f"last-brief-{digest(agent)}.txt")
