"""Keeps a copy of the rules that deny, so that a mistake in their file cannot switch one off."""

import os
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import orjson

from ekglog.advice.lessons.written.entries import FILE_NAME, MOST_BYTES, MOST_TEXT_CHARS, WrittenLesson, WrittenLessons
from ekglog.core.files import file_size, read_text, replace_file
from ekglog.core.layout import Layout
from ekglog.core.text import one_line

_FILE = "held-rules.json"


class _Copy(NamedTuple):
    rules: list[WrittenLesson]
    # The mistakes that the file had while it still gave all of these rules. They cannot be why one is missing.
    harmless: list[str]


def with_held_rules(root: str, found: WrittenLessons, *, is_toml: bool) -> WrittenLessons:
    """Add the rules that last held and that a new mistake may be hiding, and bring the copy up to date."""
    layout = Layout(root)
    copy = _read(layout.own(_FILE))
    rules = [lesson for lesson in found.lessons if lesson.deny]
    mistakes = [re.sub(r"line \d+", "", problem) for problem in found.problems]
    in_force = {(rule.when, rule.agents) for rule in rules}
    has_new_mistake = bool(Counter(mistakes) - Counter(copy.harmless))
    held = [rule for rule in copy.rules if has_new_mistake and (rule.when, rule.agents) not in in_force]
    # A parser names only the first fault of syntax, so one can hide another.
    harmless = mistakes if is_toml and rules else []
    if held:
        harmless = copy.harmless
    if (current := _Copy(rules + held, harmless)) != copy and not os.path.islink(layout.derived):
        content = {"rules": [rule._asdict() for rule in current.rules], "harmless": harmless}
        with suppress(OSError):
            replace_file(layout.own(_FILE), orjson.dumps(content), layout.file_mode())
    notes = [f"The rule against `{one_line(rule.when, 120)}` holds until {FILE_NAME} is mended" for rule in held]
    return WrittenLessons(found.lessons + held, found.problems + notes)


def _read(path: str) -> _Copy:
    with suppress(OSError, ValueError, TypeError, KeyError):
        if os.path.isfile(path) and not os.path.islink(path) and file_size(path) <= 10 * MOST_BYTES:
            content = orjson.loads(read_text(path))
            rules = [
                WrittenLesson(
                    id=str(rule["id"]),
                    text=one_line(str(rule["text"]), MOST_TEXT_CHARS),
                    when=str(rule["when"]),
                    deny=True,
                    agents=tuple(map(str, rule["agents"])),
                )
                for rule in content["rules"]
            ]
            return _Copy(rules, list(map(str, content["harmless"])))
    return _Copy([], [])
