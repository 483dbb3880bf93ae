"""Answers what is known of the project's checks."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import NamedTuple

from msgspec import structs

from ekglog.advice.checks import rows
from ekglog.advice.checks.rows import ALL, FAILURES, CheckRow, Flips, NamedFailure, Usage
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.times import format_time
from ekglog.state.store.table import Tables
from ekglog.state.trackers import sessions

_MOST_CHECKS = 300
# A failure that so many sessions have not met may have been mended where no call shows it.
_STALE_SESSIONS = 10
# Once so many checks are in regular use, those that only one session ran are left out.
_REGULAR_CHECKS = 3


@dataclass(kw_only=True)
class Check:
    """A command that tests, builds or lints, as it has passed. `seconds` is the median of its latest runs."""

    command: str
    folder: str
    runs: int
    passed: int
    seconds: float | None
    last_status: str
    last_seen: str


@dataclass(kw_only=True)
class Failing:
    """A test, a file that does not load or a type error, which has not passed since `since`."""

    name: str
    command: str
    error: str
    sessions: int
    since: str
    last_seen: str


@dataclass
class Flaky:
    """A test that has both passed and failed in runs with no edit between them."""

    name: str
    passed: int
    failed: int


@dataclass(kw_only=True)
class Checks:
    """The project's checks, most used first, and its failing and flaky tests, latest first."""

    checks: list[Check]
    failing: list[Failing]
    flaky: list[Flaky]
    behind: bool = False


@dataclass(kw_only=True)
class AlreadyFailing:
    """A failure of a task's latest check that `sessions` earlier sessions had too."""

    name: str
    since: str
    sessions: int


class UsualForm(NamedTuple):
    command: str
    folder: str
    usage: Usage

    @property
    def seconds(self) -> float | None:
        """Return the median. Importing `statistics` would cost each hook several milliseconds."""
        times = sorted(self.usage.seconds) or [0]
        return round((times[len(times) // 2] + times[(len(times) - 1) // 2]) / 2, 1) or None


def all_checks(tables: Tables) -> Checks:
    failing = [_as_failing(name, failure) for name, failure in standing(tables).items()]
    flaky = [
        Flaky(outgoing(name, is_name=True), each.passed, each.failed) for name, each in flaky_tests(tables).items()
    ]
    return Checks(checks=list(map(_as_check, usual_forms(tables))), failing=failing, flaky=flaky[::-1])


def usual_forms(tables: Tables) -> list[UsualForm]:
    """Return each check in the form in which it has passed most, and whole if it ever has."""
    found, latest = [], max(sessions.latest_times(tables, 1), default=0)
    for _, row in tables[rows.CHECKS].newest(_MOST_CHECKS, since=latest - rows.MEMORY):
        passing = [UsualForm(command, row.folder, each) for command, each in row.usages.items() if each.passed]
        for best in sorted(passing, key=_standing_of_form)[-1:]:
            found.append(_with_any_part(best, passing, row) if best.usage.is_partial and passing[1:] else best)
    # A shell that was left in some folder may run the project's command just as well from there.
    at_top = {each.command: each.usage.runs for each in found if each.folder == "."}
    found = [each for each in found if at_top.get(each.command, 0) < 10 * each.usage.runs]
    regular = [each for each in found if each.usage.sessions > 1]
    return sorted(regular if len(regular) >= _REGULAR_CHECKS else found, key=lambda each: -each.usage.runs)


def _with_any_part(best: UsualForm, forms: list[UsualForm], row: CheckRow) -> UsualForm:
    """Return a check that is run for a different part each time as one form, with `…` for the part."""
    commands = [each.command.split() for each in (best, *forms)]
    usual = {word for word, times in Counter(chain(*map(set, commands[1:]))).items() if 2 * times > len(forms)}
    kept = max((list(takewhile(usual.__contains__, words)) for words in commands), key=len)
    usage = structs.replace(max(row.usages.values(), key=lambda each: each.last))
    usage.runs, usage.passed, usage.is_partial = row.runs, row.passed, True
    usage.seconds = [seconds for each in forms for seconds in each.usage.seconds]
    usage.sessions = max(best.usage.sessions, len({each.usage.session for each in forms}))
    return UsualForm(f"{' '.join(kept) or best.command} …", best.folder, usage)


def _standing_of_form(form: UsualForm) -> tuple[bool, bool, int]:
    is_regular = form.usage.sessions > 1
    return is_regular, not form.usage.is_partial, form.usage.passed


def standing(tables: Tables) -> dict[str, NamedFailure]:
    """Return the failures that have not passed since, and that nobody seems to have mended, latest first."""
    row, begun = tables[FAILURES][ALL], sessions.sessions_so_far(tables)
    return {
        name: failure
        for name, failure in reversed(row.failing.items() if row else ())
        if begun - failure.sessions_so_far <= _STALE_SESSIONS
        and failure.last > failure.passed_at
        and not failure.sightings[-1].may_be_mended
    }


def is_surely_standing(failure: NamedFailure, checkout: str, tables: Tables) -> bool:
    """Tell whether a failure has outlasted a session, or is in this checkout with nothing edited since."""
    place = tables[rows.CHECKOUTS][failure.sightings[-1].checkout]
    is_untouched = place and max(place.edited, place.switched) <= failure.last
    return sessions_of(failure) > 1 or bool(is_untouched and failure.sightings[-1].checkout in (checkout, ""))


def sessions_of(failure: NamedFailure) -> int:
    return len(failure.sightings) + failure.older_sessions


def flaky_tests(tables: Tables) -> dict[str, Flips]:
    return row.flaky if (row := tables[FAILURES][ALL]) else {}


def already_failing(tables: Tables, task: str) -> list[AlreadyFailing]:
    work, row = tables[rows.WORK][task], tables[FAILURES][ALL]
    return [
        AlreadyFailing(name=outgoing(old.name, is_name=True), since=format_time(old.since), sessions=old.sessions)
        for old in (work.latest.old if work and work.latest else ())
        if row and old.name in row.failing and row.failing[old.name].since <= old.since
    ]


def wasted_reruns(tables: Tables, since: float) -> tuple[Counter[str], Counter[str]]:
    """Return the number of wasted reruns of each check, and the whole seconds that they took."""
    runs, seconds = Counter[str](), Counter[str]()
    for row in tables[rows.RERUNS].each(since=since):
        runs[row.name] += row.runs
        seconds[row.name] += round(row.seconds)
    return runs, seconds


def _as_check(form: UsualForm) -> Check:
    return Check(
        command=outgoing(form.command),
        folder=outgoing(form.folder),
        runs=form.usage.runs,
        passed=form.usage.passed,
        seconds=form.seconds,
        last_status=str(form.usage.last_status),
        last_seen=format_time(form.usage.last),
    )


def _as_failing(name: str, failure: NamedFailure) -> Failing:
    return Failing(
        name=outgoing(name, is_name=True),
        command=outgoing(failure.command),
        error=outgoing(failure.error),
        sessions=sessions_of(failure),
        since=format_time(failure.since),
        last_seen=format_time(failure.last),
    )
