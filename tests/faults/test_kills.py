"""Eight writers, queries and a reader of the published files, while the daemon is killed again and again."""

import json
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ekglog.state.log.parts import rotated_parts
from tests.faults.processes import await_strikes, needs
from tests.faults.writers import Writers
from tests.support import eventually, published, run, run_json

KILLS = int(os.environ.get("SOAK_KILLS", 3))
SEED = int(os.environ.get("SOAK_SEED", 1))
KINDS = ["api", "shell", "node", "api", "shell", "node", "api", "shell"]


class Repeated:
    """Checks that run in threads, again and again, until the block ends. `runs` then has their durations."""

    def __init__(self, **checks):
        self._checks, self._pool, self._ended = checks, ThreadPoolExecutor(len(checks)), threading.Event()

    def __enter__(self):
        self._futures = {name: self._pool.submit(self._repeat, *check) for name, check in self._checks.items()}
        return self

    def _repeat(self, check, rest):
        durations = []
        while not durations or not self._ended.wait(rest):
            started = time.monotonic()
            check()
            durations.append(time.monotonic() - started)
        return durations

    def __exit__(self, *_):
        self._ended.set()
        self._pool.shutdown()
        self.runs = {name: future.result() for name, future in self._futures.items()}


def check_query(writers, name, ask):
    before = writers.rounds()[name]
    strikes = ask(name)
    assert before <= strikes <= writers.rounds()[name] + 1


def check_files(layout, seen):
    for path in (layout.advice_json, layout.advice_md, layout.insights_json, layout.insights_md, layout.snapshot):
        if path in seen or os.path.exists(path):
            seen.add(path)
            content = Path(path).read_bytes()
            assert content.endswith(b"\n")
            assert json.loads(content)["updated_at"] if path.endswith(".json") else content.startswith(b"#")


def kill_repeatedly(ws, processes, chance):
    """Mostly while it works, and sometimes while it starts."""
    for _ in range(KILLS):
        daemon = processes.daemon(watching=ws if chance.random() < 0.85 else None)
        time.sleep(chance.uniform(0, 0.6))
        daemon.kill()
        assert daemon.wait() == -signal.SIGKILL


def answers(ws, names, at, *, shared):
    own = ws.status().events, [ws.advise(name, at=at) for name in names], ws.rank(at=at)
    return (own, ws.overview(at=at), ws.lessons(all=True), ws.patterns(), ws.stats("all", at=at)) if shared else own


@needs("node")
@pytest.mark.parametrize("rotating", [False, True], ids=["one log", "rotating"])
def test_every_event_counts_once_however_often_the_daemon_is_killed(ws, processes, rotating):
    Path("ekglog.toml").write_text(f"consolidate_after_sec = 0\nrotate_at_mb = {0.2 * rotating}")
    chance, files, started = random.Random(SEED), set(), time.monotonic()
    writers = Writers(processes, KINDS)

    def query(ask):
        return lambda: check_query(writers, random.choice(writers.names), ask)

    checks = {
        "API queries": (query(lambda name: ws.advise(name).strikes), 0.1),
        "command queries": (query(lambda name: run_json("advise", "--task", name)["strikes"]), 1.0),
        "readings of the files": (lambda: check_files(ws.layout, files), 0.01),
    }
    if rotating:
        checks["rotate commands"] = (lambda: run("rotate"), 1.0)
    with Repeated(**checks) as repeated:
        eventually(lambda: all(writers.rounds().values()))
        kill_repeatedly(ws, processes, chance)
        rounds = writers.stop()
        last = processes.daemon()
        for name, count in rounds.items():
            await_strikes(ws, count, name)
        eventually(lambda: ws.layout.snapshot in files)
        last.kill()
        last.wait()

    status, parts = ws.status(), rotated_parts(ws.layout.log)
    assert (status.events, status.rejected, status.problems) == (2 * sum(rounds.values()), 0, [])
    assert bool(parts) == rotating
    notes = "".join(path.read_text() for path in Path("memory").glob("*.md"))
    assert notes.count("errsig=`disk full`") == 1
    # Two writers' lines on either side of a rotation have no order, so what they share may be folded either way.
    at = time.time()
    before = answers(ws, writers.names, at, shared=not rotating)
    ws.rebuild()
    assert answers(ws, writers.names, at, shared=not rotating) == before
    assert {name: published(ws.layout.advice_json)["tasks"][name]["strikes"] for name in rounds} == rounds
    print(f"{time.monotonic() - started:.0f} s, {KILLS} kills, {status.events:,} events, {len(parts)} parts")
    for name, durations in repeated.runs.items():
        print(f"{len(durations):,} {name}, the longest {max(durations):.2f} s")
