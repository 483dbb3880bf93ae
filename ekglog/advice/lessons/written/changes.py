"""Adds, rewords and removes lessons. Functions that take an id also take all lessons, as `rank_lessons` lists them."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ekglog.advice.lessons.evidence import by_prefix
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.lessons.written.editing import LessonsFile, changing
from ekglog.advice.lessons.written.entries import MOST_TEXT_CHARS, WrittenLesson
from ekglog.advice.lessons.written.parsing import derived_id, on_error_fault, text_fault, when_fault
from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line, plain_line


@dataclass(kw_only=True)
class LessonChange:
    """What a command did to one lesson."""

    id: str
    text: str
    when: str | None = None
    deny: bool = False
    on_error: str | None = None
    # The path of the file of written lessons.
    file: str
    # `added`, `changed`, `unchanged`, `removed`, or `hidden` for a learned lesson, whose evidence stays in the log.
    result: str


def new_lesson(text: str, when: str | None = None, deny: bool = False, on_error: str | None = None) -> WrittenLesson:
    """Return a lesson with these words, redacted, or raise if it could not stand in the file."""
    when = (when or "").strip()
    if fault := text_fault(text) or when_fault(when, deny):
        raise EkglogError(fault)
    if one_line(when, MOST_TEXT_CHARS) != " ".join(when.split()):
        raise EkglogError("`when` seems to hold a secret, and the file is meant to be committed; end it before that")
    if on_error is not None and (fault := on_error_fault(on_error)):
        raise EkglogError(fault)
    if one_line(on_error or "") != plain_line(on_error or ""):
        raise EkglogError("`on_error` seems to hold a secret, and the file is meant to be committed; use other words")
    text, on_error = one_line(text, MOST_TEXT_CHARS), plain_line(on_error or "")
    return WrittenLesson(derived_id(text, when, on_error), text, when, deny, on_error=on_error)


def add_lesson(
    root: str, text: str, when: str | None = None, deny: bool = False, on_error: str | None = None
) -> LessonChange:
    """Write a lesson down. Adding it again changes nothing, unless that makes it deny."""
    lesson = new_lesson(text, when, deny, on_error)
    with changing(root) as file:
        for entry in file.entries:
            if (known := entry.lesson) and known.says_same_as(lesson):
                if known.deny or not deny:
                    return _change(file, known, "unchanged")
                file.change(entry, deny=True)
                return _change(file, replace(known, deny=True), "changed")
        # A lesson that once had these words has kept their id.
        while file.find(lesson.id):
            lesson = replace(lesson, id=derived_id(lesson.text, lesson.id))
        file.add(lesson)
        return _change(file, lesson, "added")


def edit_lesson(root: str, lessons: list[Ranked], id: str, text: str) -> LessonChange:
    """Give a written or a learned lesson other words. It keeps its id and its evidence."""
    text = new_lesson(text).text
    with changing(root) as file:
        key = _full_id(id, file, lessons)
        if entry := file.find(key):
            # The path that a shared lesson pointed to may be what the new words correct.
            file.change(entry, text=text, instead=None)
            lesson = replace(entry.lesson or WrittenLesson(key, text), text=text)
        else:
            file.add(lesson := WrittenLesson(key, text, only_if_learned=True))
        return _change(file, lesson, "unchanged" if entry and entry.lesson == lesson else "changed")


def remove_lesson(root: str, lessons: list[Ranked], id: str, hide: Callable[[str], object]) -> LessonChange:
    """Take a lesson out of the file. One that was learned here would come back, so `hide` is called with its id."""
    with changing(root) as file:
        key, lesson = _full_id(id, file, lessons), None
        while entry := file.find(key):
            lesson = lesson or entry.lesson
            file.remove(entry)
    learned = next((each for each in lessons if each.id == key and not each.is_written), None)
    if learned is None:
        return _change(file, lesson or WrittenLesson(key, ""), "removed")
    hide(key)
    return _change(file, lesson or WrittenLesson(key, learned.message()), "hidden")


def _full_id(prefix: str, file: LessonsFile, lessons: list[Ranked]) -> str:
    ids = [entry.id for entry in file.entries] + [lesson.id for lesson in lessons]
    return by_prefix(prefix, ids, "lesson's id", "`ekglog lessons --all` lists them")


def _change(file: LessonsFile, lesson: WrittenLesson, result: str) -> LessonChange:
    return LessonChange(
        id=lesson.id,
        text=lesson.text,
        when=lesson.when or None,
        deny=lesson.deny,
        on_error=lesson.on_error or None,
        file=file.path,
        result=result,
    )
