"""Matches tables of phrases against the words of a text.

A text is cut into lower-case words at punctuation, digits and camelCase humps, so `rate limit` finds `RateLimitError`
and `rate_limit_exceeded`. In a table, phrases are separated by `|` or a line end:

    a/b     either word             #       any number
    *       up to twelve words      ^       the start or the end of a line
    x & y   both, anywhere          x & !y  the first without the second

A Chinese phrase is a plain substring. Each other phrase is filed under its rarest word, so the time that a text takes
depends on the words it has and not on the size of the table.
"""

import re
from functools import cache
from typing import NamedTuple

PhraseRows = tuple[tuple[str, str], ...]

_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|\n"
_SIGNS = {"#": r"[0-9]+ ", "^": r"\n ", "*": r"(?:[^ \n]+ ){0,12}?"}
# These are common in errors despite their length.
_COMMON = frozenset(("error", "failed", "request", "model", "exit", "code"))

_pattern = cache(re.compile)


class _Clause(NamedTuple):
    """Holds one part of a phrase, between its `&` signs."""

    # Whether it must be in the text, rather than absent from it.
    wanted: bool
    # The text must hold one word of each set for the clause to match.
    choices: list[frozenset[str]]
    # What to search for, and whether that is plain text rather than a pattern.
    source: str
    plain: bool


class SearchText:
    """Holds a text, prepared for matching."""

    __slots__ = ("chinese", "joined", "present", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.joined = " ".join([" \n", *_pattern(_WORD).findall(text), "\n "]).lower()
        self.present = set(self.joined.split())
        self.chinese = "" if text.isascii() else text.lower().replace(" ", "")

    def first(self, table: PhraseRows) -> str | None:
        """Return the category of the table's first row with a phrase in the text."""
        return _indexed(table).first(self)


class Phrases:
    """Matches a table of (category, phrases), in which the earlier row wins."""

    def __init__(self, table: PhraseRows) -> None:
        self._by_word: dict[str, list[tuple[int, str, str]]] = {}
        self._chinese: list[tuple[int, str, str]] = []
        for rank, (category, phrases) in enumerate(table):
            for phrase in filter(None, map(str.strip, phrases.replace("\n", "|").split("|"))):
                if phrase.isascii():
                    for word in _anchor(phrase):
                        self._by_word.setdefault(word, []).append((rank, category, phrase))
                else:
                    self._chinese.append((rank, category, phrase))
        self._anchors = set(self._by_word)

    def first(self, words: SearchText) -> str | None:
        best, found = 1 << 30, None
        present = words.present
        for word in present & self._anchors:
            for rank, category, phrase in self._by_word[word]:
                if rank >= best:
                    break
                if _needs(phrase) <= present and _matches(phrase, words):
                    best, found = rank, category
        if words.chinese:
            for rank, category, phrase in self._chinese:
                if rank < best and all(part in words.chinese for part in phrase.split(" & ")):
                    return category
        return found


_indexed = cache(Phrases)


def _anchor(phrase: str) -> list[str]:
    """Return the word, or the choice of words, that is least likely to be in a text by chance. Long words are rare."""
    best, best_score = [phrase], -99
    for slot in phrase.partition(" & !")[0].split():
        if slot[0].isalnum():
            choice = slot.split("/")
            score = (min(map(len, choice)) if _COMMON.isdisjoint(choice) else 0) - len(choice)
            if score > best_score:
                best, best_score = choice, score
    return best


@cache
def _needs(phrase: str) -> frozenset[str]:
    return frozenset(filter(str.isalnum, phrase.partition(" & !")[0].split()))


@cache
def _clauses(phrase: str) -> list[_Clause]:
    clauses = []
    for clause in phrase.split(" & "):
        slots = clause.lstrip("!").split()
        plain = all(map(str.isalnum, slots))
        source = "".join(
            _SIGNS.get(slot) or (f"{slot} " if plain else f"(?:{slot.replace('/', '|')}) ") for slot in slots
        )
        choices = [frozenset(slot.split("/")) for slot in slots if slot not in _SIGNS]
        clauses.append(_Clause(clause[0] != "!", choices, f" {source}", plain))
    return clauses


def _matches(phrase: str, words: SearchText) -> bool:
    for wanted, choices, source, plain in _clauses(phrase):
        if plain:
            found = source in words.joined
        else:
            found = not any(map(words.present.isdisjoint, choices)) and bool(_pattern(source).search(words.joined))
        if found != wanted:
            return False
    return True
