"""Takes each event through the learner: its cause, the contrast with open failures, and what a passing call shows."""

from bisect import insort
from copy import copy

from msgspec.structs import replace

from ekglog.advice.lessons import contrast, rows
from ekglog.advice.lessons.causes import cause_of, may_have_complained
from ekglog.advice.lessons.causes.failure import Failure
from ekglog.advice.lessons.causes.former_ids import former_ids
from ekglog.advice.lessons.contrast.harm import is_alarming
from ekglog.advice.lessons.contrast.same_job import hint_in, is_near
from ekglog.advice.lessons.endings import has_ended, note_pass, replay_later_passes, sort_passes
from ekglog.advice.lessons.fixes import count_trial, fix_key
from ekglog.advice.lessons.forms import Form, operands_of, path_argument
from ekglog.advice.lessons.grouping import family_of_cause, file_under, relate
from ekglog.advice.lessons.lint import MOST_RULES, broken_rules, listed_rules
from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.problems import Cause, Problem, lesson_id
from ekglog.advice.lessons.repeats import keywords_for, setting_of
from ekglog.advice.lessons.rows import LESSONS, Change, LessonRow, Occurrence, TaskRow, Trial
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.text import plain_line, safe_name
from ekglog.parse.calls.folders import in_its_folder
from ekglog.parse.calls.paths import is_inside, project_path, with_parents
from ekglog.parse.machines import is_senders_trouble, names_own_place
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Tables
from ekglog.state.trackers import sessions

_OCCURRENCES = 24
_MOST_PENDING = 4
_MOST_SECONDS = 300
_DOCUMENTS = (".md", ".mdx", ".mdc", ".rst", ".txt", ".yml", ".yaml")


def learn_from(event: PreparedEvent, tables: Tables) -> list[str]:
    """Take in a task's attempt, and return the id of the cause that its error has, if any."""
    work = tables[rows.OPEN_WORK][event.task] or TaskRow(event.at)
    as_typed, event = event, _in_its_folder(event, work.folder)
    failure = Failure(event) if event.status == "error" or may_have_complained(as_typed) else None
    asked = cause_of(failure) if failure else None
    found = asked and _with_missing_folder(asked, tables)
    if event.kind == "tool":
        for outcome in contrast.follow(work.pending, event, found):
            _count_outcome(outcome, event, tables)
        if not found or found.problem == Problem.RED_CHECK:
            note_pass(event, tables)
        if event.log and event.call.kind in ("check", "run"):
            _count_lint_rules(event, tables)
        if "cd " in as_typed.call.command:
            work.folder = _shell_folder(as_typed, found, work.folder)
    is_senders_own = event.is_relayed and found and _is_senders_own(event, found)
    if failure and asked and found and not is_senders_own:
        opened = contrast.opened(failure, found, asked.name)
        _count_failure(failure, found, failure.forms[opened.step] if failure.forms else None, tables)
        others = [each for each in work.pending if each.cause.id != found.id]
        work.pending = [*others, opened][-_MOST_PENDING:] if event.kind == "tool" else others
    work.last = event.at
    tables[rows.OPEN_WORK][event.task] = work if work.pending or work.folder else None
    return [found.id] if found and event.status == "error" and not is_senders_own else []


def hidden_cause(event: PreparedEvent) -> Cause | None:
    """Return what a command got wrong although it passed as a whole."""
    return cause_of(Failure(_in_its_folder(event, ""))) if may_have_complained(event) else None


def _in_its_folder(event: PreparedEvent, shell_folder: str) -> PreparedEvent:
    """Return the event with a `cd` to its tool's folder argument, or else with the folder that the shell is in."""
    args = event.written.get("args", {})
    if (call := in_its_folder(event.call, args, event.base_folder)) is event.call:
        event.shell_folder = shell_folder
        return event
    moved = copy(event)
    moved.call, moved.culprit = call, in_its_folder(event.culprit, args, event.base_folder)
    return moved


def _shell_folder(event: PreparedEvent, found: Cause | None, before: str) -> str:
    """Return the folder in which some clients start the next command. It is empty for the top, or outside it."""
    folders = [each.path for each in operands_of(event.call, event.base_folder) if each.program == "cd"]
    lasts = any(step.words[0] == "cd" and not step.subshells for step in event.call.steps)
    if not folders or not lasts or (found and found.name in (folders[-1], f"cd {folders[-1]}")):
        return before
    return folders[-1] if is_inside(folders[-1]) and folders[-1] != "." else ""


def _is_senders_own(event: PreparedEvent, found: Cause) -> bool:
    return is_one_machines(found) or (not event.is_red_check and is_senders_trouble(event))


def _with_missing_folder(found: Cause, tables: Tables) -> Cause:
    """Blame the folder in place of a missing path, if that folder is known to be missing too."""
    for folder in with_parents(found.name)[1:] if found.problem == Problem.MISSING else ():
        if (row := tables[LESSONS][lesson_id(Problem.MISSING, folder)]) and not has_ended(row):
            return Cause(Problem.MISSING, folder, row.cause.error)
    return found


