"""Real NATS servers for tests and benchmarks. Every port is on loopback."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import nats
import pytest

from tests.support import eventually

# Debian installs the server outside an ordinary user's PATH.
SERVER = shutil.which("nats-server", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
PATIENCE = 60

needs_server = pytest.mark.skipif(SERVER is None, reason="nats-server is not installed")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Broker:
    """One server with JetStream, which keeps its address and its streams when it is started again.

    `config` is the text of its configuration file, in which relative paths start at `folder`. It does not run until
    `start()` is called or a `with` block is entered.
    """

    def __init__(self, folder, config=""):
        self.folder = Path(folder)
        self.config = config
        self.port, self.monitor_port = free_ports(2)
        self.url = f"nats://127.0.0.1:{self.port}"
        self.store = self.folder / "store"
        self.log = self.folder / "server.log"
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        """Start the server, unless it runs, and wait until it greets clients."""
        if self.running:
            return self
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "server.conf").write_text(self.config)
        command = [SERVER, "-c", "server.conf", "-js", "-a", "127.0.0.1", "-p", str(self.port)]
        command += ["-m", str(self.monitor_port)]
        if "store_dir" not in self.config:
            command += ["-sd", "store"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, start_new_session=True)
        deadline = time.monotonic() + PATIENCE
        while self.running and time.monotonic() < deadline:
            try:
                with socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE) as connection:
                    if connection.recv(4):
                        return self
            except OSError:
                time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"nats-server did not start:\n{self.log.read_text()}")

    def stop(self):
        """Shut the server down in good order."""
        self._end(signal.SIGTERM)

    def kill(self):
        """End the server without warning."""
        self._end(signal.SIGKILL)

    def wipe(self):
        """Lose every stream, as a new disk would. A server that was running is started again."""
        was_running = self.running
        self.kill()
        shutil.rmtree(self.store, ignore_errors=True)
        if was_running:
            self.start()

    def monitor(self, page):
        """Return one of the server's monitoring pages, such as `jsz?streams=1`."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.monitor_port}/{page}", timeout=PATIENCE) as response:
            return json.load(response)

    def streams(self):
        """Return what the server says of each stream: its `name`, `config`, `state` and `cluster`."""
        accounts = self.monitor("jsz?streams=1&config=1").get("account_details", [])
        return [stream for account in accounts for stream in account.get("stream_detail", [])]

    def _end(self, number):
        if self.running:
            self.process.send_signal(number)
            self.process.wait(PATIENCE)


class Cluster:
    """Three servers that replicate streams. A `with` block runs them."""

    def __init__(self, folder):
        ports = free_ports(3)
        routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in ports)
        config = 'server_name: n{0}\ncluster {{ name: test, listen: "127.0.0.1:{0}", routes: [{1}] }}'
        self.nodes = [Broker(Path(folder, f"n{port}"), config.format(port, routes)) for port in ports]

    def __enter__(self):
        with ExitStack() as stack:
            for node in self.nodes:
                stack.enter_context(node)
            eventually(self._is_formed, PATIENCE)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def leader(self):
        """Return the node that leads the only stream, once both other replicas have caught up. Until then, None."""
        for node in self.nodes:
            for stream in node.streams() if node.running else []:
                group = stream.get("cluster", {})
                if group.get("leader") == node.folder.name and _current(group) == 2:
                    return node
        return None

    def _is_formed(self):
        return any(_current(node.monitor("jsz").get("meta_cluster", {})) == 2 for node in self.nodes)


def _current(group):
    return sum(replica["current"] for replica in group.get("replicas", []))


def with_jetstream(url, work, **options):
    """Return the result of `await work(jetstream)` on a new connection, as an operator's tool would make one."""

    async def connected():
        async with await nats.connect(url, allow_reconnect=False, **options) as connection:
            return await work(connection.jetstream())

    return asyncio.run(connected())
