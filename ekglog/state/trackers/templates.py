"""Counts the uses of session templates, and how the sessions that they seeded ended."""

from ekglog.core.text import safe_name
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables, Timed
from ekglog.state.trackers.sessions import SessionRow


class TemplateUsage(Timed):
    """The key is the template's id, which a new template of the same name does not inherit."""

    # How often it was injected.
    uses: int
    # How many of the sessions that it seeded last succeeded, and how many last failed.
    successes: int
    failures: int


TEMPLATES: TableName[TemplateUsage] = TableName("templates")


def note_use(event: PreparedEvent, session: SessionRow | None, tables: Tables) -> None:
    """Count a use of the template whose id is the event's `item`."""
    key = event.written.get("item", "")
    row = tables[TEMPLATES][key] = tables[TEMPLATES][key] or {"last": 0, "uses": 0, "successes": 0, "failures": 0}
    row["uses"] += 1
    row["last"] = max(event.at, row["last"])
    if session is not None:
        session.templates.setdefault(key, None)


def note_outcome(session: SessionRow, tables: Tables) -> None:
    """Count the session's latest outcome for its templates, if it has any, in place of its earlier one."""
    passed = session.outcome != "error"
    for key, passed_before in session.templates.items():
        session.templates[key] = passed
        if row := tables[TEMPLATES][key]:
            if passed_before is not None:
                row["successes" if passed_before else "failures"] -= 1
            row["successes" if passed else "failures"] += 1


def usage_of(tables: Tables, template_id: str) -> TemplateUsage:
    return tables[TEMPLATES][safe_name(template_id)] or {"last": 0, "uses": 0, "successes": 0, "failures": 0}
