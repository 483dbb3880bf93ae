import errno
import os
import stat
import time
from pathlib import Path

import pytest

from ekglog import EkglogError
from ekglog.state.log.parts import rotated_parts
from tests.support import T0, error, log_of, run, run_json, write


def history(ws):
    return [Path(path).read_bytes() for path in (*rotated_parts(ws.layout.log), ws.layout.log)]


def test_the_command_names_the_part_and_leaves_an_empty_log_alone(ws):
    write(ws, error(0), error(1))
    assert Path(run_json("rotate")["part"]).read_bytes() == error(0) + error(1)
    assert "empty" in run("rotate").stdout
    write(ws, error(2))
    assert history(ws) == [error(0) + error(1), error(2)]
    assert ws.advise("t1").strikes == ws.rebuild().events == 3


def test_parts_keep_their_order_when_the_clock_stands_still_or_steps_back(ws, monkeypatch):
    names = []
    for number, now in enumerate([T0 - 1, T0 - 1, T0 - 90_000, T0 + 60]):
        write(ws, error(number))
        monkeypatch.setattr(time, "time", lambda now=now: now)
        names.append(ws.rotate().rpartition("-")[2])
    assert names == ["20260301T095959Z", "20260301T100000Z", "20260301T100001Z", "20260301T100100Z"]
    assert history(ws) == [error(0), error(1), error(2), error(3), b""]


@pytest.mark.parametrize("suffix", ["-2999-01-01", "-29990101-1772359200", "-99999999", "-" + "9" * 20, ".1"])
def test_a_new_part_follows_those_that_another_tool_named(ws, suffix):
    Path(ws.layout.log + suffix).write_bytes(error(0))
    os.utime(ws.layout.log + suffix, (T0, T0))
    for number in (1, 2):
        write(ws, error(number))
        ws.rotate()
    assert history(ws) == [error(0), error(1), error(2), b""]


@pytest.mark.parametrize("hard_links", [True, False])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_the_new_log_has_the_old_ones_mode_and_owner(ws, monkeypatch, mode, hard_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    write(ws, error(0))
    log_of(ws).chmod(mode)
    if os.geteuid() == 0:
        os.chown(ws.layout.log, 1234, 5678)
    old = log_of(ws).stat()
    ws.rotate()
    new = log_of(ws).stat()
    assert (stat.S_IMODE(new.st_mode), new.st_uid, new.st_gid) == (mode, old.st_uid, old.st_gid)
    assert history(ws) == [error(0), b""]


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_rotation_that_was_killed_halfway_counts_nothing_twice_and_is_finished_later(ws, seen_before):
    write(ws, error(0))
    if seen_before:
        ws.status()
    os.link(ws.layout.log, ws.layout.log + "-20260301T100000Z")
    Path(ws.layout.log + ".next").touch()
    write(ws, error(1))
    assert ws.status().events == 2
    assert ws.rotate() == ws.layout.log + "-20260301T100000Z"
    assert (history(ws), ws.status().events) == ([error(0) + error(1), b""], 2)


def test_a_log_that_is_a_link_is_refused(ws, tmp_path):
    (tmp_path / "real").write_bytes(error(0))
    log_of(ws).unlink()
    log_of(ws).symlink_to(tmp_path / "real")
    with pytest.raises(EkglogError, match="symbolic link"):
        ws.rotate()
