import json
import sqlite3
import subprocess
import sys

import pytest

from ekglog.clients.formats.hermes import FORMAT
from tests.clients.transcripts import EPOCH
from tests.workspace.importing.samples import chat_call, ids, pick, read

FAILED = '{"output": "no rule", "exit_code": 2, "error": null}'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state #1?.db"


@pytest.fixture
def database(path):
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"""
        PRAGMA journal_mode = WAL;
        CREATE TABLE sessions (id, source, started_at, parent_session_id, end_reason);
        CREATE TABLE messages (
            id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id, timestamp, compacted
        );
        INSERT INTO sessions VALUES ('s1', 'cli', {EPOCH}, NULL, NULL);
    """)
    yield connection
    connection.close()


def exchange(database, at, result=FAILED, *, call=None, session="s1", gap=1):
    call = call or chat_call("call_1")
    rows = [("assistant", None, json.dumps([call]), None, at), ("tool", result, None, call.get("id"), at + gap)]
    database.executemany(f"INSERT INTO messages VALUES (NULL, '{session}', ?, ?, ?, ?, {EPOCH} + ?, 0)", rows)


def compact(database):
    database.execute("UPDATE messages SET compacted = 1")


def test_calls_with_repeated_or_missing_ids(database, path):
    exchange(database, 1)
    exchange(database, 3)
    exchange(database, 5, "Error executing tool 'patch': bad", call={"name": "patch", "arguments": {"path": "a"}})
    exchange(database, 7, '\0json:[{"type": "text", "text": "Error: just text"}]')
    events, _ = read(FORMAT, path)
    assert pick(events, "tool", "status", "exit_code") == [
        ("terminal", "error", 2),
        ("terminal", "error", 2),
        ("patch", "error", None),
        ("terminal", "success", None),
    ]
    assert [len({event[name] for event in events}) for name in ("id", "batch")] == [4, 4]


@pytest.mark.parametrize("copy", [{"at": 1}, {"at": 9, "gap": 1e-6}, {"at": 9}], ids=["same time", "bulk", "retimed"])
def test_compaction_adds_no_call_and_hides_no_repeat(database, path, copy):
    exchange(database, 1)
    before = ids(FORMAT, path)
    compact(database)
    exchange(database, result="[pruned]", **copy)
    assert ids(FORMAT, path) == before
    exchange(database, 20)
    assert len(set(ids(FORMAT, path))) == 2


def test_a_session_continued_after_compression(database, path):
    exchange(database, 1)
    database.execute("UPDATE sessions SET end_reason = 'compression'")
    database.execute("INSERT INTO sessions VALUES ('s2', 'cli', ?, 's1', NULL)", (EPOCH + 5,))
    exchange(database, 5, session="s2")
    exchange(database, 7, call=chat_call("call_2"), session="s2")
    assert pick(read(FORMAT, path)[0], "session") == [("s1",), ("s2",)]


@pytest.mark.parametrize("live", [True, False])
def test_the_source_folder_is_left_exactly_as_it_was(database, path, tmp_path_factory, live):
    exchange(database, 1)
    if not live:
        database.close()
    before = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    command = [sys.executable, "-m", "ekglog", "import", path.parent, "--json", "-w", tmp_path_factory.mktemp("ws")]
    assert json.loads(subprocess.check_output(command))["imported"] == 1
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == before
    assert len(before) == (3 if live else 1)


def test_other_and_damaged_databases(database, path):
    database.execute("DROP TABLE messages")
    database.close()
    assert not FORMAT.detect(path)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(OSError, match="cannot read the database"):
        FORMAT.detect(path)
