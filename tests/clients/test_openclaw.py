"""OpenClaw's SQLite store, with the columns that are read of it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ekglog.clients.readers.records import zstd
from ekglog.workspace.importing import import_paths

SCHEMA = """
CREATE TABLE transcript_events (session_id, seq, event_json, created_at, event_zstd);
CREATE TABLE session_transcript_archives (session_id, encoding, archive_blob, created_at);
CREATE TABLE session_transcript_cold_archives (session_id, archive_name, archive_blob, archived_at);
"""
AT = 1_790_000_000_000


def records(session):
    call = {"type": "toolCall", "id": "call_1", "name": "exec", "arguments": {"command": f"make {session}"}}
    messages = [
        {"role": "assistant", "content": [call], "stopReason": "toolUse", "model": "m"},
        {"role": "toolResult", "toolCallId": "call_1", "content": "no rule", "details": {"exitCode": 2}},
    ]
    found = [{"type": "session", "id": session, "cwd": "/app"}, *({"type": "message", "message": m} for m in messages)]
    return [json.dumps(record | {"timestamp": AT + number}) for number, record in enumerate(found)]


def cold(session):
    rows = [{"kind": "header", "sessionId": session, "generation": "g"}]
    rows += [{"kind": "event", "row": {"event_json": each}} for each in records(session)]
    return zstd.compress("\n".join(map(json.dumps, rows)).encode())


def insert(database, table, *values):
    database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "main/agent/openclaw-agent.sqlite"
    path.parent.mkdir(parents=True)
    (tmp_path / "main/sessions/cold").mkdir(parents=True)
    (tmp_path / "main/sessions/cold/a.jsonl.zst").write_bytes(cold("cold-file"))
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for seq in (2, 0, 1):
            insert(database, "transcript_events", "plain", seq, records("plain")[seq], AT, None)
            insert(
                database, "transcript_events", "packed", seq, None, AT, zstd.compress(records("packed")[seq].encode())
            )
        for encoding, pack in (("identity", bytes), ("zstd", zstd.compress)):
            blob = pack("\n".join(records(encoding)).encode())
            insert(database, "session_transcript_archives", encoding, encoding, blob, AT)
        insert(database, "session_transcript_cold_archives", "cold-file", "a.jsonl.zst", None, AT)
        insert(database, "session_transcript_cold_archives", "cold-blob", "b.jsonl.zst", cold("cold-blob"), AT)
    return path


def imported(ws, path, format=None):
    return import_paths(ws, [path], format=format, warn=print)


@pytest.mark.parametrize("format", [None, "openclaw"])
def test_every_kind_of_storage_is_read(ws, store, format):
    result = imported(ws, store.parents[1], format)
    assert (result.sessions, result.errors, result.skipped, result.failed) == (6, 6, 0, [])
    events = map(json.loads, Path(ws.layout.log).read_text().splitlines())
    assert {each["session"]: each["args"]["command"] for each in events if "tool" in each} == {
        name: f"make {name}" for name in ("plain", "packed", "identity", "zstd", "cold-file", "cold-blob")
    }


def test_a_session_that_was_imported_as_a_file_is_not_counted_again(ws, store, tmp_path):
    (file := tmp_path / "plain.jsonl").write_text("\n".join(records("plain")))
    assert imported(ws, file, "openclaw").imported == imported(ws, store).duplicates == 2


def test_a_lost_archive_is_named_and_the_rest_go_in(ws, store, tmp_path):
    (tmp_path / "main/sessions/cold/a.jsonl.zst").unlink()
    result = imported(ws, store)
    assert result.sessions == 5 and "session cold-file" in result.failed[0].cause


def test_the_older_layout_has_no_compression(ws, store):
    with closing(sqlite3.connect(store)) as database:
        database.executescript(
            "DELETE FROM transcript_events WHERE event_json IS NULL;"
            "ALTER TABLE transcript_events DROP COLUMN event_zstd; DROP TABLE session_transcript_cold_archives"
        )
    assert imported(ws, store).sessions == 3
