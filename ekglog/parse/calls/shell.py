"""Splits a shell command line into its steps. What cannot be parsed is unknown, and has none."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ekglog.core.text import digest
from ekglog.parse.calls.programs import DISPLAY_FILTERS, SET_UP
from ekglog.parse.calls.wrappers import found_commands, is_assignment, script_index, wrapper_length
from ekglog.parse.signatures.regexes import regex

Words = tuple[str, ...]
# A token is a kind and its text. The kinds are `word`, `join`, `redirect`, `open` and `close` around a subshell, and
# `end` after any other group.
Token = tuple[str, str]

_MOST_CHARS = 40_000
_MOST_NESTING = 8
_HERE_DOCUMENT = r"""(?<!<)<<-? ?["']?([A-Za-z_]\w{0,40})["']?"""
_TRANSPARENT = frozenset(("time", "nice", "nohup", "exec", "env", "stdbuf", "timeout", "gtimeout"))
# Most lines are only commands and operators, with no keyword, group or substitution, and so need no grammar.
_WORD = r"""(?:[\w./:,=+@%~^*?-]++|'[^']*+'|"(?:[^"\\$`]++|\\.)*+")++"""
_REDIRECT = r"\d?>[>&]?"
_JOIN = r"&&|\|\|?|;"
_KEYWORD = r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function)\b"
_PLAIN_LINE = rf"(?:(?:\A|(?!\A) *(?:{_JOIN}) *)(?!{_KEYWORD}){_WORD}(?: +(?:{_REDIRECT} ?)?{_WORD})*+)++"
_PLAIN_TOKEN = rf"(?P<join>{_JOIN})|(?P<redirect>{_REDIRECT})|(?P<word>{_WORD})"


class Step(NamedTuple):
    """One program run. `joiner` is the operator after it, `writes` the file for its output, `env` its variables."""

    words: Words
    joiner: str = ""
    writes: str | None = None
    is_filter: bool = False
    env: Words = ()
    # The words as they were typed, with their quotes, variables and prefixes such as `timeout 60`.
    raw: Words = ()
    # The numbers of the subshells around it, outermost first. What it sets ends with the last of them.
    subshells: tuple[int, ...] = ()

    def lasts_until(self, later: "Step") -> bool:
        """Tell whether the folder or the variables that this step sets still hold at a later one."""
        return later.subshells[: len(self.subshells)] == self.subshells


def split_steps(command: str) -> list[Step]:
    """Return every program run, without variable assignments, redirections and prefixes such as `timeout 60`."""
    return _split(command, 0)


def is_simple(command: str) -> bool:
    """Tell whether the line is only words, with no operator, redirection, substitution, keyword or comment."""
    lines = _tokens(command)
    if not lines or len(lines) > 1 or any(kind != "word" for kind, _ in lines[0]):
        return False
    return " ".join(text for _, text in lines[0]).split() == command.split() != []


def all_commands(command: str) -> list[Words] | None:
    """Return every command that the line runs, however it is nested, or None if a part cannot be parsed.

    The words have lost their quotes. A wrapper such as `sudo rm x` is listed, and so is the command that it runs.
    """
    commands: list[Words] = []
    scripts, budget = [(command, 0)], 2 * _MOST_CHARS
    for script, level in scripts:
        budget -= len(script)
        if level > _MOST_NESTING or budget < 0 or (lines := _tokens(script)) is None:
            return None
        pending = [(tuple(map(unquote, step.raw)), level) for tokens in lines for step in _assembled(tokens)][::-1]
        while pending:
            words, depth = pending.pop()
            if depth > _MOST_NESTING:
                return None
            if not (words := words[_assignments(words) :]):
                continue
            commands.append(words)
            if index := script_index(words):
                scripts.append((words[index], depth + 1))
            elif words[0] == "eval":
                scripts.append((" ".join(words[1:]), depth + 1))
            elif length := wrapper_length(words):
                pending.append((words[length:], depth + 1))
            else:
                pending += [(found, depth + 1) for found in reversed(found_commands(words))]
    return commands


def main_steps(steps: Sequence[Step]) -> list[Step]:
    """Return the steps that are the point of a command: not `cd … &&` before them, nor `| tail` after."""
    main = [step for step in steps if not step.is_filter and (step.writes or step.words[0] not in SET_UP)]
    return main or list(steps[-1:])


