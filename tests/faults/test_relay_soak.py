"""Hosts end with the same events although their relays, and the leader of the broker's cluster, are killed."""

import json
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ekglog import Workspace
from ekglog.workspace.upkeep.health import daemon_state
from tests.support import EKGLOG, eventually, run, write
from tests.workspace.link.broker import Cluster, needs_server, with_jetstream

HOSTS = int(os.environ.get("SOAK_HOSTS", 3))
KILLS = int(os.environ.get("SOAK_KILLS", 3))
LEADER_KILLS = int(os.environ.get("SOAK_LEADER_KILLS", 1))
SEED = int(os.environ.get("SOAK_SEED", 1))
# No relay restarts so soon, so the broker hides no repeat.
DEDUP_WINDOW_SEC = 0.1
PATIENCE = 180
ECHO = b'{"task_id":"echo","status":"error","log":"disk full"}\n'


class Host:
    def __init__(self, name, url, processes):
        self.name, self._processes = name, processes
        Path(name).mkdir()
        self.workspace = Workspace(Path(name).resolve())
        self.workspace.layout.create()
        self.written = Counter()
        self.relay = None
        self._writing = threading.Lock()
        run("link", url, "--project", "soak", "--host", name, cwd=name)

    def start_relay(self):
        self.relay = self._processes.start([*EKGLOG, "daemon", "run", "--quiet"], cwd=self.name)

    def kill_relay(self):
        self.relay.kill()
        assert self.relay.wait() == -signal.SIGKILL, "the daemon had ended by itself"

    def work(self):
        """Write five events: through the API, with an id of their own, bare, and twice the same as every host."""
        with self._writing:
            api, own, bare = (f"{self.name}-{len(self.written)}-{way}" for way in ("api", "own", "bare"))
            self.workspace.record(task_id=api, status="success")
            lines = [{"task_id": own, "status": "success", "id": own}, {"task_id": bare, "status": "success"}]
            write(self.workspace, *(json.dumps(line).encode() + b"\n" for line in lines), ECHO, ECHO)
            self.written.update((self.name, task) for task in (api, own, bare, "echo", "echo"))

    def held(self):
        """Count the events in every part of the log by host and task. Lines with one id are one event."""
        lines = [
            json.loads(line)
            for part in Path(self.workspace.layout.memory).glob("ekg-events.jsonl*")
            for line in part.read_bytes().splitlines()
            # A kill can tear the line that was being appended.
            if line.endswith(b"}")
        ]
        events = {event.get("id", number): event for number, event in enumerate(lines)}
        return Counter((event.get("host", self.name), event["task_id"]) for event in events.values())


def replicate(node):
    """Give the only stream three replicas, as an operator would, and the short window."""

    async def update(jetstream):
        (stream,) = await jetstream.streams_info()
        await jetstream.update_stream(stream.config, num_replicas=3, duplicate_window=DEDUP_WINDOW_SEC)

    with_jetstream(node.url, update)


def keep_working(hosts, stop):
    while not stop.wait(0.2):
        for host in hosts:
            host.work()


def kill_relays(hosts, rng, count):
    """Kill relays just after giving them work, when they are likeliest to be sending or appending."""
    for _ in range(count):
        victim = rng.choice(hosts)
        eventually(lambda victim=victim: daemon_state(victim.workspace.layout).pid == victim.relay.pid, PATIENCE)
        time.sleep(rng.uniform(0, 1))
        for _ in range(rng.randrange(1, 40)):
            rng.choice([victim, rng.choice(hosts)]).work()
        time.sleep(rng.uniform(0, 0.15))
        victim.kill_relay()
        victim.work()
        rng.choice([victim, rng.choice(hosts)]).workspace.rotate()
        victim.start_relay()


def await_progress(cluster):
    """Wait until the stream has taken another message."""

    def last():
        states = (stream["state"] for node in cluster.nodes if node.running for stream in node.streams())
        return max(state["last_seq"] for state in states)

    before = last()
    eventually(lambda: last() > before + 1, PATIENCE)


@needs_server
def test_every_host_ends_with_every_event_once(processes, tmp_path):
    rng, started, stop = random.Random(SEED), time.monotonic(), threading.Event()
    with Cluster(tmp_path) as cluster, ThreadPoolExecutor() as pool:
        urls = [node.url for node in cluster.nodes]
        hosts = [Host(f"h{number}", ",".join(rng.sample(urls, 3)), processes) for number in range(HOSTS)]
        hosts[0].work()
        hosts[0].workspace.sync()
        replicate(cluster.nodes[0])
        eventually(cluster.leader, PATIENCE)
        for host in hosts:
            host.start_relay()
        writer = pool.submit(keep_working, hosts, stop)
        try:
            for _ in range(LEADER_KILLS):
                await_progress(cluster)
                kill_relays(hosts, rng, KILLS // LEADER_KILLS // 2)
                leader = eventually(cluster.leader, PATIENCE)
                leader.kill()
                kill_relays(hosts, rng, KILLS // LEADER_KILLS - KILLS // LEADER_KILLS // 2)
                await_progress(cluster)
                leader.start()
        finally:
            stop.set()
        writer.result()

        written = sum((host.written for host in hosts), Counter())
        give_up = time.monotonic() + PATIENCE
        for host in hosts:
            while written - host.held() and time.monotonic() < give_up:
                time.sleep(0.5)
        for host in hosts:
            host.kill_relay()
        # A repeat that is still on its way would arrive in these two rounds.
        for host in hosts * 2:
            host.workspace.sync()

        echoes = sum(count for (_, task), count in written.items() if task == "echo")
        for host in hosts:
            held, status = host.held(), host.workspace.status()
            assert (host.name, written - held, held - written) == (host.name, {}, {})
            assert status.events == host.workspace.rebuild().events == written.total()
            host.workspace.close()
    print(
        f"{HOSTS} hosts, {written.total():,} events ({echoes:,} identical), {KILLS} relays and {LEADER_KILLS} leaders"
        f" killed, {time.monotonic() - started:.0f} s"
    )
