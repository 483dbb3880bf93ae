"""Starts a real server on loopback, and talks to it."""

import http.client
import json
import os
import subprocess
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from ekglog import Workspace
from tests.support import EKGLOG

TOKEN = "open-sesame-of-the-tests"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, root, *options, token=None, prefix=(), command=EKGLOG, **variables):
        inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        self.process = subprocess.Popen(
            [*prefix, *command, "serve", "--port", "0", "--json", "-w", root, *options],
            stdout=subprocess.PIPE,
            env={**inherited, "HOME": str(root), "EKGLOG_TOKEN": token or "", **variables},
        )
        address = json.loads(self.process.stdout.readline())
        self.url, self.port, self.ws = address["url"], address["port"], Workspace(root)
        self.credentials = {"Authorization": f"Bearer {token}"} if token else {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ws.close()
        with self.process:
            self.process.terminate()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, path, body=None, headers=None):
        """GET, or with a body POST. A dict or a list is sent as JSON, and an iterator in chunks."""
        connection = self.connect()
        body = json.dumps(body) if isinstance(body, dict | list) else body
        try:
            connection.request(
                "GET" if body is None else "POST",
                path,
                body,
                {"Connection": "close", **self.credentials, **(headers or {})},
            )
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def logged(self):
        with open(self.ws.layout.log, "rb") as log:
            return [json.loads(line) for line in log]

    def samples(self):
        families = text_string_to_metric_families(self.ask("/metrics").body.decode())
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
