import fcntl
import json
import os
import threading
import time
from datetime import UTC, datetime

import pytest

from ekglog import EkglogError, Workspace
from ekglog.core.files import append_lines
from tests.support import T0, log_of, write


def recorded(ws):
    return [json.loads(text) for text in log_of(ws).read_bytes().splitlines()]


@pytest.mark.parametrize("when", [T0, "2026-03-01T11:00:00+01:00", datetime(2026, 3, 1, 10, tzinfo=UTC)])
def test_times_are_written_in_utc(ws, when):
    ws.record(status="ok", time=when)
    assert recorded(ws) == [{"time": "2026-03-01T10:00:00Z", "status": "success"}]


def test_a_torn_line_does_not_swallow_the_next(ws):
    write(ws, b'{"status":"err')
    ws.record(status="success")
    assert json.loads(log_of(ws).read_bytes().splitlines()[1])["status"] == "success"


@pytest.mark.parametrize("filler", ["x", "\x01", "😀"])
def test_every_line_fits_and_keeps_both_ends(ws, filler):
    wide = {f"key{number}": [filler * 300] * 20 for number in range(250)}
    ws.record(status="error", log=f"START {filler * 100_000} END", args=wide, summary=filler * 70_000)
    assert log_of(ws).stat().st_size < 60_000
    log = recorded(ws)[0]["log"]
    assert log.startswith("START") and log.endswith("END") and "digest" in log


def test_a_clipped_error_keeps_its_signature(ws):
    text = "noise\n" * 30_000 + "ValueError: bad shape"
    ws.record(task_id="t1", status="error", log=text)
    assert ws.advise("t1", text).strikes == 1


@pytest.mark.parametrize("task", ["deploy PASSWORD=hunter2x", "PASSWORD=\x1b[0m", "a\nb", "x" * 300])
def test_a_task_whose_name_cannot_be_shown_is_found_by_either_name(ws, task):
    ws.record(task_id=task, status="error", log="boom")
    (shown,) = ws.overview()["tasks"]
    assert shown != task and ws.advise(task).strikes == ws.advise(shown).strikes == 1


def test_values_that_json_cannot_hold_are_recorded(ws):
    loop = []
    loop.append(loop)
    ws.record(status="error", log="\ud800", args={"loop": loop, 3: b"\xff", "big": 10**30, "path": log_of(ws)})
    assert ws.status().events == 1


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "no status"),
        ({"status": "meh"}, "meh"),
        ({"status": "ok", "time": "soon"}, "soon"),
        ({"status": "ok", "tokens_in": "many"}, "tokens_in"),
    ],
)
def test_a_bad_event_is_refused_by_name(ws, fields, named):
    with pytest.raises(EkglogError, match=named):
        ws.record(**fields)
    assert not log_of(ws).read_bytes()


def test_writing_makes_only_a_named_workspace(tmp_path):
    with pytest.raises(EkglogError, match="init"):
        Workspace().record(status="ok")
    named = Workspace(tmp_path / "new")
    assert named.advise("t1").action == "proceed"
    assert not (tmp_path / "new").exists()
    named.record(status="ok")
    assert named.status().events == 1


def test_a_line_that_is_still_being_written_is_not_taken_for_a_torn_one(tmp_path, monkeypatch):
    log, real_write = tmp_path / "log", os.write
    halfway, waiting = threading.Event(), threading.Event()

    def slow_write(fd, data):
        if data == b"first\n":
            written = real_write(fd, b"fir")
            halfway.set()
            waiting.wait(10)
            return written
        return real_write(fd, data)

    monkeypatch.setattr("ekglog.core.files._PATIENCE_SEC", 60)
    monkeypatch.setattr(os, "write", slow_write)
    monkeypatch.setattr(time, "sleep", lambda _: waiting.set())
    first = threading.Thread(target=append_lines, args=(str(log), b"first\n", 0o600))
    first.start()
    halfway.wait(10)
    append_lines(str(log), b"second\n", 0o600)
    first.join()
    assert log.read_bytes() == b"first\nsecond\n"


def test_a_writer_that_hangs_does_not_stop_the_next(tmp_path):
    with open(log := tmp_path / "log", "ab", buffering=0) as hung:
        fcntl.flock(hung, fcntl.LOCK_EX)
        hung.write(b"torn")
        append_lines(str(log), b"next\n", 0o600)
    assert log.read_bytes() == b"torn\nnext\n"


@pytest.mark.parametrize("beside", [{}, {"count": 1}, {"text": "word " * 100}])
def test_small_arguments_are_made_safe_as_large_ones_are(ws, beside):
    for _ in range(2):
        ws.record(status="ok", args={"password": "hunter2x", "half": "\ud800", **beside})
    assert [event["args"] for event in recorded(ws)] == [{"password": "[REDACTED]", "half": "?", **beside}] * 2
