"""Full-text search over the `terms` of the `tasks` table. Triggers keep the index level with the table."""

from collections.abc import Collection
from sqlite3 import Connection

import orjson

_TERMS = "json_extract(CAST({}.value AS TEXT), '$.terms')"
_ADD = f"INSERT INTO task_terms (rowid, terms) VALUES (new.rowid, {_TERMS.format('new')});"
_REMOVE = "DELETE FROM task_terms WHERE rowid = old.rowid;"
SCHEMA = (
    # The terms are cut and folded already, and the ascii tokenizer leaves other scripts as they are.
    "CREATE VIRTUAL TABLE task_terms USING fts5 (terms, tokenize = ascii)",
    "CREATE VIRTUAL TABLE task_vocabulary USING fts5vocab (task_terms, row)",
    f"CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN {_ADD} END",
    f"CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN {_REMOVE} END",
    f"CREATE TRIGGER task_changed AFTER UPDATE ON tasks WHEN {_TERMS.format('old')} != {_TERMS.format('new')} "
    f"BEGIN {_REMOVE} {_ADD} END",
)


def matching_tasks(connection: Connection, terms: Collection[str], limit: int) -> list[str]:
    """Return the ids of the tasks with any of the terms, best match first."""
    query = """
        SELECT key FROM (SELECT rowid AS found FROM task_terms(?) ORDER BY rank, rowid DESC LIMIT ?)
        JOIN tasks ON tasks.rowid = found
    """
    # Terms hold no quotes, so any text is a safe query.
    any_term = " OR ".join(f'"{term}"' for term in sorted(terms))
    found = connection.execute(query, (any_term, min(limit, 10_000))).fetchall() if terms else []
    return [key for (key,) in found]


def document_counts(connection: Connection, terms: Collection[str]) -> tuple[int, dict[str, int]]:
    """Return about how many tasks there are, and how many have each term."""
    (total,) = connection.execute("SELECT coalesce(max(rowid), 0) FROM tasks").fetchone()
    query = "SELECT term, doc FROM json_each(?) CROSS JOIN task_vocabulary ON term = value"
    return total, dict(connection.execute(query, (orjson.dumps(list(terms)).decode(),)))
