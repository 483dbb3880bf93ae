"""Publishes the learned lines of the brief, so that a session can be told them when the store cannot answer."""

import os
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ekglog.advice.lessons.brief import LESSON_CHARS, Line, beside_written
from ekglog.advice.lessons.ranking import Ranked, entries_of, written_lessons
from ekglog.advice.lessons.written import WrittenLesson
from ekglog.advice.policy.opening_brief import brief_text
from ekglog.core.documents import read_record
from ekglog.core.files import replace_file
from ekglog.core.layout import Layout
from ekglog.core.text import digest

_FILE = "last-brief.json"
_MOST_BYTES = 64_000


class _Published(Struct):
    text: str
    lesson_ids: list[str]
    agents: list[str]
    # A digest of the lessons' written entries, since a line that a person has reworded is told no more.
    wording: str


class LastBrief(NamedTuple):
    text: str
    # The ids of the lessons that the text tells.
    lesson_ids: list[str]


def last_brief(layout: Layout, agent: str, checkout: str) -> LastBrief:
    """Return the written lessons as they are now, with the learned ones as they were last published."""
    entries = entries_of(layout.root)
    learned = [
        Line(line.text, line.lesson_ids)
        for line in read_record(layout.own(_FILE), list[_Published], _MOST_BYTES)
        if line.wording == _wording(line.lesson_ids, entries) and (not line.agents or agent in line.agents)
    ]
    learned_ids = {key for line in learned for key in line.lesson_ids}
    written = [each for each in written_lessons(layout.root, checkout, agent) if each.id not in learned_ids]
    lines = beside_written(written, learned, LESSON_CHARS)
    return LastBrief(brief_text([], lines), [key for line in lines for key in line.lesson_ids])


def publish_brief(layout: Layout, lines: list[Line], lessons: list[Ranked]) -> None:
    """Write the learned ones of the lines, if that is possible.

    The caller must have held the publishing lock since before it read the store, or forgotten text could come back.
    """
    by_id, entries = {lesson.id: lesson for lesson in lessons}, entries_of(layout.root)
    published = [
        _Published(text, ids, by_id[ids[0]].clients, _wording(ids, entries))
        for text, ids, is_written in lines
        if not is_written
    ]
    # A full disk must not cost a session its brief.
    with suppress(OSError):
        if not published:
            os.unlink(layout.own(_FILE))
        elif published != read_record(layout.own(_FILE), list[_Published], _MOST_BYTES):
            replace_file(layout.own(_FILE), msgspec.json.encode(published), layout.file_mode())


def _wording(lesson_ids: list[str], entries: dict[str, WrittenLesson]) -> str:
    return digest(ascii([entries.get(key) for key in lesson_ids]))
