"""What people and agents have said of a pattern, an insight or a lesson. The latest verdict stands."""

from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables

VERDICTS = ("helpful", "neutral", "unhelpful")


class _Feedback(Record):
    # One of `VERDICTS`.
    verdict: str


# The key is the item's id.
FEEDBACK = TableName("feedback", row=_Feedback)


def note(event: PreparedEvent, tables: Tables) -> None:
    if "item" in event.written and (verdict := event.written.get("value", "")) in VERDICTS:
        item = event.written["item"]
        if not (event.is_relayed and (row := tables[FEEDBACK][item]) and row.last > event.at):
            tables[FEEDBACK][item] = _Feedback(event.at, verdict)


def verdict_on(item: str, tables: Tables) -> str:
    return latest_verdict([item], tables)


def latest_verdict(items: list[str], tables: Tables) -> str:
    """Return the latest verdict on any of an item's ids. At the same time, the first id wins."""
    rows = filter(None, (tables[FEEDBACK][item] for item in items))
    latest = max(rows, key=lambda row: row.last, default=None)
    return latest.verdict if latest else "neutral"


def all_verdicts(tables: Tables) -> dict[str, str]:
    return {item: row.verdict for item, row in tables[FEEDBACK].newest()}
