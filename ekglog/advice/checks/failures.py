"""Keeps each named failure from when it first fails until it passes, and judges whether a session inherited it."""

import posixpath
import re

from ekglog.advice.checks.rows import FailuresRow, Flips, LatestRun, NamedFailure, OldFailure, Sighting, WorkRow
from ekglog.advice.checks.runs import Run, command_of
from ekglog.core.text import plain_line
from ekglog.parse.results import Failed
from ekglog.parse.signatures import id_of

_MOST_FAILURES = 200
_ASSERTION = r"(?i)assert|expect"
_MOST_FLAKY = 50
_MOST_EDITED = 100
_MOST_SIGHTINGS = 6


def note_passes(run: Run, row: FailuresRow) -> None:
    """End the failures that the run shows passing. They still stand in the other checkouts that had them."""
    for name, failure in list(row.failing.items()):
        if run.event.at >= failure.last and run.shows_passing(name, failure):
            others = [each for each in failure.sightings if each.checkout != run.event.checkout]
            if not others:
                del row.failing[name]
                continue
            failure.sightings, failure.older_sessions = others, 0
            failure.passed_at, failure.since = run.event.at, others[0].first


def note_failure(run: Run, failed: Failed, row: FailuresRow, work: WorkRow, sessions: int) -> NamedFailure:
    """Count a sighting. The same test failing in another way starts afresh."""
    event, form, error = run.event, run.culprit, plain_line(failed.error)
    session, failure = event.session or event.task, row.failing.pop(failed.name, None)
    # A runner's paths start from its own folder, so two packages may have a test of one name.
    is_namesake = failure and failed.file and failure.folder != run.folder_of(form)
    if failure is None or is_namesake or not _is_same_way(failure.error, error):
        failure = NamedFailure(last=event.at, since=event.at, file=failed.file, error=error, runner=run.results.runner)
    failure.last, failure.since = max(failure.last, event.at), min(failure.since, event.at)
    failure.command, failure.check, failure.folder = command_of(form), form.name, run.folder_of(form)
    failure.error, failure.sessions_so_far = error or failure.error, sessions
    own = next((each for each in failure.sightings if each.session == session), None)
    if own:
        own.at, own.may_be_mended = event.at, False
    else:
        # Any edit may break an assertion, and in the same words as another edit did.
        is_telling = error and not re.search(_ASSERTION, error)
        is_inherited = work.first_edit is None
        is_unrelated = bool(is_telling and failed.file) and _stem(failed.file) not in work.edited
        failure.sightings.append(Sighting(session, event.checkout, event.at, event.at, is_inherited, is_unrelated))
    if len(failure.sightings) > _MOST_SIGHTINGS:
        del failure.sightings[0]
        failure.older_sessions += 1
    row.failing = dict([*row.failing.items(), (failed.name, failure)][-_MOST_FAILURES:])
    return failure


def _is_same_way(one: str, other: str) -> bool:
    """Tell whether two errors agree. One may be unknown, or cut to a terminal's width."""
    short, long = sorted((re.sub(r"0x[\da-f]+|/(?:tmp|var)/\S+", "", each) for each in (one, other)), key=len)
    is_cut = not short or short.endswith(("...", "…")) or long[len(short) :].startswith(" ")
    if short == long or (is_cut and long.startswith(short.rstrip(".…"))):
        return True
    # The numbers in an assertion are its point. Elsewhere they are ports, times and ids.
    return not re.search(_ASSERTION, one) and id_of(one) == id_of(other)


def as_old(name: str, failure: NamedFailure, first_edit: float | None, switched: float, run: Run) -> OldFailure | None:
    """Return the evidence that the failure was there before the session's own edits, if there is enough."""
    session, began = run.event.session or run.event.task, run.event.at if first_edit is None else first_edit
    earlier = [each for each in failure.sightings if each.session != session and each.first <= began]
    own = next(each for each in failure.sightings if each.session == session)
    standing = [each for each in earlier if own.is_inherited or not each.may_be_mended]
    is_here = any(each.checkout == run.event.checkout and each.at >= switched for each in standing)
    # On another branch, one session's failure may have come of its own work.
    elsewhere = [each for each in standing if each.at > failure.passed_at]
    is_everywhere = len(elsewhere) > 1 or any(
        own.is_inherited or each.is_inherited or (own.is_unrelated and each.is_unrelated) for each in elsewhere
    )
    if not is_here and not is_everywhere:
        return None
    return OldFailure(name=name, since=failure.since, sessions=len(earlier) + failure.older_sessions)


def note_edit(session: str, paths: tuple[str, ...], work: WorkRow, row: FailuresRow | None) -> None:
    """Doubt the failures that the session has seen, if it edits their files or those that they test."""
    stems = {_stem(path) for path in paths}
    work.edited = [*(each for each in work.edited if each not in stems), *sorted(stems)][-_MOST_EDITED:]
    for failure in row.failing.values() if row else ():
        for sighting in failure.sightings:
            if sighting.session == session and _stem(failure.file) in stems:
                sighting.may_be_mended = True


def _stem(path: str) -> str:
    return re.sub(r"(?i)[._-]?(?:tests?|spec)[._-]?", "", posixpath.basename(path).partition(".")[0])


def note_flips(before: LatestRun, now: LatestRun, row: FailuresRow) -> None:
    """Count the tests that ended differently in two runs of one command that had nothing between them."""
    flipped = {*before.failed} ^ {*now.failed}
    for name in sorted(flipped.union(before.counted)):
        if not all(name in each.failed or each.is_whole for each in (before, now)):
            continue
        flips = row.flaky.pop(name, Flips())
        for each in (now,) if name in before.counted else (before, now):
            flips.failed += name in each.failed
            flips.passed += name not in each.failed
        row.flaky = dict([*row.flaky.items(), (name, flips)][-_MOST_FLAKY:])
        now.counted.append(name)
