"""Counts each blamed subject across sessions, and notices when its lesson is told, obeyed or over."""

from bisect import insort
from operator import itemgetter

from ekglog.advice.lessons.fixes import proven_fixes, uses_proven_fix
from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.matching import is_about, is_about_step, keyword_of, keywords_of, operands_of, path_argument
from ekglog.advice.lessons.rows import BY_ERROR, BY_KEYWORD, LESSONS, MEMORY, FixRow, LessonRow, Occurrence, file_under
from ekglog.advice.lessons.subjects import PROBLEMS, Blame, blame, lesson_id
from ekglog.core.text import one_line, safe_name
from ekglog.parse.calls.formatters import formats
from ekglog.parse.calls.outcome import proves_itself
from ekglog.parse.calls.paths import project_path, with_parents
from ekglog.parse.calls.programs import launched
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures import family_of
from ekglog.state.store.table import Tables
from ekglog.state.trackers import sessions

_OCCURRENCES = 24
_REMEMBERED = 8
# A step that is needed only now and then is over once this many sessions have done without it.
_CLEAN_SESSIONS = 3
_CALLS_BEFORE = 15
_DOCUMENTS = (".md", ".mdx", ".mdc", ".rst", ".txt", ".yml", ".yaml")
NOTHING_FOUND = ("no files", "no match", "found 0")


def with_missing_folder(found: Blame, tables: Tables) -> Blame:
    """Blame the folder in place of a missing path, if that folder is known to be missing too."""
    if found.subject["problem"] == "missing":
        for folder in with_parents(found.subject["name"])[1:]:
            if (row := tables[LESSONS][lesson_id("missing", folder)]) and row["ended_at"] is None:
                return blame("missing", folder, row["error"])
    return found


def count_mistake(event: PreparedEvent, found: Blame, tables: Tables) -> None:
    at, session = event.at, event.session or event.task
    row = tables[LESSONS][found.id]
    if row is None or (at - row["last"] > MEMORY and not row["was_lesson"]):
        row = tables[LESSONS][found.id] = new_row(found, at)
    row["count"] += 1
    row["seconds"] += min(event.duration_ms or 0, 300_000) / 1000
    is_current = row["ended_at"] is None or at >= row["ended_at"]
    if at >= row["last"]:
        row["last"], row["subject"], row["error"], row["tool"] = at, found.subject, found.error, event.call.tool
        row["needs_fix"] = found.needs_fix
    if is_current:
        row["ended_at"], row["clean_sessions"] = None, []
    row["repeated"] += sessions.note_mistake(tables, session, found.id, at)
    if not _has_failed_in(session, row):
        row["sessions"] += 1
        row["streak"] += is_current
        insort(row["occurrences"], _occurrence(event, row, tables), key=itemgetter("at"))
        del row["occurrences"][:-_OCCURRENCES]
    if event.agent:
        _remember(row["agents"], safe_name(event.agent))
    if event.signature.id and found.subject["problem"] != "lint_rule":
        family = family_of(event.signature.text)[0]
        _remember(row["signatures"], event.signature.id)
        _remember(row["families"], family)
        file_under(tables[BY_ERROR], family, found.id, at)
    for keyword in filter(None, (keyword_of(found.subject), *(fix["keyword"] for fix in row["fixes"].values()))):
        file_under(tables[BY_KEYWORD], keyword, found.id, at)
    row["was_lesson"] = row["was_lesson"] or is_lesson(row)


def is_lesson(row: LessonRow) -> bool:
    """Tell whether the mistake has come in two sessions and still stands."""
    if row["ended_at"] is not None or row["sessions"] < 2:
        return False
    return bool(proven_fixes(row)) or (row["streak"] >= 2 and not row["needs_fix"])


