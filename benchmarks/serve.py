"""Measures `ekglog serve` on Linux: events a second, CPU for each event, and memory under many clients."""

import argparse
import http.client
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import orjson

from benchmarks.generate import events
from ekglog.core.layout import Layout
from ekglog.workspace.upkeep.health import daemon_state


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def client(port: int, body: bytes | None, until: float) -> int:
    """Post the body again and again, or without one ask for the empty route, and return how often."""
    requests = 0
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        while time.monotonic() < until:
            connection.request(*(("POST", "/v1/events", body) if body else ("GET", "/healthz")))
            response = connection.getresponse()
            answer = orjson.loads(response.read())
            assert response.status == 200 and not answer.get("rejected"), answer
            requests += 1
    return requests


def load(port: int, pid: int, batch: int, clients: int, seconds: float) -> tuple[int, float, float, list[float]]:
    """Return the requests, their seconds, the server's CPU seconds, and its memory at five even steps."""
    lines = [orjson.dumps(event) + b"\n" for event in events(batch * clients)]
    bodies = [b"".join(lines[number * batch : (number + 1) * batch]) for number in range(clients)]
    started, cpu, memory = time.monotonic(), cpu_seconds(pid), []
    with ThreadPoolExecutor(clients) as pool:
        counts = [pool.submit(client, port, body, started + seconds) for body in bodies]
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(memory_mb(pid))
    return sum(count.result() for count in counts), time.monotonic() - started, cpu_seconds(pid) - cpu, memory


def measure(root: str, port: int, pid: int, seconds: float) -> None:
    layout, sent = Layout(root), 0
    while not daemon_state(layout).pid:
        time.sleep(0.1)
    load(port, pid, 1, 1, 0.5)
    warm_up = Path(layout.log).read_bytes().count(b"\n")
    requests, took, cpu, _ = load(port, pid, 0, 4, seconds)
    empty = requests / took
    print(f"empty route, 4 clients: {empty:,.0f} requests/s, {cpu / requests * 1e6:,.0f} µs of CPU each")
    for batch, clients, length in ((1, 4, seconds), (100, 4, seconds), (1000, 4, seconds), (100, 64, 5 * seconds)):
        requests, took, cpu, memory = load(port, pid, batch, clients, length)
        count = requests * batch
        sent += count
        print(
            f"batches of {batch}, {clients} clients: {count / took:,.0f} events/s, "
            f"{count / took / empty:.2f} times the empty route's requests/s, {cpu / count * 1e6:,.0f} µs of CPU each; "
            f"MB over {length:g} s: {', '.join(f'{mb:.0f}' for mb in memory)}"
        )
    logged = Path(layout.log).read_bytes().count(b"\n") - warm_up
    assert logged == sent, (logged, sent)
    print(f"all {sent:,} events are in the log; the load average is {os.getloadavg()[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="the length of each short run")
    seconds = parser.parse_args().seconds
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EKGLOG_")}
    with tempfile.TemporaryDirectory() as root:
        command = [sys.executable, "-m", "ekglog", "serve", "--port", "0", "--json", "-w", root]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as server:
            try:
                measure(root, orjson.loads(server.stdout.readline())["port"], server.pid, seconds)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
