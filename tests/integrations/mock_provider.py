"""An OpenAI-style server on loopback. The first part of a request's path names the endpoint."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
REPLY = {"id": "c1", "created": 1, "model": "gpt-4o-mini", "usage": USAGE}
CHOICE = {"index": 0, "finish_reason": "stop"}
ANSWER = {"role": "assistant", "content": "a private answer"}


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = []
        self.faults = {}
        # These endpoints start a stream, send so many chunks, and fall silent.
        self.stalls = {}
        self.closing = threading.Event()

    def url(self, endpoint):
        return f"http://127.0.0.1:{self.server_port}/{endpoint}"

    def fail(self, endpoint, status, message="mock failure", headers=None, **details):
        """With no `status`, the endpoint never answers."""
        self.faults[endpoint] = status, {"error": {"message": message, **details}}, headers or {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint = self.path.split("/")[1]
        self.server.calls.append(endpoint)
        reply = REPLY | {"object": "chat.completion", "choices": [CHOICE | {"message": ANSWER}]}
        status, reply, headers = self.server.faults.get(endpoint, (200, reply, {}))
        if status is None:
            self.server.closing.wait()
            return
        if endpoint in self.server.stalls:
            self.stall(self.server.stalls[endpoint])
            return
        kind, body = "application/json", json.dumps(reply)
        if status == 200 and request.get("stream"):
            chunk = REPLY | {"object": "chat.completion.chunk", "choices": [CHOICE | {"delta": ANSWER}]}
            kind, body = "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def stall(self, chunks):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for number in range(chunks):
            choice = {"index": 0, "delta": {"content": f"word {number}"}}
            chunk = REPLY | {"object": "chat.completion.chunk", "choices": [choice], "usage": None}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.server.closing.wait()

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield provider
        finally:
            provider.closing.set()
            provider.shutdown()


@contextmanager
def refusing():
    """The URL of a port that is ours, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"