def new_row(found: Blame, at: float) -> LessonRow:
    return {
        "last": at,
        "subject": found.subject,
        "error": found.error,
        "tool": "",
        "agents": [],
        "signatures": [],
        "families": [],
        "count": 0,
        "sessions": 0,
        "streak": 0,
        "occurrences": [],
        "recovery_calls": 0,
        "seconds": 0.0,
        "needs_fix": found.needs_fix,
        "fixes": {},
        "unaided": 0,
        "ended_at": None,
        "clean_sessions": [],
        "fixed_in": [],
        "excused": 0,
        "excused_in": [],
        "told": 0,
        "repeated": 0,
        "first_told_at": None,
        "sessions_before": 0,
        "all_sessions_before": 0,
        "was_lesson": False,
    }


def _occurrence(event: PreparedEvent, row: LessonRow, tables: Tables) -> Occurrence:
    call, session = event.call, event.session or event.task
    read = [path for path in sessions.files_read_lately(tables, session, _CALLS_BEFORE) if path.endswith(_DOCUMENTS)]
    searched = path_argument(call, event.written.get("args", {}), event.base_folder) if call.kind == "search" else ""
    return Occurrence(
        at=event.at,
        session=session,
        agent=safe_name(event.agent),
        call=one_line(call.target if call.steps else f"{call.tool} {call.target} {searched}"),
        excused=row["excused"],
        read_before=[project_path(path, event.base_folder) for path in dict.fromkeys(read)][:4],
    )


def _remember(latest: list[str], name: str) -> bool:
    """Add a name to a short list, and return whether it was new."""
    if name in latest:
        return False
    latest.append(name)
    del latest[:-_REMEMBERED]
    return True


def note_pass(event: PreparedEvent, blamed: list[Blame], tables: Tables) -> None:
    """Take in a call that got past its start: it may obey a lesson, or show it to be over."""
    call, args, checkout = event.call, event.written.get("args", {}), event.base_folder
    index, lessons = tables[BY_KEYWORD], tables[LESSONS]
    just_made = [each.id for each in blamed] if blamed else ()
    for keyword in keywords_of(call, args, checkout):
        if filed := index[keyword]:
            standing = []
            for key in filed["lessons"]:
                if (row := lessons[key]) is None or row["ended_at"] is not None:
                    continue
                if event.at >= row["last"] and key not in just_made and not _is_beyond(event, row):
                    weigh_pass(event, row)
                if row["ended_at"] is None:
                    standing.append(key)
            filed["lessons"] = standing
            if not standing:
                index[keyword] = None


def _is_beyond(event: PreparedEvent, row: LessonRow) -> bool:
    """Tell whether the event is another host's, and the lesson this machine's own."""
    return event.is_relayed and is_one_machines(row["subject"], row["error"])


def keep_filed(key: str, row: LessonRow, tables: Tables) -> None:
    """File a lesson again, which a pass that seemed to end it may have taken out of the index."""
    for keyword in filter(None, (keyword_of(row["subject"]), *(fix["keyword"] for fix in row["fixes"].values()))):
        if not (filed := tables[BY_KEYWORD][keyword]) or key not in filed["lessons"]:
            file_under(tables[BY_KEYWORD], keyword, key, row["last"])


def bears_on(event: PreparedEvent, row: LessonRow) -> bool:
    """Tell whether a passing call does what the lesson is about, or uses one of its fixes."""
    call, args, checkout = event.call, event.written.get("args", {}), event.base_folder
    if is_about(row["subject"], call, args, checkout) or _makes_path(event, row):
        return True
    return uses_proven_fix(row, call, args, checkout, is_same=False)


def weigh_pass(event: PreparedEvent, row: LessonRow) -> None:
    session, subject = event.session or event.task, row["subject"]
    args, checkout = event.written.get("args", {}), event.base_folder
    is_same = is_about(subject, event.call, args, checkout) or _makes_path(event, row)
    if row["fixes"] and uses_proven_fix(row, event.call, args, checkout, is_same=is_same):
        if not _has_failed_in(session, row):
            _excuse(row, session)
        _remember(row["fixed_in"], session)
    elif is_same and _disproves(event, row):
        has_failed = _has_failed_in(session, row)
        if any(fix["kind"] == "first" or _is_unseen(fix, row) for fix in proven_fixes(row)):
            if not has_failed and session not in row["fixed_in"]:
                _remember(row["clean_sessions"], session)
            is_over = len(row["clean_sessions"]) >= _CLEAN_SESSIONS
        else:
            is_over = not (PROBLEMS[subject["problem"]].recurs and (has_failed or session in row["fixed_in"]))
        if is_over:
            row["ended_at"], row["streak"] = event.at, 0


