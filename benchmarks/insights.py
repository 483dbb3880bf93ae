"""The time of `sync` plus `insights` on 100,000 tool calls, against a bare `orjson.loads` pass over the same log."""

import random
import sys
import tempfile
from pathlib import Path

import orjson

from benchmarks.generate import START, events
from benchmarks.speed import BARE_LOOP, EKGLOG, compile_package, measure
from ekglog.times import format_time

CALLS = 100_000
CALLS_PER_SESSION = 50


def write_sessions(log: Path) -> None:
    rng = random.Random(1)
    with log.open("wb") as file:
        for number, call in enumerate(event for event in events(2 * CALLS) if "tool" in event):
            when = {"time": format_time(START + number), "session": f"session-{number // CALLS_PER_SESSION}"}
            file.write(orjson.dumps(call | when) + b"\n")
            if (number + 1) % CALLS_PER_SESSION == 0:
                file.write(orjson.dumps(when | {"status": "success" if rng.random() < 0.7 else "error"}) + b"\n")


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


if __name__ == "__main__":
    main()
