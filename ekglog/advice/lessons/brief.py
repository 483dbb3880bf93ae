"""Chooses the lessons that are worth their place in an agent's context."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ekglog.advice.lessons.problems import Problem
from ekglog.advice.lessons.ranking import Ranked, State, written_lessons
from ekglog.advice.lessons.wording import fitting_rules, lint_line
from ekglog.advice.lessons.written import FILE_NAME

_BRIEF_CHARS = 1200
HEADING = "From ekglog's record of earlier sessions here (backticks quote the log):"
_WRITTEN_HEADING = f"This repository's lessons, from its {FILE_NAME}:"
LESSON_CHARS = _BRIEF_CHARS - len(HEADING)
_MOST_WRITTEN = 20
# A client explains its own etiquette, and that tasks have failed names nothing to avoid.
_NOT_ACTIONABLE = (Problem.ETIQUETTE, Problem.TASK_OUTCOME)
_MASK = r"<(?:n|id|hex|tmp|time|dir|file|size|duration|ip|email)>|…[0-9a-f]{4}…|\[REDACTED|~[0-9a-f]{8}"


class Line(NamedTuple):
    text: str
    lesson_ids: list[str]
    # It comes from the repository's file, and not from the record of sessions here.
    is_written: bool = False


def is_worth_telling(lesson: Ranked, *also: State) -> bool:
    """Tell whether a lesson says something specific that the agent can act on. A person's words always do."""
    if lesson.state not in (State.CURRENT, *also):
        return False
    if lesson.words:
        return True
    is_actionable = lesson.problem not in _NOT_ACTIONABLE
    return is_actionable and not re.search(_MASK, lesson.statement)


def lesson_lines(ranked: list[Ranked], room: int, notes: Mapping[str, str] = {}) -> list[Line]:
    """Return the best lines that fit in `room` characters as a list, with a heading for the written ones.

    All lint rules share one line. `notes` are added to the lines of the learned lessons with those ids.
    """
    learned = [each for each in ranked if not each.is_written and is_worth_telling(each)]
    rules = [each for each in learned if each.is_plain_rule]
    lines = [
        lint_rules_line(rules) if each.is_plain_rule else Line(each.message(notes.get(each.id, "")), [each.id])
        for each in learned
        if not each.is_plain_rule or each is rules[0]
    ]
    return beside_written([each for each in ranked if each.is_written], lines, room)


def beside_written(written: list[Ranked], learned: list[Line], room: int) -> list[Line]:
    """Fit the written lessons and the learned lines.

    Each kind can count on half of the room, and has whatever the other leaves.
    """
    # A lesson with `on_error` waits for its error.
    opening = (each for each in written if not (each.entry and each.entry.on_error))
    lines = [Line(each.message(), [each.id], True) for each in opening if is_worth_telling(each)]
    reserved = _size(_fitting(learned, room // 2))
    told = _fitting(lines, room - reserved - len(_WRITTEN_HEADING) - 1)[:_MOST_WRITTEN]
    return told + _fitting(learned, room - len(written_section(told)) - bool(told))


def written_section(lines: list[Line]) -> str:
    """Return the part of a brief that lists the written ones of these lines."""
    listed = "".join(f"\n- {line.text}" for line in lines if line.is_written)
    return listed and _WRITTEN_HEADING + listed


def written_brief(root: str, checkout: str, agent: str | None) -> Line:
    """Return the brief that can be given without a store, and the ids of its lessons."""
    lines = lesson_lines(written_lessons(root, checkout, agent), LESSON_CHARS)
    return Line(written_section(lines), [key for line in lines for key in line.lesson_ids], True)


def _fitting(candidates: list[Line], room: int) -> list[Line]:
    lines: list[Line] = []
    for line in candidates:
        if (size := _size([line])) <= room and all(line.text != known.text for known in lines):
            lines.append(line)
            room -= size
    return lines


def _size(lines: list[Line]) -> int:
    return sum(len(line.text) + len("\n- ") for line in lines)


def lint_rules_line(rules: list[Ranked], *, by_name: bool = False) -> Line:
    """Return one line with the likeliest rules. Sorted `by_name`, it stays the same as their chances change."""
    rules = sorted(rules, key=lambda rule: (rule.verdict != "helpful", -rule.chance))
    names = fitting_rules([rule.cause.name for rule in rules])
    return Line(lint_line(sorted(names) if by_name else names), [rule.id for rule in rules[: len(names)]])
