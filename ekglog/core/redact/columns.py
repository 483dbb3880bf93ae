"""Finds the cells under a secret's name in a table, a CSV file or an SQL `INSERT`."""

import re

from ekglog.core.redact.names import SECRET, is_literal, looks_generated, rank_of
from ekglog.core.redact.rules import Spans, pattern

_LINE_CHARS = 300
_TABLE_CHARS = 20_000
_HEADING = r"[\w -]{0,40}"
_SQL_VALUE = r"\s{0,20}(?:'([^'\n]{0,200})'|[^,'()]{1,40}(?:\(\))?)\s{0,20}[,)]"


def column_under(text: str, start: int, end: int) -> Spans:
    """Find the secrets in the column whose heading lies between `start` and `end`."""
    left = text[max(start - _LINE_CHARS, 0) : start].rpartition("\n")[2]
    right, newline, _ = text[end : end + _LINE_CHARS].partition("\n")
    if "insert into" in left.lower():
        yield from _inserted(text, end, left.rpartition("(")[2].count(","))
    elif newline and len(left) < _LINE_CHARS:
        heading = left + text[start:end] + right.rstrip("\r")
        mark = next((mark for mark in "|\t," if mark in heading), None)
        cell = rf"(?:^|(?<=[{mark}]))[^{mark}]*" if mark else r"\S+(?: \S+)*"
        names = list(pattern(cell).finditer(heading))
        if len(names) > 1 and _are_headings(names):
            column = sum(name.end() <= len(left) for name in names)
            yield from _cells(text, end + len(right) + 1, cell, column, len(names))


def _are_headings(cells: list[re.Match[str]]) -> bool:
    return all(pattern(_HEADING).fullmatch(cell[0].strip()) for cell in cells)


def _cells(text: str, start: int, cell: str, column: int, width: int) -> Spans:
    last = min(start + _TABLE_CHARS, len(text))
    while start < last:
        row = text[start : start + 4 * _LINE_CHARS].partition("\n")[0]
        if row.strip("-+=|: \r"):
            cells = list(pattern(cell).finditer(row))
            if len(cells) != width:
                return
            value = cells[column][0].strip(' "\r')
            if is_literal(value) and looks_generated(value):
                first = start + row.index(value, cells[column].start())
                yield first, first + len(value)
            # Another heading has its own turn, so that no row is read once for each heading above it.
            if rank_of(value.rpartition(" ")[2][-80:]) == SECRET and _are_headings(cells):
                return
        start += len(row) + 1


def _inserted(text: str, at: int, column: int) -> Spans:
    row = pattern(r"(?i)[^()]{0,300}\)\s{0,20}values\s{0,20}\(").match(text, at)
    while row:
        at, index = row.end(), 0
        while value := pattern(_SQL_VALUE).match(text, at):
            if index == column and is_literal(value[1] or ""):
                yield value.span(1)
            at, index = value.end(), index + 1
            if value[0].endswith(")"):
                break
        row = pattern(r",\s{0,20}\(").match(text, at)
