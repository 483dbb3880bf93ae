"""Blames a program, a subcommand, an option or an option's value."""

import re
from collections.abc import Iterator

from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.blame.places import remote_of
from ekglog.advice.lessons.matching import command_name, holds_name, programs_of
from ekglog.advice.lessons.subjects import Blame, blame
from ekglog.parse.calls import programs
from ekglog.parse.calls.shell import Words, main_steps

_NO_PROGRAM = (
    r"(?i)command not found: (\S+)|unknown command: (\S+)$|([^\s:]+): (?:command )?not found$"
    r"|'([^']+)' is not recognized as"
    r"|^env: .?([\w.-]+).?: no such file|exec: \"([^\"]+)\": executable file not found|^(python) was not found"
    r"|failed to (?:spawn|run command):? .([\w.-]+)"
)
_NO_INNER_PROGRAM = (
    r"^(?:\S+: (?:line )?\d+|\S*sh): ([\w.+-]+): (?:command )?not found$"
    r"|^g?make\S*: ([\w+-]+): (?:No such file or directory|Command not found)$"
    r"|^\S+:\d+: command not found: ([\w.+-]+)$"
)
# The option is known, and what it was given is not.
_VALUE_REFUSAL = (
    r"(?:invalid|illegal|unsupported|unexpected|bad|unknown|unrecogni[sz]ed) (?:\w[\w-]* )?(?:value|choice)\b"
    r"|(?:invalid|illegal|unsupported|bad) (?:option )?argument (?:[`'\"‘].*[`'\"’] |\S+ )?(?:for|to) "
    r"|argument [`'\"].*[`'\"] is invalid|ignored explicit argument|takes no value"
    r"|(?:doesn't|does not) (?:allow|take) an? (?:argument|value)|argument -\S+: invalid"
)
_REFUSAL = (
    r"(?i)\b(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|unsupported|bad|no such|missing(?= script))"
    r"(?: \w+)? (?:flag|option|argument|switch|parameter|(?:sub)?command|script|task|target|choice|value|field|type"
    r"|format|primary|predicate|lifecycle|linters?|rule|reporter|package|project|profile|service|script)"
    r"|flag provided but not defined|no rule to make target|is not an? [\w -]{0,30}(?:command|option)|no task \S+ found"
    r"|(?:script|task|command|recipe|target|option|flag)\b.{0,80}(?:not (?:be )?found|does not exist|not defined"
    r"|was replaced"
    r"|no longer supported|has been removed)|does not contain recipe|know how to build task|parameter cannot be found"
    r"|couldn't find a script|no projects? matched|no workspaces found|did not match any packages|unknown operand"
    r"|(?:not contain|contains|not have) (?:this|these|the) features?|no tests matching pattern"
    rf"|could not find the selected project|{_VALUE_REFUSAL}"
)
# Each form of `_REFUSAL` holds one of these.
_NEEDLES = (
    *("unknown", "unrecogni", "unexpected", "invalid", "illegal", "unsupported", "bad ", "no such", "missing"),
    *("not defined", "no rule", "is not a", "no task", "not found", "not be found", "not exist", "replaced"),
    *("no longer", "removed", "not contain", "contains th", "not have th", "how to build", "n't find", "not find"),
    *("no project", "no workspaces", "not match", "no tests", "ignored explicit", "no value", "t allow", "t take"),
)
_NAME = r"[`'\"]?(\w(?:[\w/@-]|\.(?=\w)){1,80})"
_UNKNOWN_NAME = (
    rf"(?i)(?:no such (?!file)\w+|unknown \w+|invalid reference|couldn't find remote ref|ambiguous argument):? {_NAME}"
    rf"|{_NAME}[`'\"] (?:does not exist|not found|was not found)"
)
_TABLE = r"(?i)\b(?:from|join|update|into) +([\w.]+)"
_ABOUT_A_SUBCOMMAND = r"(?i)command|script|task|target|choice|recipe|lifecycle"
# Some parsers call a switch unknown when it is only given a value.
_SWITCH_WITH_VALUE = r"(?i)--(?:dry-?run=.*|[\w-]+=(?:true|false|yes|no|on|off))"
_MAVEN_PREAMBLE = r"^\[ERROR\] Failed to execute goal .*? on project \S+: "
# Where the call passed, a refusal further into a line than this is more likely text that it printed.
_LATEST_COLUMN = 40


