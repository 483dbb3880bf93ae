"""Reads which tests failed and passed from a runner's output, by the rules in `runners.toml`."""

from collections import Counter, defaultdict
from pathlib import PureWindowsPath
from typing import NamedTuple

from ekglog.parse.results.runners import Line, Runner, cued_runners, whole_parts

MAX_FAILURES = 50


class Failed(NamedTuple):
    name: str
    file: str
    error: str


class Results(NamedTuple):
    runner: str
    failed: tuple[Failed, ...]
    passed: frozenset[str]
    is_green: bool
    is_complete: bool


def read_results(output: str, checkout: str) -> Results:
    """Return what the output shows. Of several runs, a name that failed in any is failed, and all must be green."""
    runners = cued_runners(output) if output else []
    parts = whole_parts(output) if runners else []
    root = checkout.replace("\\", "/").rstrip("/")
    found = [_results(runner, lines) for runner in runners if (lines := runner.read(parts, root))]
    found = [results for results in found if results.runner]
    if not found:
        return Results("", (), frozenset(), False, False)
    failed = {failure.name: failure for results in found for failure in results.failed}
    return Results(
        runner=next((results for results in found if results.failed), found[0]).runner,
        failed=tuple(failed.values())[:MAX_FAILURES],
        passed=frozenset(name for results in found for name in results.passed if name not in failed),
        is_green=all(results.is_green for results in found),
        is_complete=len(failed) <= MAX_FAILURES and all(results.is_complete for results in found),
    )


def _results(runner: Runner, lines: list[Line]) -> Results:
    kinds = {line.kind for line in lines}
    failed = _failures(runner, lines)
    summaries = [line for line in lines if line.kind == "summary"]
    progress = [line.kind for line in lines if line.kind in ("started", "summary")]
    has_ended = progress[-1:] == ["summary"] and "stopped" not in kinds
    is_red = bool(failed) or "red" in kinds or any(line.total("failures", "errors") for line in summaries)
    is_green = has_ended and not is_red and any(line.total("ran") > line.total("skipped") for line in summaries)
    may_hide_failures = "cut" in kinds and (runner.is_uncounted or len(summaries) > 1)
    is_named = not is_red or (bool(failed) and not may_hide_failures and _counts_agree(runner, lines))
    passed = frozenset(line.name for line in lines if line.kind == "passed")
    name = runner.name if failed or passed or summaries else ""
    return Results(name, failed, passed, is_green, has_ended and is_named)


def _failures(runner: Runner, lines: list[Line]) -> tuple[Failed, ...]:
    """Join each failure to its file and its error, which other lines may give."""
    found: dict[str, Line] = {}
    errors: dict[str, str] = {}
    file = section = ""
    for line in (line for line in lines if line.kind != "stopped"):
        if line.kind == "error":
            if line.error and (section or runner.error_is_above) and (runner.last_error or section not in errors):
                errors[section] = line.error
            continue
        if line.kind == "cut" and runner.last_error:
            errors.pop(section, "")
        above = errors.pop("", "")
        section = line.key if line.kind in ("failed", "section") and not runner.error_is_above else ""
        if line.kind in ("file", "cut", "summary"):
            file = line.file
        elif line.kind == "failed":
            known = found.get(line.name, line)
            error = known.error or line.error or above
            found[line.name] = line._replace(file=known.file or line.file or file, error=error)
    namesakes = Counter(line.key for line in found.values())
    errors = {key: error for key, error in errors.items() if namesakes[key] == 1}
    return tuple(
        Failed(name, "" if PureWindowsPath(line.file).root else line.file, errors.get(line.key, line.error))
        for name, line in found.items()
    )


def _counts_agree(runner: Runner, lines: list[Line]) -> bool:
    """Tell whether each run names as many failures as its summary counts, and no failure is left without a summary."""
    runs: list[defaultdict[str, set[str]]] = [defaultdict(set)]
    counts = []
    for line in lines:
        if line.kind == "summary":
            counts.append(line.total("failures", "errors"))
            runs.append(defaultdict(set))
        elif line.kind == "failed":
            runs[-1][line.name].add(line.groups.get("at", ""))
    named = [sum(len(places - {""}) or 1 for places in run.values()) for run in runs]
    if runner.lists_after_summary:
        return all(count <= max(named[index : index + 2]) for index, count in enumerate(counts))
    return not named[-1] and all(count <= shown for count, shown in zip(counts, named, strict=False))
