"""The daemon's relay, run in a thread: it waits for messages, and keeps no command waiting."""

import threading
import time
from contextlib import contextmanager

import pytest

from ekglog.workspace.link import transport
from ekglog.workspace.link.relay import relay_while_linked
from ekglog.workspace.link.transport import Transport
from tests.support import eventually
from tests.workspace.link.broker import Broker, needs_server
from tests.workspace.link.hosts import FAILURE, counts, echo, linked, logged

pytestmark = needs_server


@contextmanager
def relaying(workspace):
    relay = threading.Thread(target=relay_while_linked, args=[workspace.layout], name="relay", daemon=True)
    relay.start()
    try:
        yield
    finally:
        workspace.unlink()
        relay.join()


@pytest.mark.parametrize("may_listen", [True, False])
def test_an_idle_host_waits_for_messages_or_else_asks(tmp_path, monkeypatch, may_listen):
    monkeypatch.setattr(transport, "_LISTENING_SEC", 3600)
    subjects = '"_INBOX.>"' + ', "ekg.shop.>"' * may_listen
    config = f"authorization {{ users: [{{user: u, password: word, permissions: {{subscribe: [{subjects}]}}}}] }}"
    with Broker(tmp_path / "broker", config) as broker:
        a, b = (linked(broker.url.replace("//", "//u:word@"), "shop", name) for name in "ab")

        def is_silent():
            before = broker.monitor("varz")["in_msgs"]
            time.sleep(2.5)
            return broker.monitor("varz")["in_msgs"] == before

        with relaying(a):
            for total in (1, 2):
                echo(b, FAILURE)
                b.sync()
                eventually(lambda total=total: len(logged(a)) == total)
                if may_listen and total == 1:
                    eventually(is_silent)
            assert a.status().link.cause is None


def test_a_relay_with_an_endless_backlog_gives_way_to_forget(broker, project, monkeypatch):
    a, b = (linked(broker.url, project, name) for name in "ab")
    echo(b, FAILURE, {**FAILURE, "session": "private"})
    counts(b)
    read, done = Transport.read, threading.Event()

    def endless(*arguments, **options):
        for messages in read(*arguments, **options):
            yield messages
            while threading.current_thread().name == "relay" and not done.wait(0.01):
                yield messages

    monkeypatch.setattr(Transport, "read", endless)
    with relaying(a):
        eventually(lambda: logged(a))
        try:
            assert a.forget(session="private").events == 1
        finally:
            done.set()
