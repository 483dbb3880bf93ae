"""Reads as much of Markdown's structure as it takes to tell what a line belongs to."""

import re
from typing import NamedTuple

from ekglog.core.markdown import blocks

LINE_END = r"\r\n|\n|\r"
_SHAPING = ("heading_open", "fence", "html_block")
_INDENT = r"(?:[\s│├└─┬>]|\|(?=[ -]{2})|[`+\\]--|--(?=[- ]))*"
_ITEM = r"\s*(?:[-*+]|\d+[.)])\s"
_MOST_LOOKED_BACK = 80
_MOST_WRAPPED = 3
_WRAPPED_CHARS = 400


class Line(NamedTuple):
    text: str
    # In a fenced block this is the block's language, which may be empty. In prose it is None.
    language: str | None
    # The indexes of the headings above it, outermost first.
    headings: tuple[int, ...]
    # It is a fence, a comment, or part of a block that ekglog wrote.
    is_silent: bool


def parse_lines(text: str, *, is_markdown: bool) -> list[Line]:
    """Split a document into lines. All of a file that is not Markdown counts as one block of code."""
    texts = re.split(LINE_END, text)
    if not is_markdown:
        return [Line(each, "", (), False) for each in texts]
    starts = {block.lines.start: block for block in blocks(text) if block.kind in _SHAPING}
    lines: list[Line] = []
    levels: dict[int, int] = {}
    in_own_block = False
    while (index := len(lines)) < len(texts):
        block = starts.get(index)
        # A `#` that is indented or quoted is a comment in an example.
        if block and block.kind == "heading_open" and texts[index][:4].lstrip().startswith("#"):
            depth = len(block.markup)
            levels = {level: at for level, at in levels.items() if level < depth} | {depth: index}
        headings = tuple(levels.values())
        if block and block.kind == "fence":
            language = re.split(r"[^\w+-]", block.info.strip().lower())[0]
            end = index + 1 + block.content.count("\n") + (block.content[-1:] not in "\n")
            lines.append(Line(texts[index], language, headings, True))
            lines += (Line(each, language, headings, in_own_block) for each in texts[index + 1 : end])
            lines += (Line(each, None, headings, True) for each in texts[end : block.lines.stop])
        elif block and block.kind == "html_block":
            lines += (Line(texts[at], None, headings, True) for at in block.lines)
            if "ekglog" in block.content and re.search(r"(?i)\b(?:begin|start|end)\b|/ekglog", block.content):
                in_own_block = not re.search(r"(?i)\bend\b|/ekglog", block.content)
        else:
            lines.append(Line(texts[index], None, headings, in_own_block))
    return lines


def section_before(lines: list[Line], index: int) -> list[Line]:
    """Return the lines from the nearest heading up to this one."""
    start = lines[index].headings[-1] if lines[index].headings else 0
    return lines[max(start, index - _MOST_LOOKED_BACK) : index]


def indent_of(text: str) -> int:
    """Return the width of the blanks, or of the branches of a drawn tree, that a line starts with."""
    return len(found[0]) if (found := re.match(_INDENT, text)) else 0


def parents(lines: list[Line], index: int) -> list[str]:
    """Return the less indented lines that this one hangs from, in a list or a drawn tree, outermost first."""
    found, indent = [], indent_of(lines[index].text)
    for line in reversed(section_before(lines, index)):
        if not indent or (line.is_silent and lines[index].language is not None):
            break
        if (width := indent_of(line.text)) < min(indent, len(line.text)):
            found.append(line.text)
            indent = width
    return found[::-1]


def lead_ins(lines: list[Line], index: int) -> list[str]:
    """Return the lines that introduce this one: a label above its list or block, a comment above it, its parents."""
    found = [text for text in parents(lines, index) if _is_label(text)]
    line, earlier = lines[index], section_before(lines, index)
    if line.language is not None:
        block = []
        while earlier and earlier[-1].language is not None:
            block.append(earlier.pop().text.strip())
        group = block[: block.index("")] if "" in block else block
        found += [text for text in group if text.startswith(("#", "//")) or text.endswith(":")][:1]
    elif re.match(_ITEM, line.text) or line.text.startswith((" ", "\t", "|")):
        while earlier and (re.match(_ITEM, earlier[-1].text) or earlier[-1].text[:1] in " \t|"):
            earlier.pop()
    above = next((each.text for each in reversed(earlier) if each.text.strip()), "")
    is_sibling = re.match(_ITEM, above) and line.language is None
    return [*found, above] if _is_label(above) and not is_sibling else found


def _is_label(text: str) -> bool:
    return text.rstrip("*_ ").endswith(":") or bool(
        re.fullmatch(r"[-\s]*(?:\*\*[^*]{1,40}\*\*|[❌✗🚫].{0,20})\s*", text)
    )


def column_heading(lines: list[Line], index: int, column: int) -> str:
    """Return the heading of the table's column that this place is in, or an empty text outside a table."""
    top, text = index, lines[index].text
    while top and index - top < _MOST_LOOKED_BACK and text.startswith("|") and lines[top - 1].text.startswith("|"):
        top -= 1
    cells, number = lines[top].text.split("|"), text.count("|", 0, column)
    return cells[number] if top < index and number < len(cells) else ""


def wrapped_around(lines: list[Line], index: int) -> tuple[str, str]:
    """Return the text before and after this line that belongs to the same paragraph or item."""
    first = last = index
    while index - first < _MOST_WRAPPED and _continues(lines, first):
        first -= 1
    while last - index < _MOST_WRAPPED and _continues(lines, last + 1):
        last += 1
    before = "".join(f"{line.text[-_WRAPPED_CHARS:]} " for line in lines[first:index])
    return before, "".join(f" {line.text[:_WRAPPED_CHARS]}" for line in lines[index + 1 : last + 1])


def _continues(lines: list[Line], index: int) -> bool:
    if not 0 < index < len(lines):
        return False
    above, line = lines[index - 1], lines[index]
    if line.language is not None or above.language is not None:
        return above.text.endswith("\\")
    if not above.text.strip() or above.is_silent or above.text.startswith(("#", "|")):
        return False
    # A capital more likely starts a new rule after one that lacks its full stop.
    return bool(re.match(r"[\s>]*[a-z`(\[]", line.text))
