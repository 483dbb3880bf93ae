"""Tells from the English of `phrases.toml` whether a line teaches what it mentions, or warns of it."""

import re
import tomllib
from functools import cache
from typing import NamedTuple

from ekglog.advice.lessons.audit.hits import Hit, Place, base_folders
from ekglog.advice.lessons.audit.layout import column_heading, lead_ins, wrapped_around
from ekglog.core.files import read_beside

_ENTRY = r"[\s│├└─|*+-]+[`*]*"


class Mention(NamedTuple):
    """The words around something that a line names. They are in lower case, with `§` for each other span of code."""

    # The parts of its sentence on either side of it, and the part of its own clause that comes before it.
    before: str
    after: str
    clause: str
    # The sentence that follows.
    next_sentence: str
    # The last clause of each line that introduces it, the headings above it, and the heading of its table's column.
    lead_ins: list[str]
    headings: list[str]
    column: str


@cache
def phrases() -> dict[str, str]:
    """Return each phrase's pattern by its name."""
    data = tomllib.loads(read_beside(__file__, "phrases.toml"))
    return {name: fields["pattern"] % data["parts"] for name, fields in data["phrase"].items()}


def _says(phrase: str, *texts: str) -> bool:
    return any(re.search(phrases()[phrase], text) for text in texts)


def _last(separator: str, text: str) -> str:
    """Return what follows the last place at which the text has this phrase."""
    return re.split(phrases()[separator], text)[-1]


def read_mention(place: Place, start: int, end: int) -> Mention:
    lines, index, line = place.lines, place.at, place.line
    earlier, later = wrapped_around(lines, index)
    before, after = earlier + line.text[:start], line.text[end:] + later
    if line.language is None and before.count("`") % 2:
        after = after.partition("`")[2]
    before = _last("sentence_end", _words(before))
    after, following, *_ = *re.split(phrases()["sentence_end"], _words(after)), ""
    cell = before.rpartition("|")[2] if line.text.startswith("|") else before
    labels = [_last("sentence_end", _words(text)) for text in lead_ins(lines, index)]
    return Mention(
        before=before,
        after=after,
        clause=_last("new_clause", cell),
        next_sentence=following,
        lead_ins=[_last("new_clause", label) for label in labels],
        headings=[_words(lines[at].text) for at in line.headings],
        column=column_heading(lines, index, start).lower(),
    )


def _words(text: str) -> str:
    """Leave out code, paths and options, whose names may look like the words that are searched for."""
    return re.sub(r"`[^`]*`|(?<![\w./-])(?:[\w.-]*/[\w./-]*\w|--(?!out)\w[\w-]*)", "§", text).lower()


def warns(mention: Mention) -> bool:
    """Tell whether the line speaks against the thing, or says that it is gone."""
    # "Do's and don'ts" heads both kinds of line.
    headings = (text for text in mention.headings[-2:] if not re.search(r"\bdo['’]?s?\W+(?:and\W+)?don", text))
    sequel = mention.next_sentence if re.match(r"(?:it|this|that)\b", mention.next_sentence) else ""
    return (
        _says("against", mention.clause, *mention.lead_ins, mention.column)
        or _says("against_in_a_heading", *headings)
        or _says("against_in_a_column", mention.column)
        or _says("denied_afterwards", mention.after, sequel)
    )


def is_optional(mention: Mention) -> bool:
    """Tell whether the line allows for the thing not being there."""
    texts = (f"{mention.before}§{mention.after}", *mention.lead_ins)
    return _says("optional", *texts) or any("optional" in each for each in mention.headings[-1:])


def is_example(mention: Mention) -> bool:
    """Tell whether a name only shows what such names look like."""
    return _says("example", mention.before)


def is_created(mention: Mention) -> bool:
    """Tell whether the line has the path made, by the agent or by a tool."""
    texts = (_last("not_the_product", text) for text in (mention.clause, *mention.lead_ins))
    is_asked_for = bool(re.search(r"\bcreate (?:it|one)\b", mention.next_sentence))
    return is_asked_for or _says("creating", *texts) or _says("created_afterwards", mention.after)


def is_plain_pointer(place: Place, hit: Hit) -> bool:
    """Tell whether the line does no more than send the reader to the path, or list it among paths that exist."""
    mention, line = read_mention(place, *hit), place.line
    around = (mention.before, mention.after, mention.next_sentence, *mention.lead_ins, *mention.headings[-2:])
    if any(_says(phrase, *around, mention.column) for phrase in ("against", "doubt")):
        return False
    if re.fullmatch(_ENTRY, line.text[: hit.start]) and _has_true_neighbour(place):
        return True
    before = re.sub(r"^[\W\d]*(?=[a-z])|[*`@\[]|[./]+$", "", mention.before)
    is_directed = any(re.fullmatch(phrases()[name], before) for name in ("order", "whereabouts"))
    is_described = not re.search(r"[\w§]", before) and _says("holds", mention.after)
    return line.language is None and (is_described or (is_directed and _says("plain_end", mention.after)))


def _has_true_neighbour(place: Place) -> bool:
    beside = (line.text for line in place.lines[max(place.at - 1, 0) : place.at + 2])
    names = [found[1] for text in beside if (found := re.match(rf"{_ENTRY}(\.?\w[\w./-]*)", text))]
    return any(place.has(f"{base}/{name}") for base in (".", *base_folders(place)) for name in names)


def says_to_read(mention: Mention) -> bool:
    return _says("reading", mention.before, *mention.lead_ins)
