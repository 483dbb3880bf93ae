"""Loads `runners.toml`, which says what each field means, and finds the lines that its patterns describe."""

import tomllib
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick

from ekglog.core.files import read_beside
from ekglog.parse.signatures.cleaning import plain
from ekglog.parse.signatures.regexes import regex

_LINE_CHARS = 1000
# Only the tests read these, and parsing them would double the time that a hook takes to load the rules.
_EXAMPLES = r"^ignores = .*(?:\n(?!\[[a-z]+\]$).*)*+"
_CUT = r"^(?:.*\n\[clipped(?: \d+ chars, digest \w+)?\]\n|.*(?:\.\.\. \[|…)\d+ \w+ truncated(?:\] \.\.\.|…)).*"
_QUOTED = (
    r"^@@ -\d.*(?:\n(?:[ +\\-].*|$))*+"  # a hunk of a diff
    r"|(?:[=(:,] ?|return )[rf]?(\"\"\"|'''|`)\\?$(?:\n(?!.*\1).*)*+\n.*"  # a string of several lines
    r"|^```\w*$(?:\n(?!```).*)*+\n```"
)


class Line(NamedTuple):
    kind: str
    groups: dict[str, str]
    name: str = ""
    key: str = ""
    file: str = ""
    error: str = ""

    def total(self, *groups: str) -> int:
        """Add up the numbers in these groups, where any other text counts as one."""
        texts = [self.groups[group] for group in groups if group in self.groups]
        return sum(int(text) if text.isdecimal() else 1 for text in texts)


class Runner(NamedTuple):
    name: str
    cues: list[str]
    lines: dict[str, list[str]]
    spelling: str = "{name}"
    unstable: str = ""
    last_error: bool = False
    error_is_above: bool = False
    lists_after_summary: bool = False
    is_uncounted: bool = False

    def read(self, parts: list[str], root: str) -> list[Line]:
        """Return the lines that the rule knows, in order, with a `cut` between the parts."""
        lines = []
        for part in parts:
            found: dict[int, Line] = {}
            for kind, patterns in self.lines.items():
                for pattern in patterns:
                    for match in regex(pattern).finditer(part):
                        found.setdefault(match.start(), self._line(kind, match.groupdict(), root))
            lines += [Line("cut", {}), *(found[start] for start in sorted(found))]
        return lines[1:]

    def _line(self, kind: str, matched: dict[str, str | None], root: str) -> Line:
        groups = {group: text for group, text in matched.items() if text}
        printed = groups.get("file", "")
        file = printed.replace("\\", "/").removeprefix(f"{root}/" if root else "").removeprefix("./")
        name = self.spelling.format_map(defaultdict(str, groups)).replace(printed, file, 1)
        if root:
            name = name.replace(f"{root}/", "")
        if self.unstable:
            name = regex(self.unstable).sub("", name)
        key = groups.get("key", name).replace("::", ".")
        error = " ".join(filter(None, (groups.get("error"), groups.get("detail"))))
        return Line(kind, groups, name, key, file, error)


def cued_runners(output: str) -> list[Runner]:
    """Return the rules one of whose cues the output holds."""
    cues, owners = _all_cues()
    held = {index for index, _, _ in cues.find_matches_as_indexes(output.encode(errors="replace"), overlapping=True)}
    return list({owners[index].name: owners[index] for index in sorted(held)}.values())


@cache
def _all_cues() -> tuple[BytesAhoCorasick, list[Runner]]:
    """Load the rules. Return a searcher for their cues, and the rule of each cue."""
    text = read_beside(__file__, "runners.toml")
    runners = [Runner(name, **fields) for name, fields in tomllib.loads(regex(_EXAMPLES).sub("", text)).items()]
    cues = [cue.encode() for runner in runners for cue in runner.cues]
    return BytesAhoCorasick(cues), [runner for runner in runners for _ in runner.cues]


def whole_parts(output: str) -> list[str]:
    """Return the stretches between cuts, without the lines that a cut tore or that a diff or source code quotes."""
    parts = []
    whole = plain(output.replace("\r\n", "\n") + "\n")
    for part in regex(_CUT).split(whole) if "[clipped" in whole or " truncated" in whole else [whole]:
        text = "\n".join(line[:_LINE_CHARS].rstrip() for line in part.split("\n"))
        parts.append(regex(_QUOTED).sub("", text))
    return parts
