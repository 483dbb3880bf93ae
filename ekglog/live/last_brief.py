"""Keeps each agent's last brief, to be given while the store is rebuilt."""

import os
from contextlib import suppress
from typing import NamedTuple

import orjson

from ekglog.base.files import file_size, read_text, replace_file
from ekglog.base.layout import Layout
from ekglog.base.text import digest

_MOST_BYTES = 16_000


class KeptBrief(NamedTuple):
    text: str
    # The ids of the lessons that the text tells.
    lesson_ids: list[str]


def last_brief(layout: Layout, agent: str) -> KeptBrief | None:
    """Return the brief that was kept, if any. One in another form may hold fixes that were never found harmless."""
    path = _path(layout, agent)
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and not os.path.islink(path) and file_size(path) <= _MOST_BYTES:
            match orjson.loads(read_text(path)):
                case {"text": str(text), "lesson_ids": list(lesson_ids)} if text:
                    return KeptBrief(text, lesson_ids)
    return None


def keep_brief(layout: Layout, agent: str, brief: KeptBrief) -> None:
    """Keep the brief if that is possible. A full disk must not cost the session its brief."""
    with suppress(OSError):
        if brief != (last_brief(layout, agent) or KeptBrief("", [])):
            replace_file(_path(layout, agent), orjson.dumps(brief._asdict()), layout.file_mode())


def _path(layout: Layout, agent: str) -> str:
    return layout.own(f"last-brief-{digest(agent)}.txt")