def _count_lint_rules(event: PreparedEvent, tables: Tables) -> None:
    rules = (event.is_relayed and listed_rules(event.log)) or broken_rules(event.call, event.log)
    for rule, line in list(rules.items())[:MOST_RULES]:
        found = Cause(Problem.LINT_RULE, rule, line, owner=event.call.command_name, key=rule)
        _file(_count_mistake(event, found, tables), tables)


def _count_failure(failure: Failure, found: Cause, form: Form | None, tables: Tables) -> None:
    event = failure.event
    row = _count_mistake(event, found, tables)
    word = found.word or found.name.rpartition("/")[2]
    hints = (each.strip("'\"`?,.") for each in hint_in(failure.text).split()[:8])
    row.hint = next((each for each in hints if is_near(word, each) and not is_alarming(each, beyond=word)), "")
    if form:
        options = [word.partition("=")[0] for word in form.step.words if word.startswith("-")]
        row.options = [each for each in options if each in row.options or not row.commands][:8]
        row.fewest_words = min(len(form.step.words), row.fewest_words if row.commands else 99)
        _remember(row.commands, form.name)
        _remember(row.settings, setting_of(form, found.problem))
    _remember(row.signatures, event.signature.id)
    for former in former_ids(failure, found):
        _remember(row.former_ids, former)
        file_under(tables, rows.RELATED, former, row)
    if family := family_of_cause(row):
        relate(family, row, tables)
    _file(row, tables)
    replay_later_passes(row, event.at, event.base_folder, tables)


def _count_mistake(event: PreparedEvent, found: Cause, tables: Tables) -> LessonRow:
    at, session = event.at, event.session or event.task
    row = tables[LESSONS][found.id]
    if row is None or (at - row.last > rows.MEMORY and not row.is_listed):
        row = tables[LESSONS][found.id] = LessonRow(at, found)
    row.count += 1
    row.needs_fix &= found.needs_fix
    row.seconds += min((event.duration_ms or 0) / 1000, _MOST_SECONDS)
    row.repeated += sessions.note_mistake(tables, session, found.id, at)
    if at >= row.last:
        row.last, row.cause, row.tool, row.chances = at, found, event.call.tool, 0
    if all(each.session != session for each in row.occurrences):
        row.sessions += 1
        insort(row.occurrences, _occurrence(event, tables), key=lambda each: each.at)
        del row.occurrences[:-_OCCURRENCES]
    sort_passes(row)
    if event.agent:
        _remember(row.agents, safe_name(event.agent))
    row.is_listed |= row.sessions >= 2 and not row.needs_fix
    return row


def _occurrence(event: PreparedEvent, tables: Tables) -> Occurrence:
    call, session = event.call, event.session or event.task
    read = [path for path in sessions.files_read_lately(tables, session, 15) if path.endswith(_DOCUMENTS)]
    searched = path_argument(call, event.written.get("args", {}), event.base_folder) if call.kind == "search" else ""
    return Occurrence(
        at=event.at,
        session=session,
        agent=safe_name(event.agent),
        call=plain_line(call.target if call.steps else f"{call.tool} {call.target} {searched}"),
        read_before=[project_path(path, event.base_folder) for path in dict.fromkeys(read)][:4],
    )


def _count_outcome(outcome: contrast.Outcome, event: PreparedEvent, tables: Tables) -> None:
    failure = outcome.failure
    if (row := tables[LESSONS][failure.cause.id]) is None:
        return
    if outcome.worked:
        row.recovery_calls += failure.calls - 1
        row.seconds += min(abs(event.at - failure.at), _MOST_SECONDS)
        row.edited += failure.edited and not outcome.tried
        row.unaided += not (outcome.tried or failure.steps or failure.edited)
    trial = Trial(at=event.at, session=event.session or event.task, worked=outcome.worked)
    for tried in outcome.tried:
        old, new = tried.edit.old, tried.edit.new
        needed = tried.text if tried.edit.change == Change.FIRST else new
        # A fix is of no use to others with a word withheld, or with a place on another host.
        if outgoing(needed) != needed or "[REDACTED" in needed or (event.is_relayed and names_own_place(tried.text)):
            continue
        text = tried.text if outgoing(tried.text) == tried.text else new
        count_trial(row, tried._replace(text=plain_line(text)), event.call.tool, trial)
        relate(fix_key(tried), row, tables)
        if old and not tried.edit.program and tried.harmless and old not in row.cause.error:
            # The line that names what had to go explains the error best, unless it only echoes the command.
            lines = (line for line in failure.error.splitlines() if old in line and failure.command not in line)
            row.cause = replace(row.cause, error=plain_line(next(lines, row.cause.error)))
    _file(row, tables)


def _file(row: LessonRow, tables: Tables) -> None:
    """File a cause under the keywords of the calls that can end it. Ordinary work with no fix needs no ending."""
    for keyword in keywords_for(row) if row.fixes or not row.needs_fix else ():
        file_under(tables, rows.BY_KEYWORD, keyword, row)


def _remember(latest: list[str], name: str) -> None:
    if name not in latest:
        latest[:] = [*latest, name][-8:]