def missing_programs(failure: Failure) -> Iterator[tuple[str, str]]:
    """Yield each program that the error says is lacking, with the line that says so."""
    for found in failure.lines_with(
        _NO_PROGRAM, ("not found", "not recognized", "env:", "failed to", "unknown command")
    ):
        yield found[7].lower() if found[7] else found[found.lastindex or 0], found.string


def blame_program(failure: Failure) -> list[Blame]:
    """Blame a program that the command names and the system lacks."""
    for name, line in missing_programs(failure):
        unparsed = not failure.call.steps and name in failure.call.target.split()
        if "/" not in name and (name in programs_of(failure.call) or unparsed):
            return [blame("no_program", name, failure.shown(line))]
    return []


def blame_inner_program(failure: Failure) -> list[Blame]:
    """Blame a program that the system lacks, and that a script or a target calls."""
    if failure.is_red_check or failure.remote or not (steps := main_steps(list(failure.event.culprit.steps))):
        return []
    for found in failure.lines_with(_NO_INNER_PROGRAM, ("not found", "no such file")):
        name, owner = found[found.lastindex or 0], command_name(programs.launched(steps[-1].words))
        return [blame("no_inner_program", name, failure.shown(found.string), owner=owner, key=name)]
    return []


def blame_word(failure: Failure) -> list[Blame]:
    """Blame the word of a command that a program has refused, by its place: an option, its value or a subcommand."""
    for found in failure.lines_with(_REFUSAL, _NEEDLES):
        line = re.sub(_MAVEN_PREAMBLE, "", found.string)
        if failure.is_hidden and (found.start() > _LATEST_COLUMN or re.match(r"\S+:\d+[:-]|[-+#/*]", line)):
            continue
        # What follows a suggestion or a list of choices is not what was refused.
        refused = re.split(
            r"(?i)did you mean|choose from|available|valid (?:values|options)|\bsee '|\brun '|\buse\b", line
        )[0]
        named = re.findall(r"[^\s'\"`‘’,()\[\]]*[^\s'\"`‘’,()\[\]:.]", refused)
        for step in reversed(failure.call.steps):
            if blamed := _blame_in(
                step.words, named, failure.shown(line), bool(re.search(_ABOUT_A_SUBCOMMAND, found[0]))
            ):
                return [blamed]
    return []


def _blame_in(words: Words, named: list[str], error: str, about_a_subcommand: bool) -> Blame | None:
    if words[0] in programs.SET_UP or not named or (words[0] in programs.DISPLAY_FILTERS and words[0] not in error):
        return None
    flags = [(at, flag) for at, word in enumerate(words) if at and (flag := _named_flag(word, named, error))]
    values = [found for at in range(1, len(words)) if (found := _named_value(words, at, named))]
    if re.search(_VALUE_REFUSAL, error, re.IGNORECASE) or any(
        words[at] in named and re.fullmatch(_SWITCH_WITH_VALUE, words[at]) for at, _ in flags
    ):
        # The error may name the option alone, or quote its value in a form of its own.
        given = [(at, flag, value) for at, flag in flags if (value := _value_at(words, at))]
        if refused := [each for each in values if each[0] in dict(flags)] or given or values:
            return _blame_value(words, *refused[0], error)
        flags = []
    prose = re.sub(r"(?<!\w)--?\w[\w-]*", "", error)
    is_about_value = re.search(r"(?i)value|field|choice|type|format|linter|rule|reporter|match|workspaces", prose)
    if values and (is_about_value or not flags) and not (about_a_subcommand and "choice" not in error):
        return _blame_value(words, *values[0], error)
    if flags and not about_a_subcommand:
        at, flag = flags[0]
        owner = _owner(words, at)
        return blame("bad_option", f"{owner} {flag}", error, owner=owner, word=flag)
    start = remote.start if (remote := remote_of(words)) else 0
    places = [at for at, word in enumerate(words) if start < at < start + 6 or (at == 1 and word == "compose")]
    plain = [at for at in places if words[at] in named and words[at] not in ("run", "script")]
    if plain and about_a_subcommand:
        at = plain[-1]
        owner = _owner(words, at)
        return blame("no_subcommand", f"{owner} {words[at]}", error, owner=owner, word=words[at])
    return None


