"""Cuts a command line into tokens with tree-sitter."""

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ekglog.core.text import digest

# A token is a kind and its text. The kinds are `word`, `join`, `redirect`, `open` and `close` around a subshell, and
# `end` after any other group.
Token = tuple[str, str]

_BASH = Language(tree_sitter_bash.language())
_MOST_DEPTH = 200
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
_JOINERS = ("&&", "||", "|", "|&", ";", "&")
_OPENERS = ("if", "then", "elif", "else", "while", "until", "do", "{", "!")
_CLOSERS = ("fi", "done", "}")
_REDIRECTS = ("file_redirect", "herestring_redirect")


class _TooDeepError(Exception):
    pass


def parsed_tokens(command: str) -> list[list[Token]] | None:
    """Return the tokens of the line and then those of each substitution in it, or None if it cannot be parsed."""
    source = command.encode(errors="replace")
    root = _parse(source)
    if root is None:
        return None
    lines, pending = [], [root]
    try:
        for node in pending:
            reader = _Reader(source, node.start_byte)
            for child in node.children if node is root else node.children[1:-1]:
                reader.read(child, node.type, 0)
            lines.append(reader.tokens)
            pending += reader.substitutions
    except _TooDeepError:
        return None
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


class _Reader:
    """Reads the leaves in the order of the text, since the tree hangs a redirection on the whole list before it."""

    def __init__(self, source: bytes, start: int) -> None:
        self.tokens: list[Token] = []
        self.substitutions: list[Node] = []
        self._source = source
        self._end = start

    def read(self, node: Node, parent: str, depth: int) -> None:
        kind = node.type
        if depth > _MOST_DEPTH:
            raise _TooDeepError
        if kind in _WORDS:
            self._add("word", node)
            self._find_substitutions(node)
        elif kind == "test_command":
            self._read_test(node, depth)
        elif kind == "heredoc_redirect":
            self._read_here_document(node, depth)
        elif kind in ("case_statement", "case_item", "c_style_for_statement", "function_definition"):
            self._read_body(node, depth)
        elif kind == "comment":
            self._add("", node)
        elif kind == "compound_statement" and node.children[0].type == "((":
            self._skip(node)
        elif node.child_count:
            for child in node.children:
                self.read(child, kind, depth + 1)
        elif parent in _REDIRECTS:
            self._add("redirect", node)
            if kind in (">&-", "<&-"):
                self.tokens[-1:] = [("redirect", self.tokens[-1][1][:-1]), ("word", "-")]
        elif parent == "subshell" and kind in ("(", ")"):
            self._add("open" if kind == "(" else "close", node)
        else:
            self._add(
                "join" if kind in _JOINERS else "end" if kind in _CLOSERS else "" if kind in _OPENERS else "word", node
            )

    def _add(self, kind: str, node: Node) -> None:
        gap = self._source[self._end : node.start_byte].replace(b"\\\n", b"")
        text = self._source[node.start_byte : node.end_byte].decode(errors="replace")
        self._end = node.end_byte
        if kind == "word" and text[:1].isspace():
            gap, text = gap + text[0].encode(), text.lstrip()
        if b"\n" in gap and self.tokens and self.tokens[-1][0] != "join":
            self.tokens.append(("join", "\n"))
        if not gap and kind in ("word", "redirect") and self.tokens and self.tokens[-1][0] == kind:
            self.tokens[-1] = (kind, self.tokens[-1][1] + text)
        elif kind and text:
            self.tokens.append((kind, text))

    def _skip(self, node: Node) -> None:
        self._add("", node)
        self._find_substitutions(node)

    def _read_test(self, node: Node, depth: int) -> None:
        if depth > _MOST_DEPTH:
            raise _TooDeepError
        for child in node.children:
            if child.type in _WORDS or not child.child_count:
                self._add("word", child)
                self._find_substitutions(child)
            else:
                self._read_test(child, depth + 1)

    def _read_body(self, node: Node, depth: int) -> None:
        """Read what a `case`, a counting loop or a function runs, and skip its patterns, counters and name."""
        is_body = False
        for index, child in enumerate(node.children):
            if child.type in (";;", ";&", ";;&"):
                self._skip(child)
                self.tokens.append(("join", ";"))
            elif child.type == "esac":
                self._add("end", child)
            elif is_body or child.type == "case_item" or node.field_name_for_child(index) == "body":
                self.read(child, node.type, depth + 1)
                is_body = node.type != "case_statement"
            else:
                self._skip(child)
                is_body = node.type == "case_item" and child.type == ")"

    def _read_here_document(self, node: Node, depth: int) -> None:
        body = next((child for child in node.children if child.type == "heredoc_body"), None)
        for child in node.children:
            if child.type == "heredoc_start":
                text = self._source[body.start_byte : body.end_byte].decode(errors="replace") if body else ""
                self.tokens.append(("word", "input:" + digest(text.removesuffix("\n").replace("\n", " "))[:8]))
                self._end = child.end_byte
            elif child.type in ("<<", "<<-", "file_descriptor", "heredoc_body", "heredoc_end"):
                self._skip(child)
            else:
                self.read(child, node.type, depth + 1)

    def _find_substitutions(self, node: Node) -> None:
        if not re.search(rb"[(`]", self._source[node.start_byte : node.end_byte]):
            return
        pending = [node]
        while pending:
            if (each := pending.pop()).type in _SUBSTITUTIONS:
                self.substitutions.append(each)
            else:
                pending += reversed(each.children)
