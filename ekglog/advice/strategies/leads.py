"""Finds leads for an error that has no fix of its own and that names no mistake in the call."""

from ekglog.advice.insights.findings import insight_id
from ekglog.advice.lessons.queries import as_fix, error_record, lesson_with_fix
from ekglog.advice.strategies.knowledge import Knowledge, Lead
from ekglog.core.text import quoted
from ekglog.parse.signatures import family_of, sign
from ekglog.state.store.table import Tables
from ekglog.state.trackers.call_pages import RecordedCall
from ekglog.state.trackers.feedback import latest_verdict
from ekglog.state.trackers.sessions import latest_calls

_RECENT_CALLS = 10
_MOST_LEADS = 3
# Any other category says what is wrong, and neither a file nor another error's fix bears on it.
_UNEXPLAINED = ("unknown", "exception")


def step_of(tables: Tables, lesson_id: str, checkout: str) -> str | None:
    """Return the step that may be offered for a lesson. A corrected call is no step: it serves only its subject."""
    lesson = lesson_with_fix(tables, [lesson_id], checkout)
    fix = as_fix(lesson.fix) if lesson and lesson.fix else None
    return fix.text if fix and fix.kind == "first" else None


def failed_program(call: RecordedCall) -> str:
    """Return the program of a command that ran something and failed, or else an empty string."""
    return call.name.partition(":")[2].partition(" ")[0] if call.failed and call.kind in ("run", "check") else ""


def leads_for(knowledge: Knowledge, tables: Tables, lesson_id: str, session: str, checkout: str) -> list[Lead]:
    """Return the steps that the session's latest files call for, and then the files that go with the error."""
    record = error_record(tables, lesson_id)
    if record is None or (signature := sign(record.error, kind="tool")).category not in _UNEXPLAINED:
        return []
    # Release 0.1 knew an error by its family, and feedback given then still counts.
    family = family_of(signature.text)[0]
    calls = latest_calls(tables, session, _RECENT_CALLS) if session else []
    failed = next((call for call in calls if call.failed), None)
    program = failed_program(failed) if failed else None
    # A program's crash is no lesson until it has a fix, but unlike a red test it is worth a lead.
    is_crash = signature.category == "exception" and failed is not None and failed.kind == "run"
    if program == "" or (record.is_routine and not is_crash):
        return []
    if latest_verdict([lesson_id, family], tables) == "unhelpful":
        return []
    touched, leads = {call.target for call in calls}, []
    for step in knowledge.steps:
        text, file = step["text"], step["file"]
        if program not in step["programs"] or file not in touched:
            continue
        ids = [step["insight"], insight_id("connection", f"error:{family}", text)]
        # The step may have been withdrawn since the consolidation.
        if step_of(tables, step["lesson"], checkout) == text and latest_verdict(ids, tables) != "unhelpful":
            message = (
                f"A lead, not a known fix: {quoted(text, 80)} has fixed another error of {quoted(program, 40)} "
                f"in tasks that touch {quoted(file, 60)}."
            )
            leads.append(Lead(kind="fix", text=text, via=[file], strength=step["strength"], message=message))
    for node, weight in knowledge.graph.get(f"error:{lesson_id}", {}).items():
        kind, _, file = node.partition(":")
        if kind == "file" and file not in record.error:
            message = f"A lead, not a known fix: {quoted(file, 80)} is touched in tasks with this error."
            leads.append(Lead(kind="file", text=file, via=[], strength=weight, message=message))
    return leads[:_MOST_LEADS]
