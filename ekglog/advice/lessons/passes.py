"""Keeps the calls that passed, by keyword, for the failures that other hosts have yet to send.

Only a store that has folded a relayed event has these tables.
"""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

from ekglog.advice.lessons.matching import keywords_of
from ekglog.advice.lessons.tracker import NOTHING_FOUND
from ekglog.core.events import Event
from ekglog.core.redact import redact, redact_value
from ekglog.core.text import safe_name
from ekglog.parse.calls.call import describe
from ekglog.parse.prepared import PreparedEvent

_SCHEMA = (
    "CREATE TABLE passes (at REAL, id INTEGER, command TEXT, event BLOB, PRIMARY KEY (at, id)) WITHOUT ROWID",
    "CREATE TABLE pass_keywords (keyword INTEGER, at REAL, id INTEGER, PRIMARY KEY (keyword, at, id)) WITHOUT ROWID",
)
_UNDER_KEYWORD = (
    "SELECT at, id, event FROM pass_keywords CROSS JOIN passes USING (at, id) "
    "WHERE keyword = ? AND at >= ? AND (command = '' OR instr(command, ?)) ORDER BY at DESC LIMIT ?"
)
_MOST_READ = 500
_ARGUMENT_CHARS = 2000


class Passes(NamedTuple):
    # The oldest comes first.
    events: list[PreparedEvent]
    # There were too many to read them all.
    is_cut_short: bool


def create_tables(connection: Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)


def keep(event: PreparedEvent, connection: Connection) -> None:
    """Store what is needed to weigh the call later, which is none of its output. Storing it twice changes nothing."""
    call, args = event.call, event.written.get("args", {})
    said = NOTHING_FOUND[0] if event.log[:20].lower().startswith(NOTHING_FOUND) else event.log and "…"
    stored = (
        *(call.tool, _arguments(event, args), redact(event.base_folder), event.session or event.task),
        *(event.status, event.exit_code, said, bool(event.shell_folder)),
    )
    spelled = orjson.dumps(stored)
    at, key = event.at, _hashed(spelled)
    connection.execute("INSERT OR IGNORE INTO passes VALUES (?, ?, ?, ?)", (at, key, call.command, spelled))
    filed = [(_hashed(keyword.encode()), at, key) for keyword in keywords_of(call, args, event.base_folder)]
    connection.executemany("INSERT OR IGNORE INTO pass_keywords VALUES (?, ?, ?)", filed)


def _arguments(event: PreparedEvent, args: dict[str, Any]) -> Any:
    if event.call.steps:
        return {"command": event.call.command}
    if event.call.kind == "edit":
        return {"path": event.call.target}
    short = {key: value for key, value in args.items() if len(str(value)) <= _ARGUMENT_CHARS}
    return redact_value(dict.fromkeys(args) | short)


def since(connection: Connection, at: float, wanted: Iterable[tuple[str, str]]) -> Passes:
    """Return the passes from `at` on. Each of `wanted` is a keyword, and a text that a command under it must hold."""
    found: dict[tuple[float, int], bytes] = {}
    is_cut_short = False
    for keyword, text in wanted:
        rows = connection.execute(_UNDER_KEYWORD, (_hashed(keyword.encode()), at, text, _MOST_READ)).fetchall()
        is_cut_short |= len(rows) == _MOST_READ
        found.update(((time, key), spelled) for time, key, spelled in rows)
    return Passes([_restored(key[0], found[key]) for key in sorted(found)], is_cut_short)


def _restored(at: float, spelled: bytes) -> PreparedEvent:
    tool, args, checkout, session, status, exit_code, said, had_moved = orjson.loads(spelled)
    written: Event = {"kind": "tool", "tool": tool, "args": args, "status": status, "log": said}
    event = PreparedEvent(written, at)
    event.call, event.base_folder, event.exit_code = describe(tool, args, checkout), checkout, exit_code
    event.session, event.shell_folder = safe_name(session), "…" if had_moved else ""
    return event


def drop_before(connection: Connection, at: float) -> None:
    for table in ("passes", "pass_keywords"):
        connection.execute(f"DELETE FROM {table} WHERE at < ?", (at,))


def _hashed(data: bytes) -> int:
    return xxh3_64_intdigest(data) >> 1
