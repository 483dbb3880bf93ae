"""ekglog's speed, as ratios to baselines that are measured in the same run."""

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
from collections.abc import Callable
from pathlib import Path

import orjson

import ekglog
from benchmarks.generate import all_distinct, write_log
from benchmarks.hook import bench_hook
from benchmarks.importing import bench_import
from ekglog.version import FOLD_VERSION
from ekglog.workspace.daemon import control

EKGLOG = str(Path(sys.executable).with_name("ekglog"))
BARE_LOOP = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"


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


def sync_from_nothing(log: Path, rounds: int) -> tuple[float, float, float]:
    """Return the best CPU seconds of `sync`, its memory, and the best CPU seconds of the bare loop."""
    syncs, loops = [], []
    for _ in range(rounds):
        shutil.rmtree(log.parent / "ekg", ignore_errors=True)
        loops.append(measure([sys.executable, "-c", BARE_LOOP, log], cpu=True)[0])
        syncs.append(measure([EKGLOG, "sync", "-w", log.parents[1]], cpu=True))
    return *min(syncs), min(loops)


def bench_sync(folder: Path, log: Path, count: int, *, tenfold: bool) -> None:
    seconds, memory, bare = sync_from_nothing(log, 3)
    show(
        f"sync of {count:,} events / bare orjson loop, CPU",
        f"{seconds / bare:.1f}x ({seconds:.1f} s, {memory:.0f} MB)",
        "10x",
    )
    size = sum(path.stat().st_size for path in log.parent.glob("ekg/state-*.db*"))
    show("size of the store", f"{size / 1e6:.0f} MB (log: {log.stat().st_size / 1e6:.0f} MB)")
    with_ids, _, bare = sync_from_nothing(write_log(folder / "ids", count, ids=True), 1)
    show("the same with an id on every event", f"{with_ids / bare:.1f}x ({with_ids:.1f} s)")
    if tenfold:
        longer, more_memory, _ = sync_from_nothing(write_log(folder / "tenfold", count * 10), 1)
        figure = f"{longer / seconds:.1f}x time, {more_memory / memory:.2f}x memory ({more_memory:.0f} MB)"
        show("sync of ten times as many", figure, "13x, 1.25x, 200 MB")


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


def bench_distinct_names(folder: Path, count: int) -> None:
    log = folder / "distinct/memory/ekg-events.jsonl"
    log.parent.mkdir(parents=True)
    with log.open("wb") as file:
        file.writelines(orjson.dumps(event) + b"\n" for event in all_distinct(count))
    seconds, memory = measure([EKGLOG, "sync", "-w", log.parents[1]])
    advice, store = ((log.parent / "ekg" / name).stat().st_size for name in ("advice.json", f"state-{FOLD_VERSION}.db"))
    figure = f"{memory:.0f} MB memory, {advice / 1e3:.0f} KB advice, {store / 1e6:.0f} MB store, {seconds:.0f} s"
    show("every task, error and tool distinct", figure)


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
        if (children := Path(f"/proc/{pid}/task/{pid}/children")).exists():
            # The daemon is idle once a child has renewed the insights, which it does after a rest. Linux counts a
            # child's writes as the parent's.
            _wait_until(lambda: not children.read_text())
            delay_of_append(100)
            _wait_until(children.read_text)
            _wait_until(lambda: not children.read_text())
            before = _usage(pid)
            time.sleep(20)
            cpu, written = (now - then for now, then in zip(_usage(pid), before, strict=True))
            show("idle daemon", f"{cpu / 20:.2%} CPU, {written:.0f} bytes written", "0.5%, none")
    finally:
        control.stop(workspace.layout)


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
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--quick", action="store_true", help="leave out the two logs that take minutes and gigabytes")
    options = parser.parse_args()
    compile_package()
    with tempfile.TemporaryDirectory() as name:
        log = write_log(Path(name, "main"), options.events)
        bench_sync(Path(name), log, options.events, tenfold=not options.quick)
        bench_queries(Path(name), log)
        bench_daemon(log)
        bench_hook(log.parents[1])
        if not options.quick:
            bench_distinct_names(Path(name), options.events)
    bench_import(rounds=1 if options.quick else 3, copies=0 if options.quick else 20)


if __name__ == "__main__":
    main()
