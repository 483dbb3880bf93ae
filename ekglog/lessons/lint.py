"""Reads the names of broken rules from linters' output."""

from __future__ import annotations

import re

from ekglog.base.text import one_line
from ekglog.calls.call import Call


def broken_rules(call: Call, output: str) -> dict[str, str]:
    """Return each lint rule that the output reports, with the first line that does."""
    found = re.finditer(r"(?m)^\S+\.go:\d+:\d+: .* \((\w+)\)$|^\S+\.mdx?:\d+\S* (?:error )?(MD\d+)/.*", output)
    return {each[1] or each[2]: one_line(each[0]) for each in found}
