"""Notes what sessions were told of a lesson, and what people have said of it."""

from ekglog.advice.lessons.endings import excuse
from ekglog.advice.lessons.fixes import is_proven
from ekglog.advice.lessons.grouping import group_with_fix
from ekglog.advice.lessons.machines import is_foreign
from ekglog.advice.lessons.rows import LESSONS, RELATED, filed_under
from ekglog.core.text import safe_name
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Tables
from ekglog.state.trackers import sessions


def note_told(event: PreparedEvent, lesson_ids: list[str], tables: Tables) -> None:
    """Note that a session has been told these lessons, and so cannot be expected to confirm them."""
    # A session that opens with this brief is not one of those before it.
    earlier, session = sessions.sessions_so_far(tables), sessions.session_of(event, tables)
    for key in map(safe_name, lesson_ids):
        row = tables[LESSONS][key]
        if sessions.note_told(session, key, event.at) and row and not is_foreign(event, row.cause):
            if not row.told:
                row.sessions_before, row.all_sessions_before = row.sessions, earlier
            row.told += 1
            excuse(row, event.session or event.task)


def is_on_own_lesson(event: PreparedEvent, tables: Tables) -> bool:
    """Tell whether the event is another host's feedback on a lesson that each machine learns for itself."""
    row = tables[LESSONS][safe_name(event.written.get("item", ""))] if event.is_relayed else None
    return row is not None and is_foreign(event, row.cause)


def note_feedback(event: PreparedEvent, tables: Tables) -> None:
    """Let a person's `helpful` release the fixes that are being held back, and any other verdict hold them again."""
    item, is_helpful = safe_name(event.written.get("item", "")), event.written.get("value") == "helpful"
    if is_helpful and (event.source == "mcp" or event.is_relayed):
        return
    for key in (item, *filed_under(tables, RELATED, item)):
        if group := group_with_fix(key, tables):
            proven = {name for name, fix in group.row.fixes.items() if is_proven(fix, group.row.unaided)}
            for name, fix in (pair for row in group.members.values() for pair in row.fixes.items()):
                fix.approved = is_helpful and (name in proven or fix.approved)
