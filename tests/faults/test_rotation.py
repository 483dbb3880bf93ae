"""Real `logrotate`, and ekglog's own rotation."""

import gzip
import itertools
import os
import subprocess
from pathlib import Path

import pytest

from ekglog.state.log.parts import rotated_parts
from tests.faults.processes import await_strikes, needs
from tests.faults.writers import Writers
from tests.support import error, eventually, log_of, run_json, write

ROTATIONS = int(os.environ.get("SOAK_ROTATIONS", 4))
modes = pytest.mark.parametrize("mode", ["create", "copytruncate"])
compressions = pytest.mark.parametrize("compression", ["nocompress", "compress"])


def logrotate(ws, *directives):
    settings = Path("logrotate.conf")
    settings.write_text("\n".join([f'"{ws.layout.log}" {{', "rotate 999", *directives, "}\n"]))
    settings.chmod(0o600)
    os.chmod(ws.layout.memory, 0o755)
    command = ["logrotate", "--force", "--state", "logrotate.state", settings]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=os.environ | {"LC_ALL": "C"})
    # It gives up making the new log if writers are quicker twice.
    assert done.returncode == 0 or "File exists" in done.stderr, done.stderr


def surviving_lines(ws):
    paths = Path(ws.layout.memory).glob("ekg-events.jsonl*")
    contents = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths)
    return b"".join(contents).splitlines()


@needs("logrotate")
@modes
@compressions
@pytest.mark.parametrize("daemon_up", [False, True], ids=["down", "up"])
def test_each_line_counts_once_through_logrotate(ws, processes, mode, compression, daemon_up):
    clock = itertools.count()

    def add(count):
        write(ws, *(error(next(clock)) for _ in range(count)))

    def expect(strikes):
        if daemon_up:
            await_strikes(ws, strikes)
        assert ws.advise("t1").strikes == strikes

    if daemon_up:
        processes.daemon(watching=ws)
    add(5)
    expect(5)
    add(2)
    logrotate(ws, mode, compression)
    add(9)
    expect(16)
    assert any("copy-and-truncate" in problem for problem in ws.status().problems) == (mode == "copytruncate")
    for _ in range(2):
        add(4)
        logrotate(ws, mode, compression)
    add(1)
    expect(25)
    assert ws.rebuild().events == 25


@needs("logrotate")
@modes
@compressions
def test_logrotate_under_writers_counts_each_surviving_line_once(ws, processes, mode, compression):
    """In each mode logrotate can drop a line. ekglog may have read it by then, but never reads one twice."""
    processes.daemon(watching=ws)
    writers = Writers(processes, ["api", "shell", "shell"])
    for _ in range(ROTATIONS):
        eventually(lambda: log_of(ws).stat().st_size > 2000)
        logrotate(ws, mode, compression)
    rounds, lines = writers.stop(), surviving_lines(ws)
    for name, written in rounds.items():
        surviving = sum(f'"task_id":"{name}"'.encode() in line for line in lines)
        assert surviving <= ws.advise(name).strikes <= written
    assert ws.rebuild().events == sum(map(bool, lines))


@needs("logrotate")
def test_a_writer_that_keeps_the_old_file_open_is_read_until_it_is_compressed(ws, processes):
    processes.daemon(watching=ws)
    with log_of(ws).open("ab", buffering=0) as old:
        old.write(error(0) + error(1) + error(2))
        logrotate(ws, "create", "compress", "delaycompress")
        write(ws, error(3))
        old.write(error(4))
        await_strikes(ws, 5)
        logrotate(ws, "create", "compress", "delaycompress")
        old.write(error(5))
    write(ws, error(6))
    await_strikes(ws, 6)


def test_a_line_that_reaches_a_part_while_it_is_compressed_does_not_have_the_part_read_again(ws):
    write(ws, *map(error, range(5)))
    part = log_of(ws).rename(ws.layout.log + ".1")
    Path(f"{part}.gz").write_bytes(gzip.compress(part.read_bytes()))
    with part.open("ab") as old:
        old.write(error(5))
    assert ws.status().events == 6
    part.unlink()
    assert ws.status().events == 6


def test_a_log_that_logrotate_moved_out_of_its_way_is_read(ws):
    Path(ws.layout.log + ".1").write_bytes(error(0))
    Path(ws.layout.log + "-2026030110.backup").write_bytes(error(1))
    Path(ws.layout.log + "-20260301.backup").write_bytes(error(0, task_id="a copy that the user made"))
    write(ws, error(2))
    assert ws.status().events == ws.advise("t1").strikes == 3


def test_the_daemon_rotates_at_the_size_limit(ws, processes):
    Path("ekglog.toml").write_text("rotate_at_mb = 0.001")
    processes.daemon(watching=ws)
    write(ws, error(0))
    await_strikes(ws, 1)
    write(ws, *map(error, range(1, 20)))
    eventually(lambda: not log_of(ws).stat().st_size)
    write(ws, error(20))
    await_strikes(ws, 21)
    assert [Path(part).read_bytes().count(b"\n") for part in rotated_parts(ws.layout.log)] == [20]


@needs("prlimit")
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "compressed"])
def test_there_may_be_more_parts_than_a_process_can_hold_open(ws, pack):
    ending = ".gz" * (pack is gzip.compress)
    for number in range(1, 201):
        Path(f"{ws.layout.log}.{number}{ending}").write_bytes(pack(error(-number)))
    write(ws, error(0))
    few_files = ["prlimit", "--nofile=64"]
    assert run_json("sync", prefix=few_files)["events"] == 201
    ws.rotate()
    Path(f"{ws.layout.log}.201").write_bytes(error(-201))
    assert run_json("sync", prefix=few_files)["events"] == 202
