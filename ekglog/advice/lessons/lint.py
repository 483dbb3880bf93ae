"""Reads the names of broken rules from linters' output, in the formats of `lint.toml`.

Compile errors, formatters' complaints and warnings that fail nothing are left out. Every long output comes this way,
so a pattern is compiled and run only if one of its needles is there, and only on lines of bounded length.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from ekglog.core.files import read_beside
from ekglog.core.redact import redact
from ekglog.core.text import one_line
from ekglog.parse.calls.call import Call, describe_step
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.signatures.cleaning import plain
from ekglog.parse.signatures.regexes import holds

# Linters report these as rules, but they stand for code that does not compile, a missing package or a formatter.
_NO_RULE = (
    r"typecheck|compile|gofmt|gofumpt|goimports|gci|golines|swaggo|E9\d\d|BLK\d+|syntax-error|import-error"
    r"|prettier/prettier|Lint/Syntax|SC10[0-8]\d|SC109[01]|warnings"
)
# In turn: mise and concurrently, turbo, pnpm and bun, lefthook, docker, and `grep -n`.
_PREFIX = (
    r"(?:\s*(?:\[[\w@:/. -]{1,80}\](?= |$)|[\w@/.-]{1,80}(?::[A-Za-z][\w-]{0,40}){1,4}:(?= |$)"
    r"|[\w@/.-]{1,80} (?!error|warning)[a-z][\w:-]{0,40}(?<!\d):(?= |$)(?<! note:)(?<! help:)"
    r"|[│┃]|#\d+ [\d.]+ |\d+[:-](?=[^\d])))"
)
_WARNINGS_FAIL = (
    r"--max-warnings[ =]0|--deny-warnings|--error-on-warnings|too many warnings|Some warnings were emitted"
    r"|Exceeded maximum number of warnings|Max warnings exceeded"
)
_WARNING_LEVELS = ("warning", "Warning", "!", "⚠")
# These show what ran at another time, or run tests, which may print anything.
_NO_LINTER = (
    r"(?:gh|glab|jq|journalctl|ekglog|pytest|jest|vitest|mocha|rspec|gotestsum|go test)(?: |$)|.* logs?$"
    r"|git (?!commit|push|merge|rebase|cherry-pick|am|hook)"
)
_LINE_CHARS = 600
MOST_RULES = 12
_LISTED = r"(?m)^\[lint ([\w@][\w@/:-]{1,120})\] (.*)"


class Format(NamedTuple):
    """One record of `lint.toml`, whose head says what the fields mean."""

    needles: tuple[str, ...]
    pattern: str
    naming: Sequence[Sequence[str]]
    matches: Sequence[Sequence[str]]
    ignores: Sequence[str]
    needs: str = ""
    unless: str = ""


@cache
def all_formats() -> dict[str, Format]:
    data = tomllib.loads(read_beside(__file__, "lint.toml"))
    for fields in data["format"].values():
        fields["needles"] = tuple(fields["needles"])
        fields["pattern"] %= data["parts"]
        fields["naming"] = data["naming"][fields["naming"]] if "naming" in fields else ()
    return {name: Format(**fields) for name, fields in data["format"].items()}


def broken_rules(call: Call, output: str) -> dict[str, str]:
    """Return each lint rule that the output reports, with the first line that does."""
    if not _may_lint(call):
        return {}
    output = plain(output)
    if not (formats := [each for each in all_formats().values() if holds(output, each.needles)]):
        return {}
    text, context = "\n".join(_lines_of(output)), f"{call.command}\n{output}"
    rules: dict[str, str] = {}
    for start, rule in sorted(finding for each in formats for finding in _findings(each, text, context)):
        if rule not in rules and not re.fullmatch(_NO_RULE, rule):
            rules[rule] = one_line(text[start : start + 2 * _LINE_CHARS].partition("\n")[0])
    return rules


def may_report_rules(output: str) -> bool:
    """Tell quickly whether `broken_rules` is worth asking."""
    return "\x1b" in output or any(holds(output, each.needles) for each in all_formats().values())


def as_listed(rules: dict[str, str]) -> list[str]:
    """Return a line for each rule, to stand for output that is withheld from other hosts."""
    return [f"[lint {rule}] {line}" for rule, line in list(rules.items())[:MOST_RULES]]


def listed_rules(output: str) -> dict[str, str]:
    """Return the rules and their lines from what `as_listed` wrote."""
    return {rule: one_line(line) for rule, line in re.findall(_LISTED, output)} if "[lint " in output else {}


@lru_cache(maxsize=1024)
def _may_lint(call: Call) -> bool:
    described = (describe_step(step) for step in main_steps(call.steps) if not step.is_filter)
    runs = any(kind in ("check", "run") and not re.match(_NO_LINTER, name) for kind, name in described)
    return runs and "--exit-zero" not in call.command


def _lines_of(output: str) -> list[str]:
    """Return the lines without their indent and a task runner's prefix. Those of a diff are left out."""
    lines, is_diff, prefix = [], False, re.compile(f"{_PREFIX}{{1,3}}")
    for line in output.splitlines():
        is_diff = line.startswith("@@ -") or (is_diff and line[:1] in "+- \\")
        if is_diff:
            continue
        if len(line) > _LINE_CHARS:
            # The rule is at one end. Redacting comes first, so that the cut cannot hide a secret.
            line = redact(line)
            line = f"{line[: _LINE_CHARS // 2]} … {line[-_LINE_CHARS // 2 :]}"
        found = prefix.match(line)
        if line := line[found.end() if found else 0 :].strip():
            lines.append(line)
    return lines


def _findings(form: Format, text: str, context: str) -> Iterator[tuple[int, str]]:
    """Yield each rule that the text reports in this format, after the offset of its line."""
    if not re.search(form.needs, context) or (form.unless and re.search(form.unless, context)):
        return
    warnings_fail = "arnings" in context and re.search(_WARNINGS_FAIL, context)
    for found in re.finditer(f"(?m)^(?:{form.pattern})", text):
        if (rule := found["rule"]) and (warnings_fail or found.groupdict().get("level") not in _WARNING_LEVELS):
            for old, new in form.naming:
                rule = re.sub(old, new, rule)
            yield found.start(), rule
