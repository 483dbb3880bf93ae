"""Finds the blocks of a Markdown document: headings, paragraphs, fenced code and comments."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock


class Block(NamedTuple):
    # The kind is markdown-it's, such as `heading_open`, `inline` (prose), `fence` or `html_block` (a comment).
    kind: str
    # The indexes of its lines, counted from 0.
    lines: range
    # The `#`s of a heading, the words after an opening fence, and the text inside the block.
    markup: str
    info: str
    content: str


def blocks(text: str) -> list[Block]:
    """Return the blocks in the order in which they open."""
    tokens = _parser().parse(text)
    return [Block(each.type, range(*each.map), each.markup, each.info, each.content) for each in tokens if each.map]


@cache
def _parser() -> "MarkdownIt":
    # The import would add a fifth to the time of `advise`, which reads no Markdown.
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        is_comment = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
        return is_comment and html_block(state, start, end, silent)

    # Instructions are read by a model and not rendered. In them, indented text is prose, `---` ends front matter, and
    # a tag such as `<rules>` hides nothing.
    parser = MarkdownIt().disable(["code", "lheading", "reference", "inline"])
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph", "blockquote"]})
    return parser
