"""ekglog's speed, as ratios to baselines that are measured in the same run: `python -m benchmarks.speed`."""

import argparse
import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson

import ekglog
from benchmarks.generate import write_log
from benchmarks.hook import bench_hook
from benchmarks.importing import bench_import
from ekglog.workspace.daemon import control

EKGLOG = str(Path(sys.executable).with_name("ekglog"))
BARE_LOOP = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"
ROWS = ("import", "first", "sync", "store", "hook", "append", "queries")


def measure(command: list, stdin: bytes = b"", *, cpu: bool = False) -> tuple[float, float]:
    """Return a process's seconds, by the clock or of `cpu` time, and its peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    process.stdin.write(stdin)
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - started
    return seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def side_by_side(*commands: list, rounds: int = 21) -> list[float]:
    """Median seconds of each command, taking turns."""
    times = [[measure(command)[0] for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def compile_package() -> None:
    """As an installed package is."""
    compileall.compile_dir(Path(ekglog.__file__).parent, quiet=1)


def show(what: str, figure: str, aim: str = "") -> None:
    print(f"{what:<52}{figure:<40}{aim and f'aim: {aim}'}", flush=True)


class Run(NamedTuple):
    """A command on an unread log: its CPU seconds, its memory in MB, and the CPU seconds of the bare loop."""

    seconds: float
    memory: float
    bare: float


def from_nothing(log: Path, words: Sequence[str], rounds: int = 1) -> Run:
    """Return the best of several runs, each of which starts with no store."""
    runs, loops = [], []
    for _ in range(rounds):
        shutil.rmtree(log.parent / "ekg", ignore_errors=True)
        loops.append(measure([sys.executable, "-c", BARE_LOOP, log], cpu=True)[0])
        runs.append(measure([EKGLOG, *words, "-w", log.parents[1]], cpu=True))
    return Run(*min(runs), min(loops))


def show_growth(usual: Run, larger: Run) -> None:
    figure = f"{larger.seconds / usual.seconds:.1f}x time, {larger.memory / usual.memory:.1f}x memory"
    show("  the same at ten times the size", f"{figure} ({larger.memory:.0f} MB)", "10x at most")


def bench_first_answers(log: Path, tenfold: Path | None) -> None:
    with log.open("rb") as file:
        task = orjson.loads(deque(file, maxlen=1)[0])["session"]
    for words in (["advise", "--task", task, "--json"], ["rank", "--json"]):
        run = from_nothing(log, words, 3)
        figure = f"{run.seconds / run.bare:.1f}x ({run.seconds:.2f} s, {run.memory:.0f} MB)"
        show(f"first {words[0]} on an unread log / bare loop, CPU", figure, f"5x + 1 s ({5 * run.bare + 1:.2f} s)")
        if tenfold:
            show_growth(run, from_nothing(tenfold, words))


def bench_sync(log: Path, with_ids: Path, tenfold: Path | None, rounds: int) -> None:
    run = from_nothing(log, ["sync"], rounds)
    show(
        "sync of both stages / bare loop, CPU",
        f"{run.seconds / run.bare:.1f}x ({run.seconds:.1f} s, {run.memory:.0f} MB)",
        "25x",
    )
    show("  the size of its store", f"{store_bytes(log) / 1e6:.0f} MB (log: {log.stat().st_size / 1e6:.0f} MB)")
    seconds, _, bare = from_nothing(with_ids, ["sync"])
    show("  the same with an id on every event", f"{seconds / bare:.1f}x ({seconds:.1f} s)")
    if tenfold:
        show_growth(run, from_nothing(tenfold, ["sync"]))


def bench_store(folder: Path, count: int, *, tenfold: bool) -> None:
    runs = []
    for size in (count, 10 * count) if tenfold else (count,):
        log = write_log(folder / f"distinct-{size}", size, distinct=True)
        runs.append(run := from_nothing(log, ["sync"]))
        figure = f"{store_bytes(log) / size / 1e3:.2f} KB ({run.seconds:.0f} s, {run.memory:.0f} MB)"
        show(f"store for each of {size:,} distinct errors", figure, "1.2 KB")
    if tenfold:
        show_growth(*runs)


def store_bytes(log: Path) -> int:
    return sum(path.stat().st_size for path in log.parent.glob("ekg/state-*.db*"))


def bench_queries(folder: Path, log: Path) -> None:
    workspace = ekglog.Workspace(log.parents[1])
    task, advice = next(iter(workspace.overview()["tasks"].items()))
    error, candidates = advice["signature"]["text"], ["alpha", "beta", "gamma"]
    with log.open("rb") as file:
        line = file.readline()
    queries = {
        "advise(task, error)": lambda: workspace.advise(task, error),
        "rank(3 candidates)": lambda: workspace.rank(candidates),
    }
    for name, query in queries.items():
        parse, ask = (min(timeit.repeat(call, number=2000)) / 2000 for call in (lambda: orjson.loads(line), query))
        show(f"Workspace.{name} / parsing one line", f"{ask / parse:.0f}x ({ask * 1e6:.0f} us)", "100x")
    workspace.close()
    small = write_log(folder / "small", 10_000).parents[1]
    measure([EKGLOG, "sync", "-w", small])
    small_task = next(iter(orjson.loads((small / "memory/ekg/advice.json").read_bytes())["tasks"]))
    bare, large, little, ranking = side_by_side(
        [sys.executable, "-c", "import typer, orjson, sqlite3"],
        [EKGLOG, "advise", "--task", task, "-w", log.parents[1]],
        [EKGLOG, "advise", "--task", small_task, "-w", small],
        [EKGLOG, "rank", *candidates, "-w", log.parents[1]],
    )
    show("ekglog advise / importing its libraries", f"{large / bare:.2f}x ({large * 1000:.0f} ms)", "2x")
    show("ekglog rank / importing its libraries", f"{ranking / bare:.2f}x ({ranking * 1000:.0f} ms)", "2x")
    show("ekglog advise / the same at 10,000 events", f"{large / little:.2f}x", "1.1x")


def bench_daemon(log: Path) -> None:
    workspace = ekglog.Workspace(log.parents[1])
    newest, advice = workspace.status().last_event, Path(workspace.layout.advice_json)
    workspace.close()

    def delay_of_append(number: int) -> float:
        # The file lists only so many tasks, so its count of lines is what shows that it is current.
        lines = _lines_published(advice)
        workspace.record(task_id=f"probe-{number}", status="error", log="disk full", time=newest)
        seconds = _wait_until(lambda: _lines_published(advice) > lines)
        time.sleep(0.1)
        return seconds

    pid, _ = control.start(workspace.layout)
    try:
        time.sleep(3)
        cuts = statistics.quantiles(map(delay_of_append, range(100)), n=20)
        show("append to advice.json, p95", f"{cuts[-1] * 1000:.0f} ms (median {cuts[9] * 1000:.0f} ms)", "50 ms")
        if Path(f"/proc/{pid}/io").exists():
            # The daemon is idle once a child has renewed the insights, which it does after a rest. Linux counts a
            # child's writes as the parent's.
            _wait_until(lambda: not _has_job(pid))
            delay_of_append(100)
            _wait_until(lambda: _has_job(pid))
            _wait_until(lambda: not _has_job(pid))
            before = _usage(pid)
            time.sleep(20)
            cpu, written = (now - then for now, then in zip(_usage(pid), before, strict=True))
            show("idle daemon", f"{cpu / 20:.2%} CPU, {written:.0f} bytes written", "0.5%, none")
    finally:
        control.stop(workspace.layout)


def _has_job(daemon: int) -> bool:
    """Tell whether the daemon has a child besides the one that answers hooks."""
    return len(Path(f"/proc/{daemon}/task/{daemon}/children").read_text().split()) > 1


def _lines_published(advice: Path) -> int:
    with advice.open("rb") as file:
        return int(re.search(rb'"line_count": (\d+)', file.read(200))[1])


def _wait_until(condition: Callable[[], object]) -> float:
    """Return the seconds that it took. The daemon's longest rest is five minutes."""
    started = time.perf_counter()
    while not condition():
        assert time.perf_counter() - started < 330, "the daemon has stalled"
        time.sleep(0.002)
    return time.perf_counter() - started


