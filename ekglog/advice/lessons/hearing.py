"""Notes what sessions were told of a lesson, and what people have said of it."""

from ekglog.advice.lessons.endings import excuse
from ekglog.advice.lessons.fixes import is_proven
from ekglog.advice.lessons.grouping import grouped, related_rows
from ekglog.advice.lessons.machines import is_one_machines
from ekglog.advice.lessons.rows import LESSONS, RELATED, LessonRow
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
        if sessions.note_told(session, key, event.at) and row and not _is_beyond(event, row):
            if not row["told"]:
                row["sessions_before"], row["all_sessions_before"] = row["sessions"], earlier
            row["told"] += 1
            excuse(row, event.session or event.task)


def is_on_own_lesson(event: PreparedEvent, tables: Tables) -> bool:
    """Tell whether the event is another host's feedback on a lesson that each machine learns for itself."""
    row = tables[LESSONS][safe_name(event.written.get("item", ""))] if event.is_relayed else None
    return row is not None and _is_beyond(event, row)


def _is_beyond(event: PreparedEvent, row: LessonRow) -> bool:
    return event.is_relayed and is_one_machines(row["subject"], row["error"])


def note_feedback(event: PreparedEvent, tables: Tables) -> None:
    """Let a person's `helpful` release the fixes that are being held back, and any other verdict hold them again."""
    item, is_helpful = safe_name(event.written.get("item", "")), event.written.get("value") == "helpful"
    if is_helpful and (event.source == "mcp" or event.is_relayed):
        return
    renamed = tables[RELATED][item]
    for key in (item, *(renamed["lessons"] if renamed else ())):
        for group in (each for each in grouped(related_rows(key, tables)) if key in each.members):
            proven = {name for name, fix in group.row["fixes"].items() if is_proven(fix, group.row["unaided"])}
            for row in group.members.values():
                for name, fix in row["fixes"].items():
                    fix["approved"] = is_helpful and (name in proven or fix["approved"])
