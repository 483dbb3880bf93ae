import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
from ekglog.workspace.daemon import control
from ekglog.workspace.link import transport
from ekglog.workspace.link.exchange import Exchange
from ekglog.workspace.link.ledger import Ledger, ledger_path
from ekglog.workspace.link.settings import link_path
from tests.workspace.link.broker import Broker, free_ports, needs_server
from tests.workspace.link.hosts import FAILURE, all_bytes, connection, counts, echo, linked, logged, stored

pytestmark = needs_server


def run(*words):
    return subprocess.run([sys.executable, "-m", "ekglog", *words], capture_output=True, text=True, timeout=60)


def until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


@pytest.fixture
def pair(broker, project):
    return linked(broker.url, project, "a"), linked(broker.url, project, "b")


@pytest.fixture
def own_broker(tmp_path):
    with Broker(tmp_path / "broker") as running:
        yield running


def test_equal_lines_count_once_each_through_rotation_and_an_edit(pair, project):
    a, b = pair
    echo(a, *({**FAILURE, "task_id": name} for name in "wxyz"), FAILURE, FAILURE)
    assert a.status().link.unsent == 6
    assert counts(a, b) == [6, 6]
    assert {(event["host"], event["relayed"]) for event in logged(b)} == {("a", project)}
    log = Path(a.layout.log)
    log.write_text(log.read_text().split("\n", 1)[1])
    echo(a, FAILURE)
    assert counts(a, b) == [6, 7]
    a.rotate()
    echo(a, FAILURE)
    assert counts(a, b) == [7, 8]


def test_jobs_from_one_cached_copy_with_one_name_learn_from_each_other(broker, project):
    first = linked(broker.url, project, "ci")
    echo(first, FAILURE)
    first.sync()
    shutil.copytree(first.layout.root, "copy")
    second = linked(broker.url, project, "ci", "copy")
    echo(first, FAILURE)
    echo(second, FAILURE)
    assert counts(first, second, linked(broker.url, project, "ci", "fresh")) == [3, 3, 3]


@pytest.mark.parametrize("content", [None, b"not a database" * 100])
def test_a_lost_or_damaged_ledger_counts_nothing_twice(pair, content):
    a, b = pair
    echo(a, FAILURE, FAILURE)
    b.record(**FAILURE)
    assert counts(a, b) == [3, 3]
    ledger = Path(ledger_path(a.layout))
    ledger.write_bytes(content) if content else ledger.unlink()
    assert counts(a, a, b) == [3, 3, 3]


@pytest.mark.parametrize(("owner", "step"), [(Ledger, "acknowledge"), (Exchange, "_note_stored")])
def test_an_exchange_that_is_cut_short_repeats_nothing(pair, monkeypatch, owner, step):
    a, b = pair
    echo(b, FAILURE)
    b.sync()
    echo(a, FAILURE, FAILURE)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(owner, step, lambda *_: 1 / 0)
        a.sync()
    assert counts(a, b) == [3, 3]


def test_a_stream_that_was_lost_cut_back_or_purged_is_refilled(own_broker, project, tmp_path):
    a, b = (linked(own_broker.url, project, name) for name in "ab")
    echo(a, FAILURE, FAILURE)
    echo(b, FAILURE)
    counts(a, b)
    own_broker.wipe()
    assert counts(a, b, linked(own_broker.url, project, "c")) == [3, 3, 3]

    own_broker.stop()
    shutil.copytree(own_broker.store, tmp_path / "backup")
    own_broker.start()
    echo(a, FAILURE)
    a.sync()
    own_broker.stop()
    shutil.rmtree(own_broker.store)
    shutil.copytree(tmp_path / "backup", own_broker.store)
    own_broker.start()
    for _ in range(2):
        echo(b, FAILURE)
        b.sync()
    assert counts(a, b) == [6, 6]

    with connection(a) as direct:
        direct._result(direct._ask(f"PURGE.ekg-{project}", {}))
    assert counts(a, b, linked(own_broker.url, project, "d")) == [6, 6, 6]


def test_a_stream_that_an_admin_made_is_used(broker, project):
    reader = linked(broker.url, project, "reader", pull_only=True)
    assert "no stream" in reader.sync().link.cause
    with connection(reader) as direct:
        direct._result(direct._ask(f"CREATE.{project}", {"name": project, "subjects": [f"ekg.{project}.>"]}))
    writer = linked(broker.url, project, "writer")
    echo(writer, FAILURE)
    echo(reader, FAILURE)
    assert counts(writer, reader) == [1, 2]
    assert [each["name"] for each in broker.streams() if project in each["name"]] == [project]


def test_a_large_backlog_goes_in_batches(pair):
    a, b = pair
    echo(a, *({**FAILURE, "log": f"disk {number} " + "full " * 300} for number in range(600)))
    assert counts(a, b) == [600, 600]
    assert 3 < len(sizes := [len(message.body) for message in stored(a)]) < 20
    assert max(sizes) < 256_000


