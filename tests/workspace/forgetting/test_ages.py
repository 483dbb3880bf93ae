"""A line with no time ages from when it was first seen, and the note of that goes with the line."""

import os
import time
from pathlib import Path

import pytest

from tests.support import error, log_of, write

DAY = 86400


def seen(ws, days_ago, *lines):
    write(ws, *lines)
    os.utime(log_of(ws), (time.time() - days_ago * DAY,) * 2)
    ws.status()


def notes(ws):
    return Path(ws.layout.own("first-seen.txt")).read_text().splitlines()


@pytest.mark.parametrize("rotated", [None, "plain", "compressed"])
def test_old_lines_go_and_equal_new_ones_stay(ws, rotated):
    seen(ws, 40, *[error()] * 3)
    seen(ws, 1, *[error()] * 2)
    if rotated:
        ws.rotate()
        Path(ws.layout.settings).write_text(f"compress_parts = {str(rotated == 'compressed').lower()}")
        ws.sync()
    write(ws, error())
    assert ws.forget(before=time.time() - 30 * DAY).events == 3
    assert ws.forget(before=time.time() - 30 * DAY).events == 0
    assert (ws.status().events, len(notes(ws))) == (3, 3)
    assert ws.forget(before=time.time() - DAY / 2).events == 2


def test_keep_days_sees_the_age_of_a_line_in_a_log_that_keeps_growing(ws):
    Path(ws.layout.settings).write_text("keep_days = 30")
    ws.forget(keep_days=30)
    seen(ws, 40, error(task_id="old"))
    write(ws, error(task_id="new"))
    assert ws.sync().events == 1 and b"new" in log_of(ws).read_bytes()


def test_a_line_keeps_its_age_when_it_is_blanked_and_moved_up(ws):
    seen(ws, 50, error(task_id="first"))
    seen(ws, 40, error(task_id="zanzibar"))
    seen(ws, 0, error())
    ws.forget(text="zanzibar")
    ws.forget(task="first")
    assert len(notes(ws)) == 2
    assert [ws.forget(before=time.time() - days * DAY).events for days in (45, 35)] == [0, 1]


def test_a_new_line_does_not_take_the_age_of_an_equal_one_that_was_deleted(ws):
    Path(ws.layout.settings).write_text("keep_days = 30")
    ws.forget(keep_days=30)
    seen(ws, 40, error(), error())
    os.unlink(ws.rotate())
    ws.status()
    write(ws, error(), error())
    assert ws.forget(before=time.time() - DAY).events == 0
    ws.sync()
    assert log_of(ws).read_bytes() == error() * 2
