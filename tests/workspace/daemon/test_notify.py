import json
import os
import plistlib
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ekglog.core.errors import EkglogError
from ekglog.workspace.daemon import control, notifier
from ekglog.workspace.daemon.loop import Daemon
from ekglog.workspace.daemon.unit import launchd_plist, systemd_unit
from ekglog.workspace.upkeep.health import daemon_state
from tests.support import T0, error, eventually, held_in, line, model_call, published, run, shell, write

SECRET = "s3cr3tT0ken"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.may_answer.wait()
        code, headers, body = self.server.answers.pop(0) if self.server.answers else (200, {}, "ok")
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.answers, server.may_answer = [], [], threading.Event()
        server.may_answer.set()
        server.url = f"http://127.0.0.1:{server.server_port}/services/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def started(ws, hook):
    return step(notifier.Notifier(ws.engine, hook.url, threading.Event()))


def step(sender):
    """Skip any pause, and see one attempt through. Return the notifier."""
    sender._next_look = 0
    sender.poll(lambda *_: None)
    sender.close()
    return sender


def now():
    return time.time() - T0 + 0.002


def stuck(task="t1", log="disk full", ago=0, **fields):
    return error(now() - ago, log, task, **fields) * 3


def test_each_is_posted_once_across_restarts_and_rebuilds(ws, hook):
    write(ws, stuck("before", ago=5))
    sender = started(ws, hook)
    write(ws, stuck("t1"), stuck("imported", source="import"), stuck("late", ago=7200))
    ws.advise("t1")
    step(sender)
    write(ws, stuck("t1"), error(task_id="undated") * 3)
    step(step(sender))
    write(ws, stuck("while-down"))
    ws.rebuild()
    step(started(ws, hook))
    Path("ekglog.toml").write_text("threshold = 4")
    started(ws, hook)
    assert [post["text"].split("`")[5] for post in hook.posts] == ["t1", "undated", "while-down"]
    kept = Path(ws.layout.notified).read_text()
    assert not any(text in kept for text in ("disk", "while-down", SECRET))


def test_a_provider_is_posted_again_only_after_it_has_recovered(ws, hook):
    sender = started(ws, hook)
    for log in ("401 invalid x-api-key", "401 invalid x-api-key", None, "Your credit balance is too low"):
        write(ws, model_call(now(), "alpha", log))
        step(sender)
    first, second = (post["text"] for post in hook.posts)
    assert "Provider `alpha` rejected the credentials" in first
    assert "ran out of quota or credit" in second


def test_a_loop_is_posted(ws, hook):
    sender = started(ws, hook)
    write(
        ws, *(line(now(), session="s1", tool="lookup", args={"id": "7"}, status="success", log="x") for _ in range(6))
    )
    step(sender)
    assert "going round the same calls" in hook.posts[0]["text"]


def test_a_storm_is_one_short_post_in_which_text_stays_text(ws, hook):
    sender = started(ws, hook)
    write(ws, *(stuck(f"<!channel> {n}", "see <https://example.com|*this*> & `that`") for n in range(300)))
    write(ws, *(stuck(f"t{n}", f"no module named {'x' * n}") for n in range(1, 31)), shell(now(), "ls"))
    step(step(sender))
    (post,) = hook.posts
    assert "330 alerts" in post["text"] and "and 297 more" in post["text"] and "And 21 more" in post["text"]
    assert f" on `{socket.gethostname()}`:" in post["text"]
    assert "&lt;!channel&gt;" in post["text"]
    assert not any(markup in json.dumps(post) for markup in ("<", ">", "://", "`that`"))
    assert post["text"] == "\n".join(block["text"]["text"] for block in post["blocks"])


def test_a_passing_failure_is_retried_after_the_stated_wait(ws, hook):
    sender = started(ws, hook)
    hook.answers += [(429, {"Retry-After": "120"}, ""), (503, {}, hook.url)]
    write(ws, stuck())
    assert step(sender)._next_look > time.monotonic() + 60
    sender.poll(lambda *_: None)
    assert sender._attempt is None
    assert step(sender).error == "the webhook answered HTTP 503; retrying"
    assert step(step(sender)).error is None
    assert len(hook.posts) == 3


@pytest.mark.parametrize("code", [404, 302])
def test_a_lasting_refusal_waits_for_the_next_start(ws, hook, code):
    sender = started(ws, hook)
    hook.answers.append((code, {"Location": "/elsewhere"}, "no_service"))
    write(ws, stuck())
    assert f"HTTP {code} (no_service)" in step(step(sender)).error
    assert len(hook.posts) == 1
    assert started(ws, hook).error is None
    assert len(hook.posts) == 2


@pytest.mark.parametrize(
    "url", ["", "file:///", "host/", "https:///", "http://h:port/", "http://u:p@h/", "http://h/a b"]
)
def test_a_bad_url_is_refused_without_being_shown(ws, url):
    with pytest.raises(EkglogError, match="webhook's URL") as raised:
        Daemon(ws, notify=url + SECRET)
    assert SECRET not in str(raised.value)


def test_a_service_gets_the_url_in_its_environment(ws):
    url = f"https://example.com/a%20b/{SECRET}"
    assert f'Environment="EKGLOG_NOTIFY_URL=https://example.com/a%%20b/{SECRET}"\n' in systemd_unit(ws.layout, url)
    assert plistlib.loads(launchd_plist(ws.layout, url).encode())["EnvironmentVariables"] == {"EKGLOG_NOTIFY_URL": url}


def test_the_daemon_advises_while_the_webhook_hangs_and_keeps_its_url_secret(ws, hook):
    hook.may_answer.clear()
    hook.answers.append((403, {}, "invalid_token"))
    run("daemon", "start", "--notify", hook.url)
    try:
        write(ws, stuck("t1"))
        eventually(lambda: hook.posts)
        write(ws, stuck("t2"))
        eventually(lambda: "t2" in published(ws.layout.advice_json)["tasks"])
        hook.answers.append((403, {}, "invalid_token"))
        hook.may_answer.set()
        eventually(lambda: daemon_state(ws.layout).notify_error)
        assert "HTTP 403 (invalid_token)" in run("daemon", "status").stdout
        assert "HTTP 403" in ws.status().problems[0]
        if os.path.isdir("/proc"):
            assert SECRET not in Path(f"/proc/{daemon_state(ws.layout).pid}/cmdline").read_text()
    finally:
        control.stop(ws.layout)
    assert not [path for path in Path.cwd().rglob("*") if path.is_file() and SECRET.encode() in held_in(path)]
