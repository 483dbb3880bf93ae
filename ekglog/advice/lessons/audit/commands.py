"""Finds a lesson's program, option, subcommand or name in a line."""

import os
import re
from collections.abc import Iterator

from ekglog.advice.lessons.audit import meaning
from ekglog.advice.lessons.audit.hits import SHELL_LANGUAGES, Hit, Place, base_folders
from ekglog.advice.lessons.audit.layout import section_before, wrapped_around
from ekglog.advice.lessons.checkout import contradicts_subject
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.lessons.scope import is_out_of_scope

# With these problems one word is at fault, and with the others a whole command, if another has worked in its place.
WORD_PROBLEMS = ("no_program", "not_executable", "no_subcommand", "bad_option", "bad_value", "unknown_word")
COMMAND_PROBLEMS = ("failing_command", "red_check", "inactive_venv", "no_module", "no_project", "client_hook")
NAME_PROBLEMS = ("unknown_name", "no_tool")

_START = r"(?<![\w./@$-])"
_END = r"(?![\w/-]|[.:]\w)"
_ARGUMENTS = r"(?: +(?!--\s)[^\s`|;&#]+){0,12}? +"
_COMMAND_START = r"(?:^\s*(?:[$>%] |(?:- )?run: )?|(?:&&|\|\|?|;|\$\() *)(?:\w+=\S* +|sudo +)*$"
_COMMAND_END = r"\s*(?:$|`|&&|[|;#]|2>)"


def needles(lesson: Ranked) -> list[str]:
    """Return texts of which a line must hold one in order to teach the lesson."""
    subject = lesson.row["subject"]
    if subject["problem"] in COMMAND_PROBLEMS:
        return list(filter(None, _failed_commands(lesson)))
    is_named = subject["problem"] in (*NAME_PROBLEMS, "no_program", "not_executable")
    return list(filter(None, [subject["name"] if is_named else subject["word"]]))


def command_hits(lesson: Ranked, place: Place) -> Iterator[Hit]:
    problem = lesson.row["subject"]["problem"]
    if place.line.language not in (None, *SHELL_LANGUAGES) or is_out_of_scope(lesson.row, place.line.text):
        return
    search = _words if problem in WORD_PROBLEMS else _commands if problem in COMMAND_PROBLEMS else _names
    for hit in search(lesson, place):
        mention = meaning.read_mention(place.lines, place.at, hit.start, hit.end)
        if not meaning.warns(mention) and not meaning.is_optional(mention):
            yield hit


def _code_before(place: Place, column: int) -> str | None:
    """Return the code that comes before this place in its span or line, or None if the place is in prose."""
    before = place.line.text[:column]
    if place.line.language is not None:
        return None if re.search(r"(?:^|\s)#", before) else before
    if before.count("`") % 2:
        return before.rpartition("`")[2]
    return before if re.fullmatch(r"(?: {4,}|\t)\s*(?:\$ )?|\s*\$ ", before) else None


def _starts_command(place: Place, column: int) -> bool:
    code = _code_before(place, column)
    if code is None:
        return bool(re.search(r"(?i)\b(?:run|execute):? +$", place.line.text[:column]))
    return bool(re.search(_COMMAND_START, code)) and not (code.count('"') % 2 or code.count("'") % 2)


def _word_pattern(lesson: Ranked) -> str:
    subject = lesson.row["subject"]
    problem, word = subject["problem"], re.escape(subject["word"])
    owner = _START + " +".join(map(re.escape, subject["owner"].split()))
    if problem == "no_program":
        return rf"{_START}(?P<word>{re.escape(subject['name'])})(?= +(?![=:(]|\d+\.\d)[^\s`]|`|$)"
    if problem == "not_executable":
        return rf"{_START}(?P<word>(?:\./)?{re.escape(subject['name'])}){_END}"
    if problem == "no_subcommand":
        return rf"{owner} +(?P<word>{word}){_END}"
    if problem == "bad_value":
        option = re.escape(subject["name"].removeprefix(subject["owner"]).split()[0])
        return rf"{owner}{_ARGUMENTS}{option}[= ]['\"]?(?:[\w-]+,)*(?P<word>{word}){_END}"
    return rf"{owner}{_ARGUMENTS}(?P<word>{word})(?:(?=\.\.)|{_END})"


