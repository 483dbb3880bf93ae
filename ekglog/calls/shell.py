"""Splits a shell command line into its steps. It reads well enough to compare commands, never to run them."""

import re
from typing import NamedTuple

from ekglog.base.text import digest
from ekglog.calls.programs import DISPLAY_FILTERS, SET_UP, SHELLS

Words = tuple[str, ...]

_PLAIN = r"[\w ./:=@,+%-]*"
_TOKEN = r"""(?x)
    (?P<join> && | \|\| | \|&? | [;\n] | &(?!>) )
  | (?P<redirect> [\d&]?(?: >>?&? | <<< | < ) )
  | (?P<comment> \#[^\n]* )
  | (?P<word> (?: '[^']*+'? | "(?:[^"\\]|\\[\s\S])*+"? | \$\([^()]*+\) | \\. | [^\s'"\\;&|<>()] )++ )
"""
_HERE_DOCUMENT = r"""(?<!<)<<-? ?["']?([A-Za-z_]\w{0,40})["']?"""
_KEYWORDS = frozenset(("do", "then", "else", "if", "elif", "while", "until", "!", "{", "}", "done", "fi"))
_TRANSPARENT = frozenset(("time", "nice", "nohup", "exec", "env", "stdbuf", "timeout", "gtimeout"))


class Step(NamedTuple):
    """One program run. `joiner` is the operator after it, `writes` the file for its output, `env` its variables."""

    words: Words
    joiner: str = ""
    writes: str | None = None
    is_filter: bool = False
    env: Words = ()
    # The words as they were typed, with their quotes, variables and prefixes such as `timeout 60`.
    raw: Words = ()


def split_steps(command: str) -> list[Step]:
    """Return every program run, without variable assignments, redirections and prefixes such as `timeout 60`."""
    if re.fullmatch(_PLAIN, command):
        raw = [Step(tuple(command.split()), raw=tuple(command.split()))]
    else:
        raw = _tokenised(without_here_documents(command) if "<<" in command else command)
    steps: list[Step] = []
    for step in raw:
        words = _without_prefixes(step.words)
        if len(words) == 3 and words[0].rpartition("/")[2] in SHELLS and words[1] in ("-c", "-lc", "-ic"):
            *inner, last = split_steps(words[2]) or [step]
            steps += [*inner, last._replace(joiner=step.joiner or last.joiner)]
        elif words:
            piped_into = bool(steps) and steps[-1].joiner in ("|", "|&")
            typed = tuple(word for word in step.raw if word not in _KEYWORDS)
            env = tuple(word for word in step.words[: -len(words)] if "=" in word)
            steps.append(Step(words, step.joiner, step.writes, piped_into and words[0] in DISPLAY_FILTERS, env, typed))
    return steps


def main_steps(steps: list[Step]) -> list[Step]:
    """Return the steps that are the point of a command: not `cd … &&` before them, nor `| tail` after."""
    main = [step for step in steps if not step.is_filter and (step.writes or step.words[0] not in SET_UP)]
    return main or steps[-1:]


def _tokenised(command: str) -> list[Step]:
    steps: list[Step] = []
    words: list[str] = []
    writes = redirect = None
    for token in re.finditer(_TOKEN, command.replace("\\\n", " ")):
        if token.lastgroup == "join" and words:
            steps.append(Step(tuple(map(_unquoted, words)), token[0], writes, raw=tuple(words)))
            words, writes, redirect = [], None, None
        elif token.lastgroup == "redirect":
            redirect = token[0]
        elif token.lastgroup == "word":
            word = _unquoted(token[0])
            if redirect is None:
                words.append(token[0])
            elif redirect in (">", ">>", "1>", "&>") and not word.startswith("/dev/"):
                writes = word
            redirect = None
    if words:
        return [*steps, Step(tuple(map(_unquoted, words)), "", writes, raw=tuple(words))]
    return [*steps[:-1], steps[-1]._replace(joiner="")] if steps and steps[-1].joiner != "&" else steps


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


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


def _without_prefixes(words: Words) -> Words:
    after_prefix = False
    for index, word in enumerate(words):
        if word in _TRANSPARENT and index + 1 < len(words):
            after_prefix = True
        elif not (
            word in _KEYWORDS
            or ("=" in word and word.partition("=")[0].isidentifier())
            or (after_prefix and word[:1] in "-0123456789")
        ):
            return words[index:]
    return ()
