"""Words what agents are told of checks. It gives evidence, and leaves the judgement to them."""

from collections.abc import Collection

from ekglog.advice.checks.queries import flaky_tests, is_surely_standing, sessions_of, standing, usual_forms
from ekglog.advice.checks.rows import WORK, LatestRun
from ekglog.advice.lessons.contrast.harm import is_alarming
from ekglog.core.text import count, quoted
from ekglog.core.times import format_span, format_time
from ekglog.state.store.table import Tables

_MOST_NAMES = 3
_MOST_REMARKS = 3
# Coding clients stop a command after this, unless they are asked to wait longer.
_USUAL_TIMEOUT_SEC = 120
_FALSE_STARTS = 3


def evidence(tables: Tables, task: str) -> str:
    """Say which failures of the task's latest check are old, new or flaky, unless all are new."""
    latest = _latest(tables, task)
    if not latest:
        return ""
    said, flaky, old = [], flaky_tests(tables), latest.old
    if old:
        since, sessions = _day(max(each.since for each in old)), min(each.sessions for each in old)
        at_least = "at least " * any(each.sessions > sessions for each in old)
        said.append(
            f"Already failing in {at_least}{count(sessions, 'earlier session')}, and not seen to pass since {since}: "
            f"{_listed([each.name for each in old])}."
        )
        if new := [name for name in latest.new if name not in flaky]:
            said.append(f"New to the record: {_listed(new)}.")
    for name in [name for name in latest.failed if name in flaky][:2]:
        passed, failed = (count(times, "time") for times in (flaky[name].passed, flaky[name].failed))
        said.append(f"{_listed([name])} is flaky: it has passed {passed} and failed {failed} with no edit between.")
    return " ".join(said)


def unheard(tables: Tables, task: str, session: str, since: float) -> dict[str, str]:
    """Return what there is to say of a check that ran at or after `since`, by the `item` that marks it as said."""
    latest, heard = _latest(tables, task), tables[WORK][session]
    if not latest or not heard or latest.at < since:
        return {}
    news = {}
    known = {each.name for each in latest.old}.union(flaky_tests(tables).keys() & latest.failed)
    if known.difference(heard.told) and heard.remarks < _MOST_REMARKS:
        news["failures"] = evidence(tables, task)
    if latest.is_wasted and not heard.knows_of_reruns:
        took = f" and took {format_span(latest.seconds)}" * bool(latest.seconds)
        news["rerun"] = (
            f"{quoted(latest.name, 60)} ran again with only another filter{took}. "
            "Saving its output to a file and searching that would spare the wait."
        )
    return news


def brief_lines(tables: Tables, checkout: str, explained: Collection[str]) -> list[str]:
    """Return a line on the failures that stand, and one on a slow or elusive check.

    `explained` are the names of the commands that the brief's lessons are about.
    """
    lines = []
    if failing := {name: each for name, each in standing(tables).items() if is_surely_standing(each, checkout, tables)}:
        names = sorted(failing, key=lambda name: -sessions_of(failing[name]))
        lines.append(f"Failing when last run, on {_day(failing[names[0]].last)}: {_listed(names, 2)}.")
    for form in usual_forms(tables):
        sought, seconds = [name for name in form.usage.false_starts if name not in explained], form.seconds or 0
        if form.usage.is_partial or is_alarming(form.command) or "REDACTED" in quoted(form.command):
            continue
        command = quoted(form.command, 80) + (f" in {quoted(form.folder, 60)}" if form.folder != "." else "")
        if seconds > _USUAL_TIMEOUT_SEC and len(form.usage.seconds) > 1:
            return [*lines, f"{command} takes about {format_span(seconds)}, longer than a client's default timeout."]
        if len(sought) >= _FALSE_STARTS:
            return [*lines, f"The tests run with {command}."]
    return lines


def _latest(tables: Tables, task: str) -> LatestRun | None:
    return work.latest if (work := tables[WORK][task]) else None


def _listed(names: list[str], most: int = _MOST_NAMES) -> str:
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(quoted(name, 110, is_name=True) for name in names[:most]) + more


def _day(at: float) -> str:
    return format_time(at)[:10]