def _words(lesson: Ranked, place: Place) -> Iterator[Hit]:
    subject, text = lesson.row["subject"], place.line.text
    problem = subject["problem"]
    # An option may stand on a later line of its command.
    carried = wrapped_around(place.lines, place.at)[0].replace("\\ ", " ") if place.line.language is not None else ""
    for found in re.finditer(_word_pattern(lesson), carried + text):
        first, start, end = (at - len(carried) for at in (found.start(), *found.span("word")))
        if start < 0 or not _is_run(lesson, place, max(first, 0), end):
            continue
        if problem == "no_subcommand" and any(
            contradicts_subject(subject, os.path.join(place.checkout, base)) for base in base_folders(place)
        ):
            continue
        swap = lesson.fix["replacement"] if lesson.fix else ""
        # A line that has both words compares them.
        if not (swap and re.search(rf"{_START}{re.escape(swap)}{_END}", f"{text[:start]} {text[end:]}")):
            yield Hit(start, end)


def _is_run(lesson: Ranked, place: Place, start: int, end: int) -> bool:
    """Tell whether the words are given as a command, and not as prose or as a mere name."""
    problem, text = lesson.row["subject"]["problem"], place.line.text
    if problem in ("bad_option", "bad_value"):
        return True
    if problem in ("no_subcommand", "unknown_word"):
        return _code_before(place, start) is not None or _starts_command(place, start)
    is_alone = text[end : end + 1] == "`" and not text.startswith("./", start)
    is_advised = re.search(r"(?i)\b(?:use|run|prefer|with|via|through)\W*$", text[:start])
    return _starts_command(place, start) and bool(is_advised or not is_alone)


def _failed_commands(lesson: Ranked) -> list[str]:
    return list(dict.fromkeys(lesson.fix["failed_calls"])) if lesson.fix else []


def _commands(lesson: Ranked, place: Place) -> Iterator[Hit]:
    """Find a whole command that failed, unless its section also tells of what makes it work."""
    text, fix = place.line.text, lesson.fix
    if not fix or (lesson.row["subject"]["problem"] == "no_project" and base_folders(place)):
        return
    section = " ".join((*(line.text for line in section_before(place.lines, place.at)), text))
    for command in _failed_commands(lesson):
        marks = [mark for mark in fix["marks"] if mark not in (*command.split(), "cd", "&&", "run", "source")]
        if "activate" in section or any(re.search(rf"{_START}{re.escape(mark)}\b", section) for mark in marks):
            continue
        for found in re.finditer(rf"{_START}{re.escape(command)}(?={_COMMAND_END})", text):
            if _is_run(lesson, place, *found.span()):
                yield Hit(*found.span())


def _names(lesson: Ranked, place: Place) -> Iterator[Hit]:
    """Find the name of a skill, a subagent or a tool, where the line calls it one."""
    subject = lesson.row["subject"]
    name = re.escape(subject["name"])
    kind = "tool" if subject["problem"] == "no_tool" else "skill" if "skill" in subject["word"] else "(?:sub-?)?agent"
    if subject["problem"] == "unknown_name" and not re.search("skill|agent", subject["word"]):
        return
    # A plain word needs marking, or "the commit skill" could not be told from "any agent".
    mark = "[`*\"'/]*" if re.search(r"[_:-]", subject["name"]) else "[`*\"'/]+"
    pattern = rf"(?<![\w:-]){mark}({name})[`*\"']* (?i:{kind})\b|\b(?i:{kind})(?:_type)?[:=( ]+{mark}({name}){_END}"
    if subject["name"].startswith("mcp__"):
        pattern = rf"{_START}({name}){_END}"
    for found in re.finditer(pattern, place.line.text):
        yield Hit(*found.span(found.lastindex or 0))