def _usage(pid: int) -> tuple[float, float]:
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    written = Path(f"/proc/{pid}/io").read_text().partition("wchar:")[2].split()[0]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(written)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="what to measure (default: all)")
    parser.add_argument("--events", type=int, default=1_000_000, help="the log's size; the store's row takes a tenth")
    parser.add_argument("--quick", action="store_true", help="run the slow rows once, and none at ten times the size")
    options = parser.parse_args()
    rows, count, rounds = options.rows, options.events, 1 if options.quick else 3
    compile_package()
    print(f"The log has {count:,} events.")
    if "import" in rows:
        bench_import(rounds=rounds, copies=0 if options.quick else 20)
    with tempfile.TemporaryDirectory() as name:

        @cache
        def log_of(size: int, ids: bool = False) -> Path:
            return write_log(Path(name, f"{size}-{ids}"), size, ids=ids)

        tenfold = log_of(10 * count) if not options.quick and {"first", "sync"}.intersection(rows) else None
        if "first" in rows:
            bench_first_answers(log_of(count), tenfold)
        if "sync" in rows:
            bench_sync(log_of(count), log_of(count, True), tenfold, rounds)
        if "store" in rows:
            bench_store(Path(name), count // 10, tenfold=not options.quick)
        if {"queries", "append", "hook"}.intersection(rows):
            measure([EKGLOG, "sync", "-w", log_of(count).parents[1]])
        if "queries" in rows:
            bench_queries(Path(name), log_of(count))
        if "append" in rows:
            bench_daemon(log_of(count))
        if "hook" in rows:
            show("the hook with a daemon / bare Python", "see the rows below", "2x")
            bench_hook(log_of(count).parents[1])


if __name__ == "__main__":
    main()
