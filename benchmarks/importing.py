"""The CPU time of `ekglog import`, as a ratio to a bare pass over the same files: `python -m benchmarks.importing`."""

from __future__ import annotations

import argparse
import compileall
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import ekglog
from benchmarks.data import DATA

# `projects` has calls only, cut down to a few hundred bytes each, so it costs far more for each byte.
SETS = ("transcripts", "projects")
BARE_PASS = """
import gzip, orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json*"):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        for line in file if ".jsonl" in path.name else [file.read()]:
            try:
                orjson.loads(line)
            except ValueError:
                pass
"""


class Cost(NamedTuple):
    """Holds the seconds of a command: the CPU time of all its processes, and the time on the clock."""

    cpu: float
    wall: float


def cost_of(*arguments: str | Path) -> Cost:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(cpu, time.perf_counter() - started)


def compare(name: str, folder: Path, rounds: int) -> None:
    bare, first, again = [], [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as workspace:
            command = ("-m", "ekglog", "import", "-w", workspace, folder)
            bare.append(cost_of("-c", BARE_PASS, folder))
            first.append(cost_of(*command))
            again.append(cost_of(*command))
    base = min(bare).cpu
    for what, (cpu, wall), aim in (("import", min(first), "10x"), ("import again", min(again), "0.5x")):
        figure = f"{cpu / base:.1f}x ({cpu:.2f} s / {base:.2f} s, wall {wall:.2f} s)"
        print(f"{f'{what}, {name} / bare pass':<52}{figure:<40}aim: {aim}", flush=True)


def write_copies(folder: Path, copies: int) -> None:
    """Write copies of the Claude Code transcripts, each with sessions, replies and calls of its own."""
    source = DATA / "transcripts" / "claude-code"
    for path in source.rglob("*.jsonl"):
        content = path.read_bytes()
        for number in range(copies):
            copy, renamed = folder / str(number) / path.relative_to(source), content
            for opening in (b'"sessionId":"', b'"sessionId": "', b'"msg_', b'"toolu_'):
                renamed = renamed.replace(opening, opening + b"%03d" % number)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(renamed)
            # A file that has only just been written is not trusted to stay as it is.
            os.utime(copy, (path.stat().st_mtime,) * 2)


def bench_import(rounds: int = 3, copies: int = 20, sets: tuple[str, ...] = SETS) -> None:
    if not (DATA / "transcripts").is_dir():
        print("Skipped the import: the evaluation data is absent; set EKGLOG_DATA to its folder.")
        return
    for name in sets:
        compare(name, DATA / name, rounds)
    if copies:
        with tempfile.TemporaryDirectory() as folder:
            write_copies(Path(folder), copies)
            compare(f"{copies} copies", Path(folder), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--copies", type=int, default=20, help="the size of the larger set; 0 leaves it out")
    parser.add_argument("--sets", nargs="*", choices=SETS, default=SETS)
    options = parser.parse_args()
    compileall.compile_dir(Path(ekglog.__file__).parent, quiet=1)
    bench_import(options.rounds, options.copies, tuple(options.sets))


if __name__ == "__main__":
    main()
