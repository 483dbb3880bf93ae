"""Cuts a simple command line into tokens without a parser. On the hook's path: keep its imports light."""

import re

# A token is a kind and its text. The kinds are `word`, `join` and `redirect`, and from the parser also `open` and
# `close` around a subshell, and `end` after any other group.
Token = tuple[str, str]

_PLAIN = r"[\w ./:=@,+%-]*"
_TOKEN = r"""(?x) [ \t]*+ (?:
    (?P<join> && | \|\| | \|&? | [;\n] | &(?!>) )
  | (?P<redirect> \d?>[>&]? | &>>? | < )
  | (?P<word> (?: '[^']*+' | "(?:[^"\\$`]|\\.|\$(?![({\[]))*+" | \\\S | \$[\w?] | \{\} | [^\s'"\\;&|<>(){}$`\#] )++ )
)"""
_RESERVED = r"if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function|coproc|!|\[.*|\w+\[.*"


def simple_tokens(command: str) -> list[Token] | None:
    """Return the tokens of a line of words, operators and redirections, or None if it holds anything else."""
    if re.fullmatch(_PLAIN, command):
        words = command.split()
        return None if words and re.fullmatch(_RESERVED, words[0]) else [("word", word) for word in words]
    command = command.strip(" \t\n")
    tokens: list[Token] = []
    position, last = 0, "join"
    match = re.compile(_TOKEN).match
    while position < len(command):
        if not (found := match(command, position)):
            return None
        kind = found.lastgroup or ""
        text, position = found[kind], found.end()
        if last == "join" and text == "\n":
            continue
        if kind != "word" and last != "word":
            return None
        if last == "join" and re.fullmatch(_RESERVED, text):
            return None
        tokens.append((kind, text))
        last = kind
    return tokens if last == "word" or not tokens or tokens[-1][1] in (";", "&") else None


def unquote(word: str) -> str:
    """Return a word as the program gets it, but with its variables and substitutions as they were typed."""
    return re.sub(r"""(?s)\$?'([^']*+)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", _unquoted_piece, word)


def _unquoted_piece(found: re.Match[str]) -> str:
    if found[2] is not None:
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", found[2])
    return found[1] if found[1] is not None else found[3].strip("\n")
