"""The latest lines of the log that were no events, for `status` to list."""

from typing import TypedDict

from ekglog.core.text import one_line
from ekglog.state.store.table import TableName, Tables, Timed

_MOST_LISTED = 100
_KEY = "latest"


class RejectedLine(TypedDict):
    # The line's number, counted from 1.
    line: int
    reason: str
    # The name that its file had when it was read.
    file: str


class _Rejects(Timed):
    # The oldest comes first.
    lines: list[RejectedLine]


REJECTS: TableName[_Rejects] = TableName("rejects")


def note_reject(tables: Tables, file: str, line: int, reason: str) -> None:
    row = tables[REJECTS][_KEY] = tables[REJECTS][_KEY] or {"last": 0, "lines": []}
    row["lines"].append({"line": line, "reason": one_line(reason), "file": file})
    del row["lines"][:-_MOST_LISTED]


def latest_rejects(tables: Tables) -> list[RejectedLine]:
    row = tables[REJECTS][_KEY]
    return row["lines"] if row else []
