"""Chooses the lessons that are worth their place in an agent's context."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ekglog.advice.lessons.problems import Problem
from ekglog.advice.lessons.ranking import Ranked, State, written_lessons
from ekglog.advice.lessons.wording import lint_line
from ekglog.advice.lessons.written import FILE_NAME
from ekglog.core.text import quoted

_BRIEF_CHARS = 1200
HEADING = "From ekglog's record of earlier sessions here (backticks quote the log):"
_WRITTEN_HEADING = f"This repository's lessons, from its {FILE_NAME}:"
LESSON_CHARS = _BRIEF_CHARS - len(HEADING)
_MOST_WRITTEN = 20
_LINT_CHARS = 200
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

    `notes` are added to the lines of the learned lessons with those ids.
    """
    learned = [each for each in ranked if not each.is_written and is_worth_telling(each)]
    written = [each for each in ranked if each.is_written]
    return beside_written(written, lambda told: _learned_lines(learned, told, notes), room)


def beside_written(written: list[Ranked], learned: Callable[[list[Line]], list[Line]], room: int) -> list[Line]:
    """Fit the written lessons and the lines that `learned` gives, when it is shown the written ones that are told.

    Each kind can count on half of the room, and has whatever the other leaves.
    """
    # A lesson with `on_error` waits for its error.
    opening = (each for each in written if not (each.entry and each.entry.on_error))
    lines = [Line(each.message(), [each.id], True) for each in opening if is_worth_telling(each)]
    reserved = _size(_fitting(learned(lines), room // 2))
    told = _fitting(lines, room - reserved - len(_WRITTEN_HEADING) - 1)[:_MOST_WRITTEN]
    return told + _fitting(learned(told), room - len(written_section(told)) - bool(told))


def written_section(lines: list[Line]) -> str:
    """Return the part of a brief that lists the written ones of these lines."""
    listed = "".join(f"\n- {line.text}" for line in lines if line.is_written)
    return listed and _WRITTEN_HEADING + listed


def written_brief(root: str, checkout: str, agent: str | None) -> Line:
    """Return the brief that can be given without a store, and the ids of its lessons."""
    lines = lesson_lines(written_lessons(root, checkout, agent), LESSON_CHARS)
    return Line(written_section(lines), [key for line in lines for key in line.lesson_ids], True)


def _learned_lines(learned: list[Ranked], written: list[Line], notes: Mapping[str, str]) -> list[Line]:
    """Return a line for each lesson that the written lines do not tell already. All lint rules share one."""
    said = {line.text for line in written}
    said_rules = " ".join(text for text in said if text.startswith(lint_line([])[:-1]))
    rules = [each for each in learned if _is_plain_rule(each) and quoted(_rule_name(each), 60) not in said_rules]
    lines = []
    for lesson in learned:
        if rules and lesson is rules[0]:
            lines.append(lint_rules_line(rules))
        elif not _is_plain_rule(lesson) and lesson.statement not in said:
            lines.append(Line(lesson.message(notes.get(lesson.id, "")), [lesson.id]))
    return lines


def _fitting(candidates: list[Line], room: int) -> list[Line]:
    lines: list[Line] = []
    for line in candidates:
        if (size := _size([line])) <= room and all(line.text != known.text for known in lines):
            lines.append(line)
            room -= size
    return lines


def _size(lines: list[Line]) -> int:
    return sum(len(line.text) + len("\n- ") for line in lines)


def _is_plain_rule(lesson: Ranked) -> bool:
    return lesson.problem == Problem.LINT_RULE and not lesson.words


def _rule_name(rule: Ranked) -> str:
    # Biome's `lint/correctness/noUnusedImports` is known by its last part.
    return re.sub(r"^lint/\w+/", "", rule.row["subject"]["name"])


def lint_rules_line(rules: list[Ranked], *, by_name: bool = False) -> Line:
    """Return one line with the likeliest rules. Sorted `by_name`, it stays the same as their chances change."""
    rules = sorted(rules, key=lambda rule: (rule.verdict != "helpful", -rule.chance))
    names = list(map(_rule_name, rules))
    while len(lint_line(names)) > _LINT_CHARS:
        names.pop()
    return Line(lint_line(sorted(names) if by_name else names), [rule.id for rule in rules[: len(names)]])
