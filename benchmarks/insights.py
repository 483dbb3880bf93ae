"""The time of `sync` plus `insights` on 100,000 tool calls, against a bare `orjson.loads` pass over the same log.

To time the peer too, name a Python that has `htmlgraph==0.26.24` and `pyyaml`.
"""

import random
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import orjson

from benchmarks.generate import START, events
from benchmarks.speed import BARE_LOOP, EKGLOG, compile_package, measure
from ekglog.core.times import format_time

CALLS = 100_000
CALLS_PER_SESSION = 50
PEER = """
import pathlib, sys
from htmlgraph.analytics.pattern_learning import PatternLearner
learner = PatternLearner(pathlib.Path(sys.argv[1]))
learner.detect_patterns(3, 5)
learner.generate_insights()
"""


def write_sessions(log: Path) -> None:
    rng = random.Random(1)
    with log.open("wb") as file:
        for number, call in enumerate(event for event in events(2 * CALLS) if "tool" in event):
            when = {"time": format_time(START + number), "session": f"session-{number // CALLS_PER_SESSION}"}
            file.write(orjson.dumps(call | when) + b"\n")
            if (number + 1) % CALLS_PER_SESSION == 0:
                file.write(orjson.dumps(when | {"status": "success" if rng.random() < 0.7 else "error"}) + b"\n")


def time_peer(python: str, log: Path) -> float:
    """Loading its database is not timed, and it is given an index on the session."""
    with closing(sqlite3.connect(log.with_name("htmlgraph.db"))) as database, database:
        database.execute(
            "CREATE TABLE agent_events (session_id, event_type, tool_name, timestamp, execution_duration_seconds)"
        )
        database.execute("CREATE INDEX by_session ON agent_events (session_id)")
        for event in map(orjson.loads, log.read_bytes().splitlines()):
            kind = "tool_call" if "tool" in event else "completion" if event["status"] == "success" else "error"
            row = event["session"], kind, event.get("tool"), event["time"][:19], event.get("duration_ms", 0) / 1000
            database.execute("INSERT INTO agent_events VALUES (?, ?, ?, ?, ?)", row)
    return measure([python, "-c", PEER, log.parent])[0]


def main() -> None:
    compile_package()
    bare, ours = [], []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "memory", "ekg-events.jsonl")
            log.parent.mkdir()
            write_sessions(log)
            bare.append(measure([sys.executable, "-c", BARE_LOOP, log])[0])
            ours.append(sum(measure([EKGLOG, command, "-w", folder])[0] for command in ("sync", "insights")))
    print(f"sync and insights / bare orjson loop: {min(ours) / min(bare):.1f}x ({min(ours):.1f} s); aim: 30x")
    if sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            write_sessions(log := Path(folder, "events.jsonl"))
            print(f"the pattern learner of htmlgraph: {time_peer(sys.argv[1], log):.1f} s")


if __name__ == "__main__":
    main()
