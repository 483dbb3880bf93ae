"""Cuts a command line into the tokens of `shell` with tree-sitter."""

import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ekglog.core.text import digest

_BASH = Language(tree_sitter_bash.language())
_MOST_OPERATORS = 2000
# The grammar's scanner keeps the names of open here-documents in a buffer of 1,024 bytes.
_MOST_DELIMITER_BYTES = 600
_CHUNK_BYTES = 512
_MOST_READS = 4000
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_WORDS = frozenset(
    """word number string raw_string ansi_c_string translated_string concatenation expansion simple_expansion
    command_substitution process_substitution arithmetic_expansion brace_expression variable_assignment command_name
    variable_name regex extglob_pattern test_operator""".split()  # noqa: SIM905
)
_CASE_ENDS = (";;", ";&", ";;&")
# The kind of token that each of the shell's own marks makes. An empty kind makes none.
_MARKS = {
    **dict.fromkeys(("&&", "||", "|", "|&", ";", "&", *_CASE_ENDS), "join"),
    **dict.fromkeys(("fi", "done", "esac", "}"), "end"),
    **dict.fromkeys(("if", "then", "elif", "else", "while", "until", "do", "{", "!", "comment"), ""),
}
# The words of these are patterns, counters and names, and only the statements in them run.
_HEADED = ("case_statement", "case_item", "c_style_for_statement", "function_definition")
_HERE_DOCUMENT_PARTS = ("<<", "<<-", "file_descriptor", "heredoc_body", "heredoc_end")


def parsed_tokens(command: str) -> list[list[tuple[str, str]]] | None:
    """Return the tokens of the line and then those of each substitution in it, or None if it cannot be parsed."""
    source = command.encode(errors="replace")
    if (root := _parse(source)) is None:
        return None
    lines, scripts = [], [root]
    for script in scripts:
        pieces = list(_pieces(script.children if script is root else script.children[1:-1]))
        lines.append(_tokens(pieces, source, script.start_byte))
        if b"(" in source or b"`" in source:
            scripts += _substitutions([node for _, node in pieces])
    return lines


def _parse(source: bytes) -> Node | None:
    """Parse within limits that count work and not time, so that a command always gets the same answer."""
    if sum(len(name) + 8 for name in re.findall(rb"""<<-?\s*('[^']*|"[^"]*|\S*)""", source)) > _MOST_DELIMITER_BYTES:
        return None
    if source.count(b"|") + source.count(b"(") > _MOST_OPERATORS:
        return None
    reads = 0

    def read(offset: int, _: object) -> bytes:
        nonlocal reads
        reads += 1
        return padded[offset : offset + _CHUNK_BYTES] if reads <= _MOST_READS else b""

    # No character beyond ASCII means anything to the shell, and a chunk must not end inside one.
    padded = source.translate(bytes(range(128)) + b"x" * 128) + b"\n"
    root = Parser(_BASH).parse(read).root_node
    return None if reads > _MOST_READS or root.has_error else root


def _pieces(nodes: list[Node]) -> Iterator[tuple[str, Node]]:
    """Yield the words and marks in the text's order, since the tree hangs a redirection on the whole list before it."""
    pending = [(node, "") for node in reversed(nodes)]
    while pending:
        node, parent = pending.pop()
        if (kind := _token_kind(node, parent)) is not None:
            yield kind, node
        else:
            within = parent if parent == "test_command" else node.type
            pending += [(child, within) for child in reversed(node.children)]


def _token_kind(node: Node, parent: str) -> str | None:
    """Return the kind of token that the node makes, or None if it is made of several."""
    name = node.type
    is_whole = name in _WORDS or not node.child_count
    if parent == "heredoc_redirect" and name in _HERE_DOCUMENT_PARTS:
        return ""
    if parent in _HEADED and (is_whole or name.endswith("_expression")):
        return _MARKS.get(name, "")
    if not is_whole:
        return "" if name == "compound_statement" and node.children[0].type == "((" else None
    if name in _WORDS or parent == "test_command":
        return "word"
    if parent in ("file_redirect", "herestring_redirect"):
        return "redirect"
    if parent == "subshell" and name in ("(", ")"):
        return "open" if name == "(" else "close"
    return _MARKS.get(name, "word")


def _tokens(pieces: list[tuple[str, Node]], source: bytes, end: int) -> list[tuple[str, str]]:
    """Join the pieces that touch, and make a token of each line end, which the tree leaves out."""
    tokens: list[tuple[str, str]] = []
    for kind, node in pieces:
        gap, end = source[end : node.start_byte].replace(b"\\\n", b""), node.end_byte
        text = source[node.start_byte : end].decode(errors="replace")
        if node.type == "heredoc_start":
            text = " " + _here_document(node, source)
        if kind == "word" and text[:1].isspace():
            gap, text = gap + text[0].encode(), text.lstrip()
        if b"\n" in gap and tokens and tokens[-1][0] != "join":
            tokens.append(("join", "\n"))
        if not gap and kind in ("word", "redirect") and tokens and tokens[-1][0] == kind:
            tokens[-1] = (kind, tokens[-1][1] + text)
        elif kind and text:
            tokens.append((kind, ";" if text in _CASE_ENDS else text))
        if text in (">&-", "<&-"):
            tokens.append(("word", "-"))
    return tokens


def _here_document(start: Node, source: bytes) -> str:
    """Return the word that stands for a here-document's text."""
    bodies = (node for node in start.parent.children if node.type == "heredoc_body") if start.parent else ()
    text = "".join(source[body.start_byte : body.end_byte].decode(errors="replace") for body in bodies)
    return "input:" + digest(text.removesuffix("\n").replace("\n", " "))[:8]


def _substitutions(nodes: list[Node]) -> Iterator[Node]:
    pending = nodes[::-1]
    while pending:
        if (node := pending.pop()).type in _SUBSTITUTIONS:
            yield node
        else:
            pending += reversed(node.children)
