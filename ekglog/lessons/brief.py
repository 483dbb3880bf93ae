"""Chooses the lessons that are worth their place in an agent's context."""

import re
from typing import NamedTuple

from ekglog.lessons.ranking import Ranked
from ekglog.lessons.wording import lesson_line, lint_line

_LINT_CHARS = 280
# A client explains its own etiquette, and that tasks have failed names nothing to avoid.
_NOT_ACTIONABLE = ("etiquette", "task_outcome")
_MASK = r"<(?:n|id|hex|tmp|time|dir|file|size|duration|ip|email)>|…[0-9a-f]{4}…|\[REDACTED|~[0-9a-f]{8}"


class Line(NamedTuple):
    text: str
    lesson_ids: list[str]


def is_worth_telling(lesson: Ranked) -> bool:
    """Tell whether a lesson says something specific that the agent can act on."""
    if lesson.state != "current" or lesson.row["subject"]["problem"] in _NOT_ACTIONABLE:
        return False
    return not re.search(_MASK, lesson_line(lesson.row, lesson.fix))


def lesson_lines(ranked: list[Ranked], room: int) -> list[Line]:
    """Return the best lines that fit in `room` characters as a list. All lint rules share one."""
    worthy = list(filter(is_worth_telling, ranked))
    rules = [each for each in worthy if each.row["subject"]["problem"] == "lint_rule"]
    rules.sort(key=lambda rule: (rule.verdict != "helpful", -rule.chance))
    lines: list[Line] = []
    has_lint = False
    for lesson in worthy:
        if lesson.row["subject"]["problem"] != "lint_rule":
            line = Line(lesson_line(lesson.row, lesson.fix), [lesson.id])
        elif has_lint:
            continue
        else:
            line, has_lint = _lint_line(rules), True
        if (size := len(line.text) + len("\n- ")) <= room and all(line.text != known.text for known in lines):
            lines.append(line)
            room -= size
    return lines


def _lint_line(rules: list[Ranked]) -> Line:
    # Biome's `lint/correctness/noUnusedImports` is known by its last part.
    names = [re.sub(r"^lint/\w+/", "", rule.row["subject"]["name"]) for rule in rules]
    while len(lint_line(names)) > _LINT_CHARS:
        names.pop()
    return Line(lint_line(names), [rule.id for rule in rules[: len(names)]])