def _has_failed_in(session: str, row: LessonRow) -> bool:
    return session in map(itemgetter("session"), reversed(row["occurrences"]))


def _is_unseen(fix: FixRow, row: LessonRow) -> bool:
    """Tell whether no call shows the fix in use, so that one success does not tell whether the problem is gone."""
    return row["subject"]["problem"] == "failing_tool" and not fix["marks"] and not fix["dropped"]


def _makes_path(event: PreparedEvent, row: LessonRow) -> bool:
    if row["subject"]["problem"] != "missing" or not event.call.steps:
        return False
    made = [each.path for each in operands_of(event.call, event.base_folder) if each.program in ("mkdir", "touch")]
    return any(row["subject"]["name"] in with_parents(path) for path in (*made, *event.call.written))


def _disproves(event: PreparedEvent, row: LessonRow) -> bool:
    """Tell whether the call's result shows that the problem is gone."""
    call, problem = event.call, row["subject"]["problem"]
    if problem in ("moved_shell", "no_project") and (event.shell_folder or "cd " in call.command):
        return False
    if problem == "red_check" and call.steps:
        # `cargo fmt` passes whatever `cargo fmt --check` would have said.
        own = [step.words for step in call.steps if is_about_step(row["subject"], step.words)]
        if all(formats(launched(words)) for words in own):
            return False
    if event.status != "success":
        # A check that runs and finds faults has at least been found and understood.
        return PROBLEMS[problem].kind in ("program", "option")
    if call.kind == "search" and not call.steps:
        return not (problem == "missing" and event.log.lower().startswith(NOTHING_FOUND))
    is_hidden = any(step.joiner not in ("", "&&") for step in call.steps)
    return proves_itself(call, event.exit_code) and not (is_hidden and ("/dev/null" in call.command or not event.log))


def _excuse(row: LessonRow, session: str) -> None:
    row["excused"] += _remember(row["excused_in"], session)


def note_told(event: PreparedEvent, lesson_ids: list[str], tables: Tables) -> None:
    """Note that a session has been told these lessons, and so cannot be expected to confirm them."""
    # A session that opens with this brief is not one of those before it.
    earlier = sessions.sessions_so_far(tables)
    session = sessions.session_of(event, tables)
    for key in map(safe_name, lesson_ids):
        if not sessions.note_told(session, key, event.at) or (row := tables[LESSONS][key]) is None:
            continue
        if _is_beyond(event, row):
            continue
        if row["first_told_at"] is None:
            row["first_told_at"], row["sessions_before"] = event.at, row["sessions"]
            row["all_sessions_before"] = earlier
        row["told"] += 1
        _excuse(row, event.session or event.task)


def is_on_own_lesson(event: PreparedEvent, tables: Tables) -> bool:
    """Tell whether the event is another host's feedback on a lesson that each machine learns for itself."""
    row = tables[LESSONS][safe_name(event.written.get("item", ""))] if event.is_relayed else None
    return row is not None and _is_beyond(event, row)


def note_feedback(event: PreparedEvent, tables: Tables) -> None:
    """Let a person's `helpful` release the fixes that are being held back, and any other verdict hold them again."""
    item, is_helpful = safe_name(event.written.get("item", "")), event.written.get("value") == "helpful"
    if is_helpful and (event.source == "mcp" or event.is_relayed):
        return
    family = tables[BY_ERROR][item]
    for row in filter(None, map(tables[LESSONS].__getitem__, [item, *(family["lessons"] if family else ())])):
        for fix in proven_fixes(row) if is_helpful else row["fixes"].values():
            fix["approved"] = is_helpful
