"""Finds a line whose command has a lesson's failing form, or that names a skill or a tool that is not there."""

import os
import re
from collections.abc import Iterator

from ekglog.advice.lessons.audit import meaning
from ekglog.advice.lessons.audit.hits import SHELL_LANGUAGES, Hit, Place, base_folders
from ekglog.advice.lessons.audit.layout import section_before, wrapped_around
from ekglog.advice.lessons.checkout import contradicts_subject
from ekglog.advice.lessons.forms import is_named_in, unquoted_marks
from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.problems import DEFINITE, Problem
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.lessons.repeats import has_failing_form, read_call
from ekglog.advice.lessons.rows import Change
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import describe

_NAME_PROBLEMS = (Problem.UNKNOWN_NAME, Problem.NO_TOOL)
_IN_PROSE = r"`([^`]+)`|(?i:\b(?:(?:run|execute):?|with:) +)([^`]+?)(?=[.,]? (?:to|and|before)\b|\.?$)"
_PLATFORM = r"(?i)\b(?:windows|powershell|linux|ubuntu|debian|wsl|gnu)\b"


def needles(lesson: Ranked) -> list[str]:
    """Return texts of which a line must hold one in order to teach the lesson. A whole command needs a known fix."""
    found = []
    for row in lesson.members.values():
        cause = row.cause
        if cause.problem in (*_NAME_PROBLEMS, Problem.NO_PROGRAM, Problem.NOT_EXECUTABLE):
            found.append(cause.name)
        elif cause.problem == Problem.UNQUOTED:
            found.append(cause.word.removesuffix("*"))
        elif row.commands and cause.problem in DEFINITE - {Problem.NO_MODULE, Problem.NO_INNER_PROGRAM}:
            found.append(cause.word)
        elif lesson.fix:
            found += (name.split()[-1] for name in row.commands)
    return list(filter(None, dict.fromkeys(found)))


def command_hits(lesson: Ranked, place: Place) -> Iterator[Hit]:
    if place.line.language in (None, *SHELL_LANGUAGES):
        search = _names if lesson.problem in _NAME_PROBLEMS else _commands
        for hit in (_unquoted if lesson.problem == Problem.UNQUOTED else search)(lesson, place):
            mention = meaning.read_mention(place, *hit)
            if not meaning.warns(mention) and not meaning.is_optional(mention):
                yield hit


def _commands(lesson: Ranked, place: Place) -> Iterator[Hit]:
    text, bases = place.line.text, base_folders(place)
    section = " ".join((*(line.text for line in section_before(place.lines, place.at)), text))
    if lesson.fix and (made := lesson.fix.edit).new:
        # A line that has both words compares them, and a section may tell of what makes its commands work.
        is_setting = made.change in (Change.PREFIX, Change.VARIABLE, Change.FOLDER)
        is_below = any(map(place.has, bases))
        if is_named_in(section if is_setting else text, made.new.partition("=")[0]) or (is_setting and is_below):
            return
    is_elsewhere = any(contradicts_subject(lesson.cause, os.path.join(place.checkout, each)) for each in bases)
    if is_elsewhere or (lesson.problem.kind != "option" and re.search(r"(?i)\bactivate\b", section)):
        return
    # What fails on this machine may be right on the system that the line is meant for.
    if is_one_machines(lesson.cause) and re.search(_PLATFORM, section):
        return
    for start, command in _code_in(place):
        call = describe("Bash", {"command": re.sub(r"<([\w -]+)>", "X", command)}, "")
        is_bare_name = " " not in command and "/" not in command
        if is_bare_name and not re.search(r"(?i)\b(?:use|run|prefer|with|via|through)\W*$", text[:start]):
            continue
        if any(has_failing_form(row, read_call(call, {}, "")) for row in lesson.members.values()):
            words = (
                re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])").search(text, start) for word in needles(lesson)
            )
            yield from [Hit(*found.span()) for found in words if found][:1]


def _unquoted(lesson: Ranked, place: Place) -> Iterator[Hit]:
    """Find a word that needs quotes. Code such as `rows[0] = 1` looks alike, so the program must be a known one."""
    marks = {row.cause.word for row in lesson.members.values()}
    for start, command in _code_in(place):
        if command.partition(" ")[0] in programs.KNOWN:
            for word, mark in unquoted_marks(command).items():
                if mark in marks and (at := place.line.text.find(word, start)) >= 0:
                    yield Hit(at, at + len(word))


def _code_in(place: Place) -> Iterator[tuple[int, str]]:
    """Yield the commands that a line gives, each with the column at which it starts."""
    text = place.line.text
    if place.line.language is not None or (re.match(r" {4}|\t|\s*\$ ", text) and "`" not in text):
        # An option may stand on a later line of its command.
        carried = "" if place.line.language is None else wrapped_around(place.lines, place.at)[0].replace("\\ ", " ")
        yield 0, re.sub(r"^\s*(?:[$>%] |(?:- )?run: )?|(?:^|\s)#.*|\\$", "", carried + text)
    else:
        for found in re.finditer(_IN_PROSE, text):
            yield found.start(found.lastindex or 0), found[found.lastindex or 0]


def _names(lesson: Ranked, place: Place) -> Iterator[Hit]:
    """Find the name of a skill, a subagent or a tool, where the line calls it one."""
    cause = lesson.cause
    name, end = re.escape(cause.name), r"(?![\w/-]|[.:]\w)"
    kind = "tool" if lesson.problem == Problem.NO_TOOL else "skill" if "skill" in cause.word else "(?:sub-?)?agent"
    # A plain word needs marking, or "the commit skill" could not be told from "any agent".
    mark = "[`*\"'/]*" if re.search(r"[_:-]", cause.name) else "[`*\"'/]+"
    pattern = rf"(?<![\w:-]){mark}({name})[`*\"']* (?i:{kind})\b|\b(?i:{kind})(?:_type)?[:=( ]+{mark}({name}){end}"
    for found in re.finditer(rf"(?<![\w-])({name}){end}" if name.startswith("mcp__") else pattern, place.line.text):
        yield Hit(*found.span(found.lastindex or 0))
