"""Publishes the learned lines of the brief, so that a session can be told them when the store cannot answer."""

import os
from contextlib import suppress
from typing import NamedTuple

import orjson

from ekglog.advice.lessons.brief import LESSON_CHARS, Line, beside_written
from ekglog.advice.lessons.ranking import Ranked, entries_of, written_lessons
from ekglog.advice.lessons.written import WrittenLesson
from ekglog.advice.policy.opening_brief import brief_text
from ekglog.core.files import file_size, read_text, replace_file
from ekglog.core.layout import Layout
from ekglog.core.text import digest

_FILE = "last-brief.json"
_MOST_BYTES = 64_000


class LastBrief(NamedTuple):
    text: str
    # The ids of the lessons that the text tells.
    lesson_ids: list[str]


def last_brief(layout: Layout, agent: str, checkout: str) -> LastBrief:
    """Return the written lessons as they are now, with the learned ones as they were last published."""
    learned = _published_lines(layout, agent)
    learned_ids = {key for line in learned for key in line.lesson_ids}
    written = [each for each in written_lessons(layout.root, checkout, agent) if each.id not in learned_ids]
    lines = beside_written(written, lambda _: learned, LESSON_CHARS)
    return LastBrief(brief_text([], lines), [key for line in lines for key in line.lesson_ids])


def publish_brief(layout: Layout, lines: list[Line], lessons: list[Ranked]) -> None:
    """Write the learned ones of the lines, if that is possible.

    The caller must have held the publishing lock since before it read the store, or forgotten text could come back.
    """
    by_id, entries = {lesson.id: lesson for lesson in lessons}, entries_of(layout.root)
    published = [
        {
            "text": line.text,
            "lesson_ids": line.lesson_ids,
            "agents": by_id[line.lesson_ids[0]].clients,
            "wording": _wording(line.lesson_ids, entries),
        }
        for line in lines
        if not line.is_written
    ]
    path, content = layout.own(_FILE), orjson.dumps(published)
    # A full disk must not cost a session its brief.
    with suppress(OSError):
        if not published:
            os.unlink(path)
        elif content.decode() != _text_of(path):
            replace_file(path, content, layout.file_mode())


def _published_lines(layout: Layout, agent: str) -> list[Line]:
    """Return the agent's lines, without those that a person has reworded since."""
    entries, lines = entries_of(layout.root), []
    with suppress(OSError, ValueError, TypeError):
        for line in orjson.loads(_text_of(layout.own(_FILE))):
            match line:
                case {"text": str(text), "lesson_ids": list(ids), "agents": list(agents), "wording": wording}:
                    if wording == _wording(ids, entries) and (not agents or agent in agents):
                        lines.append(Line(text, ids))
    return lines


def _text_of(path: str) -> str:
    is_plain = os.path.isfile(path) and not os.path.islink(path) and file_size(path) <= _MOST_BYTES
    return read_text(path) if is_plain else ""


def _wording(lesson_ids: list[str], entries: dict[str, WrittenLesson]) -> str:
    return digest(ascii([entries.get(key) for key in lesson_ids]))
