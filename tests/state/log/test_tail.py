import gzip
import itertools
import os
import shutil

import pytest

from ekglog import Workspace
from ekglog.state.log import parts
from ekglog.state.log.cursors import UNSYNCED
from tests.support import error, log_of, write


@pytest.fixture
def add(ws):
    """Appends that many errors, all different lines of one chain."""
    clock = itertools.count()
    return lambda count: write(ws, *(error(next(clock)) for _ in range(count)))


def part(ws, suffix):
    return log_of(ws).with_name(log_of(ws).name + suffix)


def compress(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def shift(ws):
    for number, ending in itertools.product((3, 2, 1), ("", ".gz")):
        if part(ws, f".{number}{ending}").exists():
            part(ws, f".{number}{ending}").rename(part(ws, f".{number + 1}{ending}"))


def rename(ws):
    shift(ws)
    log_of(ws).rename(part(ws, ".1"))


def copy_and_truncate(ws):
    shift(ws)
    shutil.copy(log_of(ws), part(ws, ".1"))
    log_of(ws).write_bytes(b"")


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("watching", [False, True])
def test_every_line_counts_once_across_rotations(ws, add, rotate, compressed, watching):
    look = ws.status if watching else lambda: None
    add(5)
    ws.status()
    for _ in range(3):
        add(2)
        rotate(ws)
        look()
        add(7)
        if compressed:
            compress(part(ws, ".1"))
        look()
    assert (ws.status().events, ws.advise("t1").strikes) == (32, 32)
    assert ws.rebuild().events == 32


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate])
def test_identical_lines_are_not_mistaken_for_a_copy(ws, rotate):
    for expected in (1, 2, 3):
        write(ws, error())
        assert ws.advise("t1").strikes == expected
        rotate(ws)
    write(ws, error())
    assert ws.rebuild().events == 4


def test_a_copy_is_not_counted_while_the_live_log_still_holds_it(ws, add):
    add(10)
    ws.status()
    content = log_of(ws).read_bytes()
    for copied in (content[:30], content[:500], content):
        part(ws, ".1").write_bytes(copied)
        add(1)
        ws.status()
    log_of(ws).write_bytes(b"")
    add(2)
    status = ws.status()
    assert status.events == 15
    assert "copy-and-truncate" in status.problems[0]


@pytest.mark.parametrize("count", [1, 5, 9])
@pytest.mark.parametrize("clear", [lambda log: log.write_bytes(b""), lambda log: log.unlink()])
def test_a_new_log_in_the_old_ones_place_is_read_from_its_start(ws, add, clear, count):
    add(5)
    ws.status()
    clear(log_of(ws))
    add(count)
    assert ws.status().events == 5 + count


def test_a_log_that_is_moved_away_and_back_is_not_read_again(ws, add, tmp_path):
    add(5)
    ws.status()
    shutil.move(log_of(ws), tmp_path / "aside")
    ws.status()
    shutil.move(tmp_path / "aside", log_of(ws))
    add(1)
    assert ws.status().events == 6


@pytest.mark.parametrize("removed", [0, 3, 7])
def test_an_edited_log_is_not_counted_twice(ws, add, removed):
    add(8)
    ws.status()
    lines = log_of(ws).read_bytes().splitlines(keepends=True)
    log_of(ws).write_bytes(b"".join(lines[:removed] + lines[removed + 1 :]))
    assert ws.status().events == 7


def test_nor_is_one_whose_last_lines_were_changed(ws, add):
    add(4)
    write(ws, *(error(9 + n, "private") for n in range(4)))
    ws.status()
    log_of(ws).write_bytes(log_of(ws).read_bytes().replace(b"private", b"x"))
    assert ws.status().events == 8


def test_a_part_that_is_there_twice_while_it_is_compressed_counts_once(ws, add):
    add(4)
    rename(ws)
    add(2)
    ws.status()
    part(ws, ".2.gz").write_bytes(gzip.compress(part(ws, ".1").read_bytes()))
    ws.status()
    part(ws, ".1").unlink()
    assert ws.status().events == 6


def test_a_log_that_is_split_in_two_counts_once(ws, add):
    add(5)
    ws.status()
    lines = log_of(ws).read_bytes().splitlines(keepends=True)
    part(ws, ".1").write_bytes(b"".join(lines[:3]))
    log_of(ws).write_bytes(b"".join(lines[3:]))
    assert ws.status().events == 5


def test_a_half_written_line_is_waited_for(ws):
    whole = error(0, args={"a": {}})
    for byte in whole[:-2]:
        write(ws, bytes([byte]))
        assert (ws.status().events, ws.status().rejected) == (0, 0)
    write(ws, whole[-2:])
    assert (ws.status().events, ws.status().rejected) == (1, 0)


def test_a_writer_that_keeps_the_old_file_open_is_still_read(ws, add):
    add(3)
    with log_of(ws).open("ab", buffering=0) as lingering:
        rename(ws)
        add(1)
        ws.status()
        lingering.write(error(99))
    assert ws.status().events == 5


def test_parts_are_read_oldest_first_and_a_plain_part_hides_its_twin(ws):
    for suffix in (".10", ".2.gz", ".1", ".1.gz", ".bak", ".1.tmp"):
        part(ws, suffix).touch()
    assert [path.rpartition("jsonl")[2] for path in parts.rotated_parts(ws.layout.log)] == [".10", ".2.gz", ".1"]
    dated = Workspace("dated")
    dated.layout.create()
    for suffix in ("-20260302", "-2026-03-01.gz", "-20260302-120000"):
        part(dated, suffix).touch()
    found = [path.rpartition("jsonl")[2] for path in parts.rotated_parts(dated.layout.log)]
    assert found == ["-2026-03-01.gz", "-20260302", "-20260302-120000"]


def test_a_cut_off_gzip_part_is_read_as_far_as_it_goes_and_named(ws):
    packed = gzip.compress(b"".join(error(second) for second in range(9000)))
    part(ws, ".1.gz").write_bytes(packed[: len(packed) // 2])
    status = ws.status()
    assert 0 < status.events < 9000 and ".1.gz" in status.problems[0]
    part(ws, ".1.gz").write_bytes(packed)
    assert (ws.status().events, ws.status().rejected, ws.status().problems) == (9000, 0, [])


def test_only_new_bytes_are_read(ws, add, monkeypatch):
    add(5000)
    ws.status()
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *arguments: sizes.append(arguments[1]) or pread(*arguments))
    add(1)
    assert ws.status().events == 5001
    assert sum(sizes) < 2 * UNSYNCED + 2000 < log_of(ws).stat().st_size / 3
