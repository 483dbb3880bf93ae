"""Tells whether a command line runs what a rule such as `git push --force` names.

Commands are compared as parsed, so one inside `&&`, a pipe, `$(…)` or `sh -c` counts, and quoted text does not.
"""

import re
from itertools import pairwise, takewhile

from ekglog.parse.calls.programs import program_name
from ekglog.parse.calls.shell import Words, all_commands, split_steps, without_here_documents
from ekglog.parse.calls.wrappers import is_assignment

# What follows one of these is a message or a pattern, whatever it looks like.
_BEFORE_TEXT = ("-m", "-am", "--message", "--title", "--body", "--grep")


def commands_in(line: str) -> list[Words] | None:
    """Return every command that the line runs, or None if it cannot be parsed."""
    found = all_commands(line)
    # A long here-document puts a line past the parser's limit.
    return all_commands(without_here_documents(line)) if found is None and "<<" in line else found


def matches_rule(rule: str, line: str, commands: list[Words]) -> bool:
    """Tell whether one of the line's `commands` has the rule's program, first words, options and variables."""
    wanted, steps = all_commands(rule), split_steps(rule)
    if not wanted or not steps:
        return False
    if variables := set(takewhile(is_assignment, steps[0].raw)):
        exported = (word for words in commands if words[0] in ("export", "env") for word in words)
        if not variables.issubset({*exported, *(word for step in split_steps(line) for word in step.env)}):
            return False
    return any(_is_instance(wanted[0], words) for words in commands)


def _is_instance(rule: Words, words: Words) -> bool:
    if program_name(rule[0]) != program_name(words[0]):
        return False
    options = _options(words)
    operands = [word for word in rule[1:] if not _is_option(word)]
    return all(_has_option(option, options) for option in _options(rule)) and _starts_with(words[1:], operands)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _options(words: Words) -> list[str]:
    pairs = takewhile(lambda pair: pair[1] != "--", pairwise(words))
    return [word for before, word in pairs if _is_option(word) and before not in _BEFORE_TEXT]


def _has_option(wanted: str, options: list[str]) -> bool:
    if any(option == wanted or option.startswith(f"{wanted}=") for option in options):
        return True
    # Short options may be run together in any order, so `-rf` is also `-fr` and `-r -f`.
    letters = {letter for option in options if _is_cluster(option) for letter in option[1:]}
    return _is_cluster(wanted) and letters.issuperset(wanted[1:])


def _is_cluster(option: str) -> bool:
    return bool(re.fullmatch(r"-[A-Za-z]{1,4}", option))


def _starts_with(words: Words, operands: list[str]) -> bool:
    """Tell whether the operands come first, apart from options and their values, as `push` does in `git -C a push`."""
    found, may_be_value = 0, False
    for word in words:
        if found == len(operands):
            break
        if _is_option(word):
            may_be_value = "=" not in word and word != "--"
            continue
        if operands[found] in (word, word.partition("=")[0]) or _same_path(operands[found], word):
            found += 1
        elif not may_be_value:
            return False
        may_be_value = False
    return found == len(operands)


def _same_path(one: str, other: str) -> bool:
    return (one.removeprefix("./").rstrip("/") or one) == (other.removeprefix("./").rstrip("/") or other)
