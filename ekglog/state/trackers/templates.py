"""Counts the uses of session templates, and how the sessions that they seeded ended."""

from ekglog.core.text import safe_name
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers.sessions import SessionRow


class TemplateUsage(Record):
    """The key is the template's id, which a new template of the same name does not inherit."""

    # How often it was injected.
    uses: int = 0
    # How many of the sessions that it seeded last succeeded, and how many last failed.
    successes: int = 0
    failures: int = 0


TEMPLATES = TableName("templates", row=TemplateUsage)


def note_use(event: PreparedEvent, session: SessionRow | None, tables: Tables) -> None:
    """Count a use of the template whose id is the event's `item`."""
    key = event.written.get("item", "")
    row = tables[TEMPLATES][key] = tables[TEMPLATES][key] or TemplateUsage(0)
    row.uses += 1
    row.last = max(event.at, row.last)
    if session is not None:
        session.templates.setdefault(key, None)


def note_outcome(session: SessionRow, tables: Tables) -> None:
    """Count the session's latest outcome for its templates, if it has any, in place of its earlier one."""
    passed = session.outcome != "error"
    for key, passed_before in session.templates.items():
        session.templates[key] = passed
        if row := tables[TEMPLATES][key]:
            row.successes += passed - (passed_before is True)
            row.failures += (not passed) - (passed_before is False)


def usage_of(tables: Tables, template_id: str) -> TemplateUsage:
    return tables[TEMPLATES][safe_name(template_id)] or TemplateUsage(0)
