"""Reads the names of broken rules from linters' output.

Compile errors, formatters' complaints and warnings that fail nothing are left out. Every long output comes this way,
so a pattern is compiled and run only if one of its needles is there, and only on a line of bounded length.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ekglog.core.redact import redact
from ekglog.core.text import one_line
from ekglog.parse.calls.call import Call, describe_step
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.signatures.regexes import holds


class _Format(NamedTuple):
    # A line in this format holds one of these.
    needles: tuple[str, ...]
    # This matches from the start of a line. It has the group `rule`, and may have `level` and `plugin`.
    pattern: str


# A file's name, but not one behind the mark of a diff or a quotation.
_PLACE = r"[^\s:<>+-][^:]{0,300}"
_ESLINT_RULE = r"(?P<rule>@?[a-z][\w@/-]{2,80})"
_OXLINT_RULE = r"(?P<plugin>[a-z][\w-]{1,40})\((?P<rule>[a-z][\w/-]{2,80})\)"
_PYTHON_CODE = r"(?P<rule>[A-Z]{1,5}\d{3,4})"
_GO_FINDING = _Format((".go:",), r"\S+\.go:\d+(?::\d+)?:? .* \((?P<rule>[a-z][a-z\d_]+|(?:S[AT]?|QF|U)\d{4})\)$")
_GO_TOTAL = _Format(("* ",), r"\* (?P<rule>[a-z][a-z\d_]+): \d+$")
_FORMATS = (
    _GO_FINDING,
    _GO_TOTAL,
    # Pylint, and then flake8 and ruff's concise form.
    _Format((".py:",), rf"{_PLACE}:\d+:\d+: [CRWE]\d{{4}}: .* \((?P<rule>[a-z][a-z-]+)\)$"),
    _Format((".py:", ".pyi:", ".ipynb:"), rf"{_PLACE}:(?:cell \d+:)?\d+:\d+: (?:error\[)?{_PYTHON_CODE}[ \]]"),
    # Ruff's grouped form, and its statistics.
    _Format((".py:\n", "[*]"), rf"\d+:\d+ +{_PYTHON_CODE} "),
    _Format(("\t[",), rf"\d+\t{_PYTHON_CODE} *\t\[[ *-]\] "),
    # ESLint's stylish form, `next lint` and stylelint.
    _Format(
        ("  error  ", "  warning  ", "  Error: ", "  Warning: ", "  ✖  ", "  ⚠  "),
        rf"\d+:\d+ +(?P<level>[Ee]rror|[Ww]arning|✖|⚠):? .*  {_ESLINT_RULE}$",
    ),
    # The unix and compact forms of ESLint and oxlint.
    _Format(("[Error/", "[Warning/"), rf"{_PLACE}:\d+:\d+: .* \[(?P<level>Error|Warning)/{_ESLINT_RULE}\]$"),
    _Format(("[Error/", "[Warning/"), rf"{_PLACE}:\d+:\d+: .* \[(?P<level>Error|Warning)/{_OXLINT_RULE}\]$"),
    _Format((", col ",), rf"{_PLACE}: line \d+, col \d+, (?P<level>[Ee]rror|[Ww]arning) - .* \({_ESLINT_RULE}\)$"),
    _Format(("): ",), rf"(?:\S+:\d+:\d+: (?=error|warning))?(?P<level>[x×!⚠]|error|warning) {_OXLINT_RULE}: "),
    _Format(("title=lint/",), r"::(?P<level>error|warning) title=(?P<rule>lint/\w+/\w+),"),
    _Format((" MD0",), rf"{_PLACE}: ?\d+(?::\d*)? (?:(?P<level>error|warning) )?(?P<rule>MD0\d\d)[/ ]"),
    _Format((" SC",), r"\^-*\^? (?P<rule>SC\d{4})(?: \(\w+\))?: "),
    _Format(("[SC",), rf"{_PLACE}:\d+:\d+: \w+: .* \[(?P<rule>SC\d{{4}})\]$"),
    _Format(
        (": C: ", ": W: ", ": E: "), rf"{_PLACE}:\d+:\d+: [CWE]: (?:\[Correctable\] )?(?P<rule>[A-Z]\w+(?:/\w+)+): "
    ),
    _Format((" Violation: ",), rf"{_PLACE}:\d+(?::\d+)?: (?P<level>error|warning): .* \((?P<rule>[a-z_]+)\)$"),
)
_RUST_NEEDLES = ("clippy", "`-D ", "#[deny(", "#[forbid(", "error: unused ", " never ")
_RUFF_NEEDLES = (".py:", ".pyi:", ".ipynb:", "[*]")
_RUST_DENIAL = r"= note: (?:requested on the command line with )?`(?:-[DF] |#\[(?:deny|forbid)\()([\w:-]+)"
_RUST_LINK = r"= help: for further information visit \S+/rust-clippy/\S+#(\w+)"
# The compiler names a lint only under its first finding, which a pipe often cuts off.
_RUST_MESSAGES = (
    (r"error: unused imports?: `", "unused_imports"),
    (r"error: unused variable: `", "unused_variables"),
    (r"error: [a-z ]{1,30}`.*` (?:is|are) never (?:used|constructed)$", "dead_code"),
)
_GO_LINTERS = (
    "bodyclose containedctx contextcheck copyloopvar cyclop depguard dogsled dupl dupword err113 errcheck errchkjson "
    "errname errorlint exhaustive exhaustruct forbidigo forcetypeassert funcorder funlen gochecknoglobals "
    "gochecknoinits gocognit goconst gocritic gocyclo godot godox gomnd gosec gosimple govet ineffassign intrange "
    "ireturn lll maintidx misspell mnd modernize musttag nakedret nestif nilerr nilnil nlreturn noctx nolintlint "
    "nonamedreturns paralleltest perfsprint prealloc predeclared recvcheck revive rowserrcheck sloglint sqlclosecheck "
    "staticcheck stylecheck tagliatelle testifylint testpackage thelper tparallel unconvert unparam unused "
    "usestdlibvars usetesting varnamelen wastedassign whitespace wrapcheck wsl "
)
# Linters report these as rules, but they stand for code that does not compile, a missing package or a formatter.
_NO_RULE = (
    r"typecheck|compile|gofmt|gofumpt|goimports|gci|golines|swaggo|E9\d\d|BLK\d+|syntax-error|import-error"
    r"|prettier/prettier|Lint/Syntax|SC10[0-8]\d|SC109[01]|warnings"
)
_COLOUR = r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\]8;[^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"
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
_WARNING_LEVELS = ("warning", "Warning", "!", "⚠", "i", "ℹ")
# These show what ran at another time, or run tests, which may print anything.
_NO_LINTER = (
    r"(?:gh|glab|jq|journalctl|ekglog|pytest|jest|vitest|mocha|rspec|gotestsum|go test)(?: |$)|.* logs?$"
    r"|git (?!commit|push|merge|rebase|cherry-pick|am|hook)"
)
_LINE_CHARS = 600
MOST_RULES = 12
_LISTED = r"(?m)^\[lint ([\w@][\w@/:-]{1,120})\] (.*)"


def broken_rules(call: Call, output: str) -> dict[str, str]:
    """Return each lint rule that the output reports, with the first line that does."""
    if "\x1b" in output:
        output = re.sub(_COLOUR, "", output)
    if not _may_lint(call):
        return {}
    formats = [each for each in _FORMATS if holds(output, each.needles)]
    readers = [reader for needles, reader in _READERS if holds(output, needles)]
    if not (formats or readers):
        return {}
    lines = _lines_of(output)
    context = f"{call.command}\n{output}"
    findings = [*_single_lines(lines, formats, context), *(each for read in readers for each in read(lines, context))]
    rules: dict[str, str] = {}
    for finding in sorted(findings):
        if finding.rule not in rules and not re.fullmatch(_NO_RULE, finding.rule):
            rules[finding.rule] = one_line(lines[finding.at])
    return rules


def may_report_rules(output: str) -> bool:
    """Tell quickly whether `broken_rules` is worth asking."""
    return "\x1b" in output or holds(output, _ALL_NEEDLES)


def as_listed(rules: dict[str, str]) -> list[str]:
    """Return a line for each rule, to stand for output that is withheld from other hosts."""
    return [f"[lint {rule}] {line}" for rule, line in list(rules.items())[:MOST_RULES]]


def listed_rules(output: str) -> dict[str, str]:
    """Return the rules and their lines from what `as_listed` wrote."""
    return {rule: one_line(line) for rule, line in re.findall(_LISTED, output)} if "[lint " in output else {}


class _Finding(NamedTuple):
    # The index of the line that reports it.
    at: int
    rule: str


@lru_cache(maxsize=1024)
def _may_lint(call: Call) -> bool:
    described = (describe_step(step) for step in main_steps(list(call.steps)) if not step.is_filter)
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


def _single_lines(lines: list[str], formats: list[_Format], context: str) -> Iterator[_Finding]:
    """Yield the findings of the formats in which one line says it all."""
    warnings_fail = _warnings_fail(context)
    totals = set(re.findall(r"\* (\w+): \d+\s", context + "\n")) if " issues:" in context else set()
    # Go's compiler and tests end lines with a word in brackets too, so something must vouch for the name.
    go_linters = totals.union(_GO_LINTERS.split())
    is_golangci = "golangci-lint run" in context
    for each in formats:
        for at, found in enumerate(map(re.compile(each.pattern).match, lines)):
            if not found or (found.groupdict().get("level") in _WARNING_LEVELS and not warnings_fail):
                continue
            rule = found["rule"]
            if (
                each not in (_GO_FINDING, _GO_TOTAL)
                or rule in go_linters
                or rule.isupper()
                or (is_golangci and re.match(r"[^\s.]\S*\.go:\d+:\d+: ", lines[at]))
            ):
                yield _Finding(at, _as_in_eslint(found.groupdict().get("plugin"), rule))


def _warnings_fail(context: str) -> bool:
    return "arnings" in context and bool(re.search(_WARNINGS_FAIL, context))


def _as_in_eslint(plugin: str | None, rule: str) -> str:
    if plugin is None or plugin == "eslint":
        return rule
    return f"{'@typescript-eslint' if 'typescript' in plugin else plugin.removeprefix('eslint-plugin-')}/{rule}"


def _ruff(lines: list[str], context: str) -> Iterator[_Finding]:
    """Yield the findings of ruff's full form, in which the place follows the rule."""
    header = re.compile(r"(?:error\[)?([A-Z]{1,5}\d{3}|PL[CERW]\d{4})(?:\]:?)? ?(\[\*\])?:? ")
    for at, found in enumerate(map(header.match, lines)):
        if found and (found[2] or re.match(r"--> .*\.(?:pyi?|ipynb):", "".join(lines[at + 1 : at + 2]))):
            yield _Finding(at, found[1])


