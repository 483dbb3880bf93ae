"""Keeps each agent's last brief, to be given while the store is rebuilt."""

import os
from contextlib import suppress
from typing import NamedTuple

from ekglog.base.files import file_size, read_text, replace_file
from ekglog.base.jsontext import orjson
from ekglog.base.layout import Layout
from ekglog.base.text import digest
from ekglog.lessons.brief import written_brief
from ekglog.lessons.written import load_written

_MOST_BYTES = 16_000


class KeptBrief(NamedTuple):
    text: str
    # The ids of the lessons that the text tells.
    lesson_ids: list[str]


def last_brief(layout: Layout, agent: str, checkout: str) -> KeptBrief | None:
    """Return the kept brief. If there is none, or the written lessons have changed since, return only those."""
    if kept := _kept(layout, agent):
        return kept
    written = written_brief(layout.root, checkout, agent)
    return KeptBrief(written.text, written.lesson_ids) if written.text else None


def keep_brief(layout: Layout, agent: str, brief: KeptBrief) -> None:
    """Keep the brief if that is possible. A full disk must not cost the session its brief."""
    with suppress(OSError):
        if brief != _kept(layout, agent) and (brief.text or os.path.exists(_path(layout, agent))):
            content = orjson.dumps({**brief._asdict(), "written": _written_digest(layout)})
            replace_file(_path(layout, agent), content, layout.file_mode())


def _kept(layout: Layout, agent: str) -> KeptBrief | None:
    """Return the brief that was kept, if any. One in another form may hold fixes that were never found harmless."""
    path = _path(layout, agent)
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and not os.path.islink(path) and file_size(path) <= _MOST_BYTES:
            match orjson.loads(read_text(path)):
                case {"text": str(text), "lesson_ids": list(lesson_ids), **rest} if text:
                    return KeptBrief(text, lesson_ids) if rest.get("written", "") == _written_digest(layout) else None
    return None


def _written_digest(layout: Layout) -> str:
    lessons = load_written(layout.root).lessons
    return digest(ascii(lessons)) if lessons else ""


def _path(layout: Layout, agent: str) -> str:
    return layout.own(f"last-brief-{digest(agent)}.txt")
