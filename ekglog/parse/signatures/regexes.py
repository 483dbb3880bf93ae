"""Runs the patterns that the rules keep as text, all with the same flags and only where they may match."""

import re
from functools import cache


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compile with `^` and `$` matching at every line, and ASCII classes, so a number among CJK words stands alone."""
    return re.compile(pattern, re.ASCII | re.MULTILINE)


def holds(text: str, needles: tuple[str, ...]) -> bool:
    """Tell whether the text holds any of the needles, which is cheaper than compiling and running a pattern."""
    for needle in needles:  # noqa: SIM110 - several times as fast as any() over a generator
        if needle in text:
            return True
    return False


def rewrite(text: str, rules: tuple[tuple[tuple[str, ...], str, str], ...]) -> str:
    """Apply, in order, each `(needles, pattern, replacement)` one of whose needles the text holds."""
    for needles, pattern, replacement in rules:
        if holds(text, needles):
            text = regex(pattern).sub(replacement, text)
    return text
