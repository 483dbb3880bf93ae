"""Checks that `keep_days` erases only what has been agreed to on this machine."""

import shutil
import time
from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
from tests.support import error, log_of, run, run_json, write


def aged(*days):
    return [error(time=time.time() - each * 86400, id=f"day-{each}") for each in days]


def set_days(ws, days):
    Path(ws.layout.settings).write_text(f"keep_days = {days}\n")


def waits(ws):
    return any("ekglog forget --keep-days" in problem for problem in ws.status().problems)


def test_a_setting_alone_erases_nothing_and_keeps_nothing_out(ws, tmp_path):
    write(ws, *aged(30, 1))
    set_days(ws, 7)
    assert "`ekglog forget --keep-days 7`" in run("sync").stderr
    (source := tmp_path / "old.jsonl").write_bytes(aged(40)[0])
    assert run_json("import", source)["imported"] == 1
    assert (ws.sync().events, waits(ws)) == (3, True)


def test_agreeing_shows_what_would_go_and_asks(ws):
    write(ws, *aged(30, 1))
    set_days(ws, 7)
    assert "Would remove 1 event" in run("forget", "--keep-days", 7, code=1).stderr
    assert run_json("forget", "--keep-days", 7, "--dry-run")["events"] == 1
    assert (ws.sync().events, waits(ws)) == (2, True)
    assert run_json("forget", "--keep-days", 7, "--yes")["events"] == 1
    write(ws, *aged(20))
    assert (run("sync").stderr, ws.status().events, waits(ws)) == ("", 1, False)


@pytest.mark.parametrize(("setting", "what"), [(7, {"keep_days": 90}), (0, {"keep_days": 0}), (7, {"task": "t1"})])
def test_only_the_setting_itself_can_be_agreed_to(ws, setting, what):
    write(ws, *aged(100))
    set_days(ws, setting)
    with pytest.raises(EkglogError, match=r"keep.days"):
        ws.forget(**{"keep_days": 7} | what)
    assert ws.sync().events == 1


def test_a_shorter_value_waits_while_the_agreed_one_holds(ws):
    write(ws, *aged(30))
    set_days(ws, 90)
    ws.forget(keep_days=90)
    set_days(ws, 7)
    write(ws, *aged(100))
    assert (ws.sync().events, waits(ws)) == (1, True)
    assert b"day-30" in log_of(ws).read_bytes()


@pytest.mark.parametrize("between", [0, 90])
def test_going_back_to_a_short_value_needs_agreeing_again(ws, between):
    write(ws, *aged(1))
    set_days(ws, 7)
    ws.forget(keep_days=7)
    set_days(ws, between)
    write(ws, *aged(30))
    assert (ws.sync().events, waits(ws)) == (2, False)
    set_days(ws, 7)
    assert (ws.sync().events, waits(ws)) == (2, True)


def test_an_agreement_does_not_travel_with_the_folder(ws, tmp_path_factory):
    write(ws, *aged(1))
    set_days(ws, 7)
    ws.forget(keep_days=7)
    copy = Workspace(shutil.copytree(ws.layout.root, tmp_path_factory.mktemp("download") / "app"))
    write(copy, *aged(30))
    assert (copy.sync().events, waits(copy)) == (2, True)
    copy.close()
