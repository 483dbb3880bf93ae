"""Matches tables of phrases against the words of a text.

A text is cut into lower-case words at punctuation, digits and camelCase humps, so `rate limit` finds `RateLimitError`
and `rate_limit_exceeded`. Each Chinese character is a word. In a table, a `[label]` heads the phrases that lead to it,
which are separated by `|` or a line end:

    a/b     either word             limit~  also limits, limited and limiting
    #       any number              _       nothing, or words such as "is", "has been" and "your"
    *       up to twelve words      ^       the start or the end of a line
    x & y   both, anywhere          x & !y  the first without the second

Each phrase is filed under its rarest word, so the time that a text takes does not depend on the size of the table.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from ekglog.parse.signatures.regexes import regex

_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|\n|[\u4e00-\u9fff]"
_SIGNS = {
    "#": r"[0-9]+ ",
    "^": r"\n ",
    "*": r"(?:[^ \n]+ ){0,12}?",
    "_": r"(?:(?:is|are|was|were|has|have|been|currently|your) ){0,3}",
}
# These are common in errors despite their length.
_COMMON = frozenset(("error", "failed", "request", "model", "exit", "code"))


class SearchText:
    """Holds a text, prepared for matching."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.joined = " ".join([" \n", *regex(_WORD).findall(text), "\n "]).lower()
        self._present = set(self.joined.split())

    def first(self, table: str) -> str | None:
        """Return the label of the table's first phrase that is in the text."""
        filed = _by_rarest_word(table)
        for _, label, clauses in sorted(rule for word in self._present.intersection(filed) for rule in filed[word]):
            if all(map(self._meets, clauses)):
                return label
        return None

    def has(self, phrases: str) -> bool:
        """Tell whether any phrase of a table without labels is in the text."""
        return self.first(phrases) is not None

    def _meets(self, clause: str) -> bool:
        needs, pattern = _translated(clause)
        is_found = not any(map(self._present.isdisjoint, needs)) and bool(regex(pattern).search(self.joined))
        return is_found != (clause[0] == "!")


@cache
def _by_rarest_word(table: str) -> dict[str, list[tuple[int, str, list[str]]]]:
    """File each phrase, as its rank, its label and its clauses."""
    filed, label = defaultdict(list), ""
    for rank, phrase in enumerate(map(str.strip, table.replace("]", "]|").replace("\n", "|").split("|"))):
        if phrase.startswith("["):
            label = phrase.strip("[]")
        elif phrase:
            slots = [slot.split("/") for slot in phrase.partition(" & !")[0].split() if slot[0].isalnum()]
            for form in _forms(max(slots, key=_rarity)):
                filed[form[0]].append((rank, label, phrase.split(" & ")))
    return filed


def _rarity(choices: list[str]) -> int:
    """Score how unlikely one of these words is to be in a text by chance. Long words are rare."""
    return (min(map(len, choices)) if _COMMON.isdisjoint(choices) else 0) - len(choices)


def _forms(choices: list[str]) -> Iterator[list[str]]:
    """Yield each run of words that one of the choices stands for."""
    for choice in choices:
        word = choice.removesuffix("~")
        yield [word] if word.isascii() else list(word)
        if word != choice:
            yield from ([word + "s"], [word.removesuffix("e") + "ed"], [word.removesuffix("e") + "ing"])


@cache
def _translated(clause: str) -> tuple[list[set[str]], str]:
    """Return sets of words, one of each of which a match needs, and the pattern for the clause."""
    needs, pattern = [], " "
    for slot in clause.removeprefix("!").split():
        if slot in _SIGNS:
            pattern += _SIGNS[slot]
        else:
            forms = list(_forms(slot.split("/")))
            needs.append({form[0] for form in forms})
            pattern += f"(?:{'|'.join(map(' '.join, forms))}) "
    return needs, pattern