def _tokens(command: str) -> list[list[Token]] | None:
    if len(command) > _MOST_CHARS:
        return None
    if regex(_PLAIN_LINE).fullmatch(command):
        return [[(found.lastgroup or "", found[0]) for found in regex(_PLAIN_TOKEN).finditer(command)]]
    # Loading the grammar takes a hook half as long as Python takes to start.
    from ekglog.parse.calls.shell_tree import parsed_tokens

    return parsed_tokens(command)


def _split(command: str, depth: int) -> list[Step]:
    lines = _tokens(command)
    if lines is None and "<<" in command:
        # A long command is stored with a part of its here-document cut out.
        lines = _tokens(without_here_documents(command))
    typed = _assembled(lines[0]) if lines else []
    steps: list[Step] = []
    for number, step in enumerate(typed):
        start = _prefixes(step.words)
        if not (words := step.words[start:]):
            continue
        index = script_index(words) if depth < _MOST_NESTING else 0
        if index and (inner := _split(unquote(step.raw[start + index]), depth + 1)):
            around = (*step.subshells, -1 - number) if len(typed) > 1 else step.subshells
            *first, last = (each._replace(subshells=around + each.subshells) for each in inner)
            steps += [*first, last._replace(joiner=step.joiner or last.joiner, writes=last.writes or step.writes)]
        else:
            is_filter = bool(steps) and steps[-1].joiner in ("|", "|&") and words[0] in DISPLAY_FILTERS
            env = tuple(filter(is_assignment, step.words[:start]))
            steps.append(Step(words, step.joiner, step.writes, is_filter, env, step.raw, step.subshells))
    return steps


def _assembled(tokens: list[Token]) -> list[Step]:
    """Group tokens into commands. What follows a group, such as `| tail` or `> log`, goes to its last command."""
    steps: list[Step] = []
    words: list[str] = []
    subshells: tuple[int, ...] = ()
    writes, redirect, after_group = None, "", False
    for number, (kind, text) in enumerate((*tokens, ("join", ""))):
        if kind == "redirect":
            redirect = text
        elif kind == "word":
            if not redirect:
                words.append(without_here_documents(text) if "<<" in text and "$(" in text else text)
            elif redirect in (">", ">>", ">|", "1>", "1>>", "&>", "&>>") and not _bare(text).startswith("/dev/"):
                writes = _bare(text)
            redirect = ""
        else:
            joiner = text if kind == "join" else ""
            if words and not (kind == "open" and words == ["time"]):
                steps.append(Step(tuple(map(_bare, words)), joiner, writes, False, (), tuple(words), subshells))
            elif after_group and steps:
                steps[-1] = steps[-1]._replace(joiner=joiner or steps[-1].joiner, writes=steps[-1].writes or writes)
            words, writes, after_group = [], None, kind in ("close", "end")
            subshells = (*subshells, number) if kind == "open" else subshells[:-1] if kind == "close" else subshells
    if steps and steps[-1].joiner not in ("", "&"):
        steps[-1] = steps[-1]._replace(joiner="")
    return steps


def unquote(word: str) -> str:
    """Return a word as the program gets it, but with its variables and substitutions as they were typed."""
    return re.sub(r"""(?s)\$?'([^']*+)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", _unquoted_piece, word)


def _unquoted_piece(found: re.Match[str]) -> str:
    if found[2] is not None:
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", found[2])
    return found[1] if found[1] is not None else found[3].strip("\n")


def _bare(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def _assignments(words: Words) -> int:
    return next((index for index, word in enumerate(words) if not is_assignment(word)), len(words))


def _prefixes(words: Words) -> int:
    """Return how many of the first words are variables, or wrappers that do not change what the command does."""
    start = _assignments(words) if "=" in words[0] else 0
    for _ in range(_MOST_NESTING):
        if start == len(words) or words[start] not in _TRANSPARENT:
            break
        start += wrapper_length(words[start:])
        start += _assignments(words[start:])
    return start


def without_here_documents(command: str) -> str:
    """Replace each here-document with a digest, which tells calls apart and is not read as commands."""
    kept: list[str] = []
    lines = iter(command.split("\n"))
    for line in lines:
        if opening := re.search(_HERE_DOCUMENT, line):
            body = []
            for inner in lines:
                if inner.strip() == opening[1]:
                    break
                body.append(inner)
            line = f"{line[: opening.start()]} input:{digest(' '.join(body))[:8]} {line[opening.end() :]}"
        kept.append(line)
    return "\n".join(kept)
