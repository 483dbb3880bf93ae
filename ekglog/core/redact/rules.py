"""Defines a rule for finding secrets, and runs only those rules whose keywords a text holds."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

Spans = Iterator[tuple[int, int]]
# Takes a text and the same in lower case, with `?` for each character that is not ASCII. It yields what to hide.
Finder = Callable[[str, str], Spans]

ARGUMENT = r"""(?:'(?=[^'\n]{1,200}')([^']+)|"(?=[^"\n]{1,200}")([^"]+)|([^\s'"`\\]+))"""
# What stands for a secret without being one: a variable, a template's slot, a placeholder, or a name
# that was redacted before and given a digest.
REFERENCE = (
    r"\$\d$|\$[A-Z_][A-Z0-9_]*+(?![a-z])|\$[a-z_]+$|\$[({]|\$env:|\{\{|\{[\w.\[\]'()]*\}?$|<[\w .-]*>?$|%\w+%$"
    r"|%[#+]?[a-z]$|(?:[a-z]{1,8}[_-]){0,3}[*.x…]{3,}$|\W{1,2}$|\[REDACTED\](?:~[0-9a-f]{8})?$"
)


@cache
def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


class Rule(NamedTuple):
    """Has a finder, which runs only on a text that holds one of the keywords. Those are in lower case."""

    keywords: Iterable[str]
    find: Finder


class Rules:
    """Looks for the keywords of all its rules in one pass."""

    def __init__(self, *rules: Rule) -> None:
        self._finders: dict[str, list[Finder]] = defaultdict(list)
        for keywords, find in rules:
            for keyword in keywords:
                self._finders[keyword].append(find)
        self._keywords = AhoCorasick(self._finders, implementation=Implementation.DFA)

    def find(self, text: str, low: str) -> list[tuple[int, int]]:
        held = set(self._keywords.find_matches_as_strings(low, overlapping=True))
        finders = {find for keyword in held for find in self._finders[keyword]}
        return [span for find in finders for span in find(text, low)]


def placed(source: str, *, keeps_case: bool = False) -> Finder:
    """Return a finder for a pattern whose last group is the secret. It is in lower case, unless it `keeps_case`."""

    def find(text: str, low: str) -> Spans:
        for match in pattern(source).finditer(text if keeps_case else low):
            start, end = match.span(match.lastindex or 0)
            if not pattern(REFERENCE).match(text, start, end):
                yield start, end

    return find


def matches_at(openings: AhoCorasick, source: str, low: str) -> Iterator[re.Match[str]]:
    """Do as `finditer` does, for a pattern that begins with one of several words, which `re` is slow to look for."""
    done = 0
    for start in sorted(start for _, start, _ in openings.find_matches_as_indexes(low, overlapping=True)):
        if start >= done and (match := pattern(source).match(low, start)):
            done = match.end()
            yield match