def test_what_is_malformed_is_counted_and_skipped(pair):
    a, b = pair
    good = json.dumps({**FAILURE, "id": "1", "time": time.time(), "host": "boss"}).encode()
    with connection(a) as direct:
        direct.publish("events", b'\xff\n[1]\n{"id": "2", "status": "odd"}\n' + good)
        for kind, body in (("events", b""), ("forget", b'{"until": 1, "salt": "../x"}'), ("what.ever", good)):
            direct.publish(kind, body)
    assert counts(b) == [1]
    assert (b.status().link.skipped, logged(b)[0]["host"]) == (6, "a")


def test_expired_events_neither_come_back_nor_go_round(pair):
    a, b = pair
    a.record(**FAILURE, time=time.time() - 40 * 86400)
    echo(b, FAILURE)
    assert counts(a, b) == [2, 2]
    Path(b.layout.settings).write_text("keep_days = 7\n")
    assert b.forget(keep_days=7).pending is None
    assert counts(b, a) == [1, 2]
    Path(ledger_path(b.layout)).unlink()
    assert counts(b, a) == [1, 2]


def test_offline_commands_warn_in_one_line_and_hide_the_password():
    url = f"nats://me:s3cret-word@127.0.0.1:{free_ports(1)[0]}"
    workspace = Workspace(".")
    workspace.record(**FAILURE)
    for result in (run("link", url, "--project", "shop"), run("sync")):
        assert (result.returncode, result.stderr.count("\n")) == (0, 1)
        assert "connection refused" in result.stderr
        assert "s3cret" not in result.stdout + result.stderr
    state = workspace.status().link
    assert (state.connected, state.unsent, "s3cret" in repr(state)) == (False, 1, False)
    assert b"s3cret" not in all_bytes(".")
    assert Path(link_path(workspace.layout)).stat().st_mode & 0o777 == 0o600
    assert run("init", "--purge", "--yes").returncode == 0
    assert (workspace.unlink(), Path("memory").exists()) == (False, False)


def test_a_silent_broker_is_given_up_on(monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SEC", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        state = Workspace(".").link(f"nats://127.0.0.1:{silent.getsockname()[1]}", "shop")
    assert "timed out" in state.cause


@pytest.mark.parametrize(
    ("url", "project", "host"),
    [
        ("nats://127.0.0.1:1", "a.b", "h"),
        ("nats://127.0.0.1:1", "p", "*"),
        ("nats://127.0.0.1:1", "p", "a b"),
        ("http://u:s3cret@127.0.0.1:1", "p", "h"),
        ("nats://u:s3cret/x@127.0.0.1:1", "p", "h"),
    ],
)
def test_bad_settings_are_refused(url, project, host):
    with pytest.raises(EkglogError) as refusal:
        Workspace(".").link(url, project, host=host)
    assert "s3cret" not in str(refusal.value)
    assert Workspace(".").status().link is None


def test_a_machine_name_with_dots_is_made_safe(broker, project, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "box.example.com")
    assert Workspace(".").link(broker.url, project).host == "box-example-com"


def relays(workspace):
    """Tell whether a daemon's relay runs for the workspace."""
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True).stdout
    return any(line.endswith(f" relay {workspace.layout.root}") for line in listing.splitlines())


def test_a_daemon_follows_the_link_and_the_broker_and_rests_when_idle(own_broker, project):
    a, b = Workspace("a"), linked(own_broker.url, project, "b")
    a.record(**FAILURE)
    control.start(a.layout)
    try:
        a.link(own_broker.url, project, host="a")
        until(lambda: b.sync().events == 1)
        own_broker.kill()
        until(lambda: not a.status().link.connected)
        own_broker.start()
        echo(b, FAILURE)
        b.sync()
        until(lambda: len(logged(a)) == 2)
        assert counts(a) == [2]

        def rests():
            before = Path(ledger_path(a.layout)).stat().st_mtime_ns
            time.sleep(1)
            return Path(ledger_path(a.layout)).stat().st_mtime_ns == before

        until(rests)
        assert relays(a)
        a.unlink()
        until(lambda: not relays(a))
        a.record(**FAILURE)
        a.sync()
        assert b.sync().events == 2
    finally:
        control.stop(a.layout)


def test_a_refusal_is_named_and_holds_up_nothing_else(tmp_path, project, monkeypatch):
    config = """authorization { users: [
        {user: writer, password: right-word},
        {user: reader, password: right-word, permissions: {publish: {deny: ["ekg.>"]}}}
    ]}"""
    with Broker(tmp_path / "broker", config) as broker:
        writer = linked(broker.url.replace("//", "//writer:right-word@"), project, "writer")
        wrong = run(
            "link", broker.url.replace("//", "//writer:wrong-word@"), "--project", project, "--workspace", "writer"
        )
        assert (wrong.returncode, "authorization failed" in wrong.stderr) == (1, True)
        echo(writer, FAILURE)
        assert writer.sync().link.cause is None
        monkeypatch.setenv("EKGLOG_LINK_USER", "reader")
        monkeypatch.setenv("EKGLOG_LINK_PASSWORD", "right-word")
        reader = linked(broker.url, project, "Reader")
        echo(reader, FAILURE)
        report = reader.sync()
        assert (report.events, report.link.unsent, report.link.connected) == (2, 1, True)
        assert report.link.cause.endswith(f"may not publish to ekg.{project}.Reader.events")
        assert "TLS" in linked(broker.url.replace("nats:", "tls:"), project, "secure").sync().link.cause
