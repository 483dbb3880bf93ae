"""The relay's rates against bare nats-py on the same lines, its memory, and how soon an outage reaches another host.

Each transfer runs in a process of its own, against a real server on loopback. The fold is left out.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import NamedTuple

import nats

from benchmarks.generate import write_log
from benchmarks.speed import EKGLOG, compile_package, show
from ekglog import Workspace
from ekglog.workspace.daemon import control
from ekglog.workspace.link.messages import BATCH_BYTES
from ekglog.workspace.link.relay import exchange_once

IN_FLIGHT = 500
LOG = "memory/ekg-events.jsonl"
_numbers = count()


class Cost(NamedTuple):
    """Holds what one transfer took: seconds by the clock and of the client's CPU, and its peak memory in MB."""

    seconds: float
    cpu: float
    memory: float


def _bodies(log: str, batched: bool) -> Iterator[bytes]:
    with open(log, "rb") as file:
        yield from iter(lambda: b"".join(file.readlines(BATCH_BYTES)), b"") if batched else file


async def bare_push(url: str, stream: str, log: str, batched: bool) -> None:
    async with await nats.connect(url) as client:
        jetstream = client.jetstream(publish_async_max_pending=IN_FLIGHT)
        await jetstream.add_stream(name=stream, subjects=[stream])
        for number, body in enumerate(_bodies(log, batched)):
            await jetstream.publish_async(stream, body, headers={"Nats-Msg-Id": str(number)})
        await jetstream.publish_async_completed()


async def bare_pull(url: str, stream: str, events: int) -> None:
    async with await nats.connect(url) as client:
        subscription = await client.jetstream().subscribe(stream, ordered_consumer=True)
        with tempfile.TemporaryFile() as file:
            async for message in subscription.messages:
                file.write(message.data)
                if not (events := events - message.data.count(b"\n")):
                    return


def relay(root: str) -> None:
    cause = exchange_once(Workspace(root).layout)
    assert cause is None, cause


def _transfer(name: str, *arguments: object) -> Cost:
    started, cpu = time.perf_counter(), time.process_time()
    if work := globals()[name](*arguments):
        asyncio.run(work)
    # Unlike `ru_maxrss`, this leaves out the memory of the parent.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return Cost(time.perf_counter() - started, time.process_time() - cpu, int(peak) / 1024)


def cost_of(work, *arguments: object) -> Cost:
    job = json.dumps([work.__name__, *arguments], default=str)
    command = [sys.executable, "-m", "benchmarks.relay", "--transfer", job]
    return Cost(*json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1], timeout=900)))


def link(root: Path, url: str, project: str) -> None:
    Workspace(root).layout.create()
    command = [EKGLOG, "link", url, "--project", project, "--host", root.name, "-w", root]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def relay_costs(folder: Path, url: str, events: int, *, ids: bool = True) -> tuple[Cost, Cost]:
    """Return the costs of pushing a backlog from one new host, and of pulling it to another."""
    project = f"p{next(_numbers)}"
    sender, receiver = folder / project / "sender", folder / project / "receiver"
    write_log(sender, events, ids=ids)
    link(sender, url, project)
    link(receiver, url, project)
    costs = cost_of(relay, sender), cost_of(relay, receiver)
    with (receiver / LOG).open("rb") as log:
        assert sum(1 for _ in log) == events
    return costs


def bare_costs(url: str, log: Path, events: int, *, batched: bool) -> tuple[Cost, Cost]:
    stream = f"bare{next(_numbers)}"
    return cost_of(bare_push, url, stream, log, batched), cost_of(bare_pull, url, stream, events)


def bench_rates(folder: Path, broker, events: int, rounds: int) -> None:
    log = write_log(folder / "bare", events, ids=True)
    ways = {
        "relay": lambda: relay_costs(folder, broker.url, events),
        "relay, lines without ids": lambda: relay_costs(folder, broker.url, events, ids=False),
        "bare, a message a line": lambda: bare_costs(broker.url, log, events, batched=False),
        "bare, the same batches": lambda: bare_costs(broker.url, log, events, batched=True),
    }
    taken = [{name: way() for name, way in ways.items()} for _ in range(rounds)]
    stored = next(each["state"]["bytes"] for each in broker.streams() if each["name"].startswith("ekg"))
    show("bytes an event: log, stream", f"{log.stat().st_size / events:.0f}, {stored / events:.0f}")
    tenfold = relay_costs(folder, broker.url, events * 10)
    for side, direction in enumerate(("push", "pull")):
        costs = {name: _median([each[name][side] for each in taken]) for name in ways}
        ours, more = costs["relay"], tenfold[side]
        for name, cost in costs.items():
            show(f"{direction}: {name}", _rates(events, cost))
        show(f"{direction}: relay, ten times the backlog", _rates(events * 10, more))
        for name, aim in (("bare, a message a line", "0.5x"), ("bare, the same batches", "")):
            figure = f"{costs[name].seconds / ours.seconds:.2f}x, by CPU {costs[name].cpu / ours.cpu:.2f}x"
            show(f"{direction}: relay / {name}", figure, aim)
        memory = f"{ours.memory:.0f} MB, {more.memory:.0f} MB"
        show(f"{direction}: memory at {events:,} and {events * 10:,}", memory, "flat")


def _median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _rates(events: int, cost: Cost) -> str:
    return f"{events / cost.seconds:,.0f}/s, {events / cost.cpu:,.0f} a CPU second"


def bench_outage(folder: Path, url: str, trials: int = 20) -> None:
    """Time each outage from its recording on one host until the daemons of two others have published its cooldown."""
    seer, *others = hosts = [Workspace(folder / name) for name in ("first", "second", "third")]
    with ExitStack() as stack:
        for host in hosts:
            link(Path(host.layout.root), url, "outages")
            control.start(host.layout)
            stack.callback(control.stop, host.layout)

        def await_leader(provider: str) -> None:
            give_up = time.monotonic() + 60
            while any(_best(host) != provider for host in others):
                assert time.monotonic() < give_up, "the ranks never changed"
                time.sleep(0.005)

        delays = []
        seer.record(provider="spare", status="success")
        for trial in range(trials):
            for _ in range(10):
                seer.record(provider=f"main{trial}", status="success")
            await_leader(f"main{trial}")
            # The pauses differ, so that outages fall at every point between two of the relay's polls.
            time.sleep(0.5 + trial / trials)
            started = time.perf_counter()
            seer.record(provider=f"main{trial}", status="error", log="529 Overloaded", retry_after_sec=600)
            await_leader("spare")
            delays.append(time.perf_counter() - started)
    figure = f"median {statistics.median(delays):.2f} s, longest of {trials} {max(delays):.2f} s"
    show("outage to two other hosts' advice.json", figure, "2 s")


def _best(host: Workspace) -> str | None:
    advice = Path(host.layout.advice_json)
    ranks = json.loads(advice.read_bytes())["providers"] if advice.exists() else []
    return ranks[0]["name"] if ranks else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--transfer", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.transfer:
        print(json.dumps(_transfer(*options.transfer)))
        return
    # It loads pytest, which would count in each transfer's memory.
    from tests.workspace.link.broker import Broker

    compile_package()
    with tempfile.TemporaryDirectory() as name, Broker(Path(name, "broker")) as broker:
        os.environ["HOME"] = name
        bench_rates(Path(name), broker, options.events, options.rounds)
        bench_outage(Path(name), broker.url)


if __name__ == "__main__":
    main()
