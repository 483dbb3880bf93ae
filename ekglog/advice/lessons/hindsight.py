"""Judges anew, in the order of event time, whether a lesson still stands.

A host folds its own events first and the others' late. Counts do not depend on that order, but whether a pass ended a
lesson does. So where events are relayed, each lesson with new evidence is weighed again against the stored passes.
"""

from sqlite3 import Connection

from ekglog.advice.lessons import passes, tracker
from ekglog.advice.lessons.blame import blame_event
from ekglog.advice.lessons.fixes import proven_fixes
from ekglog.advice.lessons.learn import hidden_mistakes, with_tools_folder
from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.matching import keyword_of, keywords_of
from ekglog.advice.lessons.rows import BY_KEYWORD, LESSONS, LessonRow
from ekglog.advice.lessons.subjects import PATH_PROBLEMS, PROBLEMS
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Tables


def note_call(event: PreparedEvent, tables: Tables, connection: Connection) -> None:
    """Keep a task's call if it got past its start, and mark the lessons for which it has come too late."""
    if not _has_passed(event):
        return
    event = with_tools_folder(event)
    passes.keep(event, connection)
    for keyword in keywords_of(event.call, event.written.get("args", {}), event.base_folder):
        for key in filed["lessons"] if (filed := tables[BY_KEYWORD][keyword]) else ():
            row = tables[LESSONS][key]
            is_late = row and "weighed" in row and _start_of(row) <= event.at < row["last"]
            if row and is_late and tracker.bears_on(event, row):
                del row["weighed"]


def _has_passed(event: PreparedEvent) -> bool:
    if event.status == "success":
        return not hidden_mistakes(event)
    if event.status != "error" or not event.is_red_check or len(event.call.steps) != 1:
        return False
    return all(each.subject["problem"] == "red_check" for each in blame_event(event))


def weigh_changed(tables: Tables, connection: Connection, complete_since: float) -> None:
    """Weigh the lessons in the table's cache that have new evidence. Passes before `complete_since` may be lacking."""
    for key, row in tables[LESSONS].items():
        if row and len(row["occurrences"]) >= 2 and row.get("weighed") != (evidence := _evidence(row)):
            row["weighed"] = evidence
            if keyword_of(row["subject"]) and not is_one_machines(row["subject"], row["error"]):
                _weigh(row, connection, complete_since)
                if row["ended_at"] is None:
                    tracker.keep_filed(key, row, tables)


def _evidence(row: LessonRow) -> list[int]:
    return [row["count"], *(fix["sessions"] for fix in proven_fixes(row))]


def _start_of(row: LessonRow) -> float:
    """Return the time of the last session but one. A lesson needs only two in a row, so nothing earlier matters."""
    return row["occurrences"][-2]["at"]


def _weigh(row: LessonRow, connection: Connection, complete_since: float) -> None:
    start, latest, last = _start_of(row), row["occurrences"][-1]["at"], row["last"]
    found = passes.since(connection, start, _wanted(row))
    # A red check shows only that its program and options were understood, and may be this lesson's own failure.
    red_counts = PROBLEMS[row["subject"]["problem"]].kind in ("program", "option")
    relevant = [
        each for each in found.events if (red_counts or each.status == "success") and tracker.bears_on(each, row)
    ]
    replayed = row.copy()
    replayed["fixed_in"], replayed["excused_in"], replayed["streak"] = [], [], 0
    # The last two sessions' first failures, and the last failure of all, each open a stretch that a pass may end.
    for opened, closed, sessions in ((start, latest, 1), (latest, last, 1), (last, float("inf"), 0)):
        replayed["ended_at"], replayed["clean_sessions"] = None, []
        replayed["streak"] += sessions
        replayed["occurrences"] = [each for each in row["occurrences"] if each["at"] <= opened]
        for event in relevant:
            if opened < event.at < closed and replayed["ended_at"] is None:
                tracker.weigh_pass(event, replayed)
    # Where passes are lacking, or times are equal and only the log's order tells, an end that was seen stands.
    is_tied = any(event.at in (start, latest, last) for event in relevant)
    if found.is_cut_short or start < complete_since or is_tied:
        row["ended_at"], row["streak"] = row["ended_at"] or replayed["ended_at"], min(row["streak"], replayed["streak"])
    else:
        row["ended_at"], row["streak"] = replayed["ended_at"], replayed["streak"]
    row["clean_sessions"], row["fixed_in"] = replayed["clean_sessions"], replayed["fixed_in"]
    row["was_lesson"] |= tracker.is_lesson(row)


def _wanted(row: LessonRow) -> set[tuple[str, str]]:
    """Return the keywords of the passes that may bear on the lesson, each with a word that such a command holds."""
    subject, fixes = row["subject"], proven_fixes(row)
    if subject["problem"] in PATH_PROBLEMS:
        return {(subject["name"], ""), *((fix["keyword"], "") for fix in fixes)}
    own = subject["owner"].rpartition(" ")[2]
    marked = [fix for fix in fixes if fix["marks"]]
    keywords = {keyword_of(subject), *(fix["keyword"] for fix in marked)}
    return {(keyword_of(subject), own), *((keyword, fix["marks"][-1]) for keyword in keywords for fix in marked)}
