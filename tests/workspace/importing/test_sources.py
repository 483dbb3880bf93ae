"""Compressed sources, and sources that yield nothing."""

import bz2
import gzip
import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ekglog.clients.readers.records import zstd
from tests.support import run, run_json

HEADER = json.dumps({"type": "session_meta", "payload": {"id": "s1", "cwd": "/app"}}) + "\n"
EVENTS = "".join(
    json.dumps({"time": 1.8e9 + n, "tool": "make", "status": "error", "session": "s1"}) + "\n" for n in range(3)
).encode()


@pytest.fixture(autouse=True)
def folder():
    run("init")
    Path("past").mkdir()


def test_zstandard_is_read_in_every_frame_and_damage_is_named():
    Path("past/a.jsonl.zst").write_bytes(zstd.compress(EVENTS[:50]) + zstd.compress(EVENTS[50:]))
    Path("past/cut.jsonl.zst").write_bytes(zstd.compress(EVENTS)[:30])
    Path("past/other.jsonl.xz").write_bytes(b"\xfd7zXZ\0")
    totals = run_json("import", "past")
    assert totals["imported"] == 3
    assert [Path(each["path"]).name for each in totals["failed"]] == ["cut.jsonl.zst", "other.jsonl.xz"]
    assert "damaged compressed data" in totals["failed"][0]["cause"]


def test_a_source_that_yields_nothing_says_why():
    Path("past/rollout.jsonl").write_text(HEADER)
    done = run("import", "past")
    assert "past: no finished call or usable event is in its 1 transcript" in done.stderr
    assert "Nothing was imported" in done.stdout and "Nothing new" not in done.stdout

    Path("good.jsonl").write_bytes(EVENTS)
    Path("bare").mkdir()
    assert run_json("import", "good.jsonl", "bare")["empty"] == [{"path": "bare", "cause": "no session is in it"}]
    assert "Nothing new" not in run("import", "good.jsonl", "bare").stdout
    assert "Nothing new" in run("import", "good.jsonl").stdout


def test_a_strange_database_is_called_one():
    with closing(sqlite3.connect("other.db")) as database:
        database.execute("CREATE TABLE colours (name)")
    assert "an SQLite database, but not with the tables" in run("import", "other.db", code=1).stderr


def test_forgotten_events_are_not_called_old():
    Path("good.jsonl").write_bytes(EVENTS)
    run("import", "good.jsonl")
    run("forget", "--session", "s1", "--yes")
    said = run("import", "good.jsonl").stdout
    assert "Left out after `ekglog forget`: 3 events" in said and "Nothing new" not in said


@pytest.mark.parametrize("module", [gzip, lzma, bz2, zstd])
def test_every_compression_is_read(module):
    Path("past/a.jsonl").write_bytes(module.compress(EVENTS))
    assert run_json("import", "past")["imported"] == 3


def test_what_comes_before_the_damage_in_a_short_file_goes_in():
    Path("past/cut.jsonl.zst").write_bytes(zstd.compress(EVENTS + b" " * 500_000) + zstd.compress(EVENTS)[:30])
    totals = run_json("import", "--format", "ekglog", "past")
    assert (totals["imported"], len(totals["failed"])) == (3, 1)


def test_a_file_counts_for_every_path_that_leads_to_it():
    Path("past/a.jsonl").write_bytes(EVENTS)
    Path("links").mkdir()
    Path("links/b.jsonl").symlink_to("../past/a.jsonl")
    totals = run_json("import", "past", "links", "past/a.jsonl")
    assert (totals["files"], totals["imported"], totals["duplicates"], totals["empty"]) == (1, 3, 0, [])
