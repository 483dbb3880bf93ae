"""Keeps a copy of the rules that deny, so that a mistake in their file cannot switch one off."""

import os
import re
from collections import Counter
from contextlib import suppress

import msgspec
from msgspec import Struct, structs

from ekglog.advice.lessons.written.entries import FILE_NAME, MOST_BYTES, MOST_TEXT_CHARS, WrittenLesson, WrittenLessons
from ekglog.core.documents import read_record
from ekglog.core.files import replace_file
from ekglog.core.layout import Layout
from ekglog.core.text import one_line

_FILE = "held-rules.json"


class _Copy(Struct):
    rules: list[WrittenLesson] = []
    # The mistakes that the file had while it still gave all of these rules. They cannot be why one is missing.
    harmless: list[str] = []


def with_held_rules(root: str, found: WrittenLessons, *, is_toml: bool) -> WrittenLessons:
    """Add the rules that last held and that a new mistake may be hiding, and bring the copy up to date."""
    layout = Layout(root)
    copy = read_record(layout.own(_FILE), _Copy, 10 * MOST_BYTES)
    rules = [each for each in found.lessons if each.deny]
    mistakes = [re.sub(r"line \d+", "", problem) for problem in found.problems]
    in_force = {(rule.when, rule.agents) for rule in rules}
    has_new_mistake = bool(Counter(mistakes) - Counter(copy.harmless))
    held = [rule for rule in copy.rules if has_new_mistake and (rule.when, rule.agents) not in in_force]
    # A parser names only the first fault of syntax, so one can hide another.
    harmless = mistakes if is_toml and rules else []
    if held:
        harmless = copy.harmless
    if (current := _Copy(rules + held, harmless)) != copy and not os.path.islink(layout.derived):
        with suppress(OSError):
            replace_file(layout.own(_FILE), msgspec.json.encode(current), layout.file_mode())
    notes = [f"The rule against `{one_line(rule.when, 120)}` holds until {FILE_NAME} is mended" for rule in held]
    kept = [structs.replace(rule, text=one_line(rule.text, MOST_TEXT_CHARS), deny=True) for rule in held]
    return WrittenLessons(found.lessons + kept, found.problems + notes)
