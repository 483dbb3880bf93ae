"""Takes in each call: a check's run, or a step that may have changed what the next run will find."""

import re
from typing import TypeVar

from ekglog.advice.checks import failures, rows
from ekglog.advice.checks.rows import ALL, FAILURES, LatestRun, WorkRow
from ekglog.advice.checks.runs import Run, command_of, is_partial
from ekglog.advice.lessons.forms import Form
from ekglog.core.kinds import CallKind, Status
from ekglog.core.times import DAY, SLOW_MS
from ekglog.parse.calls.checks import runs_tests
from ekglog.parse.calls.paths import is_inside
from ekglog.parse.calls.remedies import edits_files, may_change_things
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers import sessions

_Row = TypeVar("_Row", bound=Record)
_SLOW_SEC = SLOW_MS / 1000
_MOST_USAGES = 12
_REMEMBERED = 9
_MOST_TOLD = 200
_SWITCH = r"git (?:switch|checkout) (?!-[bBcC] |.*-- )"
# A command with one of these was made for the occasion, or only asks a checker about itself.
_NO_CHECK = r"/tmp/|\$|REDACTED|(?:^| )(?:~|/|\.\./)|…| (?:version|help|linters|config|cache|install|clean)(?: |$)"


def note_call(event: PreparedEvent, tables: Tables) -> None:
    """Take in a call of this host. What fails on another may come of that machine or its branch."""
    if event.is_relayed or event.status not in (Status.SUCCESS, Status.ERROR):
        return
    run = Run(event) if event.call.kind in (CallKind.CHECK, CallKind.RUN) and event.call.steps else None
    is_plain_check = run and run.checks == run.steps and not edits_files(event.call)
    if not is_plain_check and may_change_things(event.call):
        _note_change(event, tables)
    if run and run.checks:
        _note_run(run, tables)


def note_prompt(event: PreparedEvent, tables: Tables) -> None:
    """Allow for whatever a person may have changed between two turns."""
    _work(event.session or event.task, event, tables).last_prompt = event.at


def note_shown(event: PreparedEvent, tables: Tables) -> None:
    session, latest = _work(event.session or event.task, event, tables), _work(event.task, event, tables).latest
    if event.written.get("item") == "rerun":
        session.knows_of_reruns = True
    elif latest:
        session.told = list(dict.fromkeys((*session.told, *latest.failed)))[-_MOST_TOLD:]
        session.remarks += 1


def _row(tables: Tables, table: TableName[_Row], key: str, blank: _Row) -> _Row:
    """Return the row under the key, which starts as `blank` and is at least as new as that."""
    row = tables[table][key] = tables[table][key] or blank
    row.last = max(row.last, blank.last)
    return row


def _work(key: str, event: PreparedEvent, tables: Tables) -> WorkRow:
    return _row(tables, rows.WORK, key, WorkRow(event.at))


def _checkout(event: PreparedEvent, tables: Tables) -> rows.CheckoutRow:
    return _row(tables, rows.CHECKOUTS, event.checkout, rows.CheckoutRow(event.at))


def _note_change(event: PreparedEvent, tables: Tables) -> None:
    call, checkout, name = event.call, _checkout(event, tables), event.session or event.task
    checkout.changed = max(checkout.changed, event.at)
    if re.search(_SWITCH, call.command):
        checkout.switched = max(checkout.switched, event.at)
    if edits_files(call) and (not call.written or any(map(is_inside, call.written))):
        session = _work(name, event, tables)
        session.first_edit = min(session.first_edit or event.at, event.at)
        checkout.edited = max(checkout.edited, event.at)
        failures.note_edit(name, call.written, session, tables[FAILURES][ALL])


def _note_run(run: Run, tables: Tables) -> None:
    event = run.event
    task, session = _work(event.task, event, tables), _work(event.session or event.task, event, tables)
    before, checkout = task.latest, _checkout(event, tables)
    now = task.latest = LatestRun(
        at=event.at,
        work=run.work,
        filters=run.filters[:200],
        name=run.culprit.name,
        seconds=run.seconds,
        could_start=run.could_start,
        failed=[each.name for each in run.results.failed],
        is_whole=run.is_whole,
    )
    row = _row(tables, FAILURES, ALL, rows.FailuresRow(event.at))
    if before and before.work == run.work and before.at > max(checkout.changed, session.last_prompt):
        failures.note_flips(before, now, row)
        _note_waste(before, now, tables)
    failures.note_passes(run, row)
    begun, first_edit = sessions.sessions_so_far(tables), session.first_edit
    for failed in run.results.failed:
        failure = failures.note_failure(run, failed, row, session, begun)
        if old := failures.as_old(failed.name, failure, first_edit, checkout.switched, run):
            now.old.append(old)
        elif len(failure.sightings) == 1:
            now.new.append(failed.name)
    for form in [run.culprit] if run.has_failed else run.checks:
        _note_usage(run, form, before, tables)


def _note_waste(before: LatestRun, now: LatestRun, tables: Tables) -> None:
    """Count a slow run that differs from the one before only in how its output is filtered."""
    is_refiltered = before.filters != now.filters and "tee " not in now.filters
    if is_refiltered and now.filters and min(before.seconds, now.seconds or _SLOW_SEC) >= _SLOW_SEC:
        now.is_wasted, key = True, f"{now.at // DAY:.0f} {now.name}"
        row = _row(tables, rows.RERUNS, key, rows.RerunsRow(now.at, now.name))
        row.runs += 1
        row.seconds += now.seconds or before.seconds


def _note_usage(run: Run, form: Form, before: LatestRun | None, tables: Tables) -> None:
    event, folder, command = run.event, run.folder_of(form), command_of(form)
    is_fed = any(step.joiner == "|" for step in event.call.steps if step.words[0] in ("echo", "printf", "cat"))
    if not is_inside(folder) or re.search(_NO_CHECK, f"{folder} {command}") or is_fed:
        return
    row = _row(tables, rows.CHECKS, f"{folder} {form.name}", rows.CheckRow(event.at, folder))
    usages, session = row.usages, event.session or event.task
    row.runs, row.passed = row.runs + 1, row.passed + (not run.has_failed)
    if command not in usages and len(usages) >= _MOST_USAGES:
        del usages[min(usages, key=lambda each: (usages[each].sessions, usages[each].last))]
    usage = usages[command] = usages.get(command) or rows.Usage(last=event.at, is_partial=is_partial(form))
    usage.runs, usage.passed = usage.runs + 1, usage.passed + (not run.has_failed)
    usage.sessions, usage.session = usage.sessions + (usage.session != session), session
    if event.at >= usage.last:
        usage.last, usage.last_status = event.at, Status.ERROR if run.has_failed else Status.SUCCESS
    if run.seconds and len(run.steps) == 1 and run.could_start:
        usage.seconds = [*usage.seconds, run.seconds][-_REMEMBERED:]
    was_sought = before and not before.could_start and before.work != run.work and run.has_passed
    if before and was_sought and runs_tests(form.step.words) and runs_tests(tuple(before.name.split())):
        usage.false_starts = [*usage.false_starts, before.name][-_REMEMBERED:]
