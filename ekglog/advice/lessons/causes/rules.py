"""Loads `rules.toml`, which says what each field of a rule means."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from ekglog.core.files import read_beside
from ekglog.parse.signatures.regexes import holds


class Rule(Struct, kw_only=True):
    name: str
    pattern: str
    needles: tuple[str, ...] = ("",)
    problem: str = ""
    blames: str = ""
    on: str = ""
    hidden: bool = False
    in_tests: bool = False
    matches: list[str]
    ignores: list[str]

    def search(self, lines: list[str], lowered: str) -> Iterator[re.Match[str]]:
        """Yield the match of each line that has one. `lowered` is their text in lower case."""
        for line in lines if holds(lowered, self.needles) else ():
            if holds(line.lower(), self.needles) and (found := re.search(self.pattern, line)):
                yield found


@cache
def all_rules() -> list[Rule]:
    text = read_beside(__file__, "rules.toml")
    return [Rule(name=name, **fields) for name, fields in tomllib.loads(text)["rule"].items()]
