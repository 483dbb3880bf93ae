"""Loads `rules.toml`, which says what each field of a rule means."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, cached_property

from ekglog.core.files import read_beside


@dataclass(kw_only=True)
class Rule:
    name: str
    pattern: str
    problem: str = ""
    blames: str = ""
    on: str = ""
    hidden: bool = False
    in_tests: bool = False
    matches: list[str] = field(default_factory=list)
    ignores: list[str] = field(default_factory=list)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


@cache
def all_rules() -> list[Rule]:
    text = read_beside(__file__, "rules.toml")
    return [Rule(name=name, **fields) for name, fields in tomllib.loads(text)["rule"].items()]