def _blame_value(words: Words, at: int, flag: str, value: str, error: str) -> Blame:
    owner, joined = _owner(words, at), f"{flag}={value}" if "=" in words[at] else ""
    # A placeholder, as in `--port <n>`, would be taken for a mask and keep the lesson out of the brief.
    error = re.sub(r"(--?\w[\w-]*)[ =]<[\w-]+>", r"\1", error)
    return blame("bad_value", f"{owner} {flag} {value}", error, owner=owner, word=value, value=joined)


def _owner(words: Words, at: int) -> str:
    """Return the command that the word at this place is given to, after its container or host if it has one."""
    if (remote := remote_of(words)) and at > remote.start:
        return f"{remote.place} {command_name(programs.launched(words[remote.start : at]))}"
    return command_name(programs.launched(words[:at]))


def _named_flag(word: str, named: list[str], error: str) -> str | None:
    if not re.match(r"--?[A-Za-z]", word):
        return None
    flag = word.partition("=")[0]
    if (
        flag in named
        or word in named
        or any(flag in each.split("/") for each in named if each.startswith("-"))
        or re.search(rf"(?:[`'\"‘]|: |-- ){re.escape(flag.lstrip('-'))}(?:[`'\"’=]|$)", error)
    ):
        return flag
    letter = re.search(r"(?:option -- |switch |flag: )[`'‘]?(\w)\b", error)
    return f"-{letter[1]}" if letter and flag[1] != "-" and letter[1] in flag else None


def _named_value(words: Words, at: int, named: list[str]) -> tuple[int, str, str] | None:
    """Return the place of an option, the option, and the part of its value that the error names."""
    flag, value = words[at].partition("=")[0], _value_at(words, at)
    parts = re.split("[, ]", value) if flag in ("--features", "-F") else value.split(",")
    part = next((part for part in parts if part in named[1:]), None)
    return (at, flag, part) if part and re.match(r"--?[A-Za-z]", flag) else None


def _value_at(words: Words, at: int) -> str:
    """Return what may be the value of the option at this place."""
    if "=" in words[at]:
        return words[at].partition("=")[2].strip("'\"")[:80]
    return words[at + 1][:80] if at + 1 < len(words) and not words[at + 1].startswith("-") else ""


def blame_revision(failure: Failure) -> list[Blame]:
    """Blame a file that one revision lacks, which says nothing of the checkout."""
    pattern = r"(?i)path '([^']+)' (?:does not exist|exists on disk, but not) in '([^']+)'"
    for found in failure.lines_with(pattern, ("path '",)):
        for step in failure.call.steps:
            if (word := f"{found[2]}:{found[1]}") in step.words:
                owner = command_name(programs.launched(step.words))
                return [blame("unknown_word", word, failure.shown(found.string), owner=owner, word=word)]
    return []


def blame_name(failure: Failure) -> list[Blame]:
    """Blame a name in the command, such as a branch, a column or a container, that the error says is unknown."""
    if failure.is_red_check or not failure.call.steps:
        return []
    for found in failure.lines_with(
        _UNKNOWN_NAME, ("no such", "unknown", "invalid ref", "n't find", "not exist", "not found", "ambiguous")
    ):
        name = found[found.lastindex or 0]
        for step in reversed(failure.call.steps):
            if step.words[0] not in programs.SET_UP and holds_name(step.words, name) and not name.isdigit():
                owner = command_name(programs.launched(step.words))
                for at, word in enumerate(step.words):
                    # Only an option that the error calls by name, as in `context "dev"`, surely takes the value.
                    flag = word.partition("=")[0]
                    if flag.startswith("--") and _value_at(step.words, at) == name and flag[2:] in found.string.split():
                        return [_blame_value(step.words, at, flag, name, failure.shown(found.string))]
                # A branch that one git command lacks, all lack.
                owner = "git" if owner.startswith("git ") else owner
                is_column = "column" in found.string.lower()
                tables = set(re.findall(_TABLE, " ".join(step.words))) if is_column else {""}
                if len(tables) != 1:
                    # The column may well exist in another table, and which one lacks it is not known.
                    return []
                table, error = tables.pop(), failure.shown(found.string)
                subject = f"{table}.{name}" if table else name
                return [blame("unknown_word", subject, error, owner=owner, word=name, value=table)]
    return []