def _biome(lines: list[str], context: str) -> Iterator[_Finding]:
    """Yield biome's findings, whose level is the mark on the line after the rule."""
    warnings_fail = _warnings_fail(context)
    has_only_errors = bool(re.search(r"Found \d+ error", context)) and not re.search(
        r"Found \d+ (?:warn|info)", context
    )
    for at, found in enumerate(map(re.compile(r"(?:at )?\S+ (lint/[a-z\d]+/[a-z]\w+) +(?:FIXABLE +)?━").match, lines)):
        if found:
            mark = "".join(lines[at + 1 : at + 2]).partition(" ")[0]
            is_error = mark in ("×", "✖") or (has_only_errors and mark not in _WARNING_LEVELS)
            if is_error or (warnings_fail and mark in ("!", "⚠")):
                yield _Finding(at, found[1])


def _rust(lines: list[str], context: str) -> Iterator[_Finding]:
    """Yield the denied lints of clippy and rustc, which are named in notes some lines below the message."""
    # Where a pipe or a clip has taken the message away, only the end of the run says whether lints were denied.
    is_denied = "could not compile" in context and not holds(context, ("error[E", "warning:", "#[warn("))
    header = None
    for at, line in enumerate(lines):
        if line.startswith(("error", "warning", "[clipped ")):
            header = None if line[0] == "[" else at
            yield from (_Finding(at, rule) for message, rule in _RUST_MESSAGES if re.match(message, line))
        elif line.startswith("= ") and (header is None or lines[header].startswith("error: ")):
            first = at if header is None else header
            if denial := re.match(_RUST_DENIAL, line):
                yield _Finding(first, denial[1].replace("-", "_"))
            elif (link := re.match(_RUST_LINK, line)) and (header is not None or is_denied):
                yield _Finding(first, f"clippy::{link[1]}")


_READERS = ((_RUFF_NEEDLES, _ruff), ((" lint/",), _biome), (_RUST_NEEDLES, _rust))
_ALL_NEEDLES = tuple({needle for needles, _ in (*_FORMATS, *_READERS) for needle in needles})
