import shutil
import time
from pathlib import Path

import pytest

from ekglog.workspace.forgetting import import_filter
from ekglog.workspace.link.ledger import ledger_path
from ekglog.workspace.link.transport import Transport
from tests.workspace.link.broker import Broker, needs_server
from tests.workspace.link.hosts import FAILURE, all_bytes, counts, echo, linked, logged, stored

pytestmark = needs_server
PRIVATE = {**FAILURE, "session": "private-chat"}


def in_stream(workspace):
    return b"".join(message.body for message in stored(workspace))


def test_a_session_goes_from_the_stream_and_from_a_host_that_was_away(broker, project):
    a, b, away = (linked(broker.url, project, name) for name in ("a", "b", "away"))
    echo(b, FAILURE, PRIVATE, FAILURE)
    assert counts(b, a, away) == [3, 3, 3]
    echo(away, PRIVATE, FAILURE)
    forgotten = a.forget(session="private-chat")
    assert (forgotten.events, forgotten.pending) == (1, None)
    assert b"private-chat" not in in_stream(a)
    fresh = linked(broker.url, project, "fresh")
    assert counts(away, a, b, fresh) == [3, 3, 3, 3]
    assert sorted(event["host"] for event in logged(fresh)) == ["away", "b", "b"]
    # The broker also holds other tests' streams.
    stored = all_bytes(next(broker.store.rglob(f"ekg-{project}")))
    assert b"deploy" in stored and b"private-chat" not in in_stream(a) + all_bytes(".") + stored


@pytest.mark.parametrize(("option", "field"), [("session", "session"), ("task", "task_id")])
def test_a_name_that_is_masked_on_the_way_is_forgotten_everywhere(broker, project, option, field):
    a, b = (linked(broker.url, project, name) for name in "ab")
    name = f"notes in {Path.home()}/diary"
    echo(a, FAILURE, {**FAILURE, field: name, "log": "no room for the zebra"})
    assert counts(a, b) == [2, 2]
    assert logged(b)[1][field] != name
    a.forget(**{option: name})
    assert counts(a, b) == [1, 1]
    assert b"zebra" not in in_stream(a) + all_bytes(".")


def test_a_blanked_line_keeps_its_id_through_a_refill(tmp_path, project):
    with Broker(tmp_path / "broker") as broker:
        a, b = (linked(broker.url, project, name) for name in "ab")
        leak = {**FAILURE, "log": "no such user Zebra-Quartz"}
        echo(a, leak, leak)
        echo(b, leak, {**leak, "id": "zebra-quartz-1"})
        assert counts(a, b) == [4, 4]
        broker.kill()
        echo(a, leak)
        a.sync()
        assert a.forget(text="zebra-quartz").pending == "connection refused"
        assert b"zebra" not in all_bytes("a").lower()
        broker.start()
        assert counts(a, b) == [5, 5]
        assert b"zebra" not in (in_stream(a) + all_bytes(".")).lower()
        broker.wipe()
        assert counts(b, a, linked(broker.url, project, "c")) == [5, 5, 5]
        assert [message.sender[1] for message in stored(a)].count("forget") == 1


def test_a_marker_outlives_its_maker_and_the_stream(tmp_path, project):
    with Broker(tmp_path / "broker") as broker:
        a, b, away = (linked(broker.url, project, name) for name in ("a", "b", "away"))
        echo(away, PRIVATE, FAILURE)
        counts(away, a)
        a.forget(session="private-chat")
        b.sync()
        broker.wipe()
        assert counts(away, b) == [1, 1]
        assert b"private-chat" not in in_stream(b) + all_bytes("away") + all_bytes("b")


def test_a_field_that_does_not_travel_still_selects_everywhere(broker, project):
    a, b = (linked(broker.url, project, name) for name in "ab")
    for workspace in (a, b):
        echo(workspace, {**FAILURE, "customer": "acme"}, FAILURE)
    assert counts(a, b) == [4, 4]
    a.forget(where="customer=acme")
    assert counts(b, a, linked(broker.url, project, "c")) == [2, 2, 2]


def test_a_name_can_be_used_again(broker, project):
    a, b = (linked(broker.url, project, name) for name in "ab")
    a.record(**FAILURE)
    counts(a, b)
    a.forget(task="deploy")
    a.record(**FAILURE, time=time.time() + 1)
    assert counts(a, b) == [1, 1]


def test_a_kill_before_the_delete_loses_nothing(broker, project, monkeypatch):
    a, b = (linked(broker.url, project, name) for name in "ab")
    echo(b, PRIVATE, FAILURE)
    counts(b, a)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Transport, "delete", lambda *_: 1 / 0)
        a.forget(session="private-chat")
    shutil.rmtree(Path(ledger_path(a.layout)).parent)
    assert counts(linked(broker.url, project, "c"), a) == [1, 1]
    assert b"private-chat" not in in_stream(a)


def test_a_host_that_only_pulls_forgets_alone(broker, project):
    a, reader = linked(broker.url, project, "a"), linked(broker.url, project, "reader", pull_only=True)
    echo(a, PRIVATE)
    counts(a, reader)
    assert "pull-only" in reader.forget(session="private-chat").pending
    assert counts(reader, a) == [0, 1]


def test_an_import_does_not_bring_back_what_another_host_forgot(broker, project):
    a, b = (linked(broker.url, project, name) for name in "ab")
    a.forget(session="private-chat")
    b.sync()
    old = {**PRIVATE, "time": time.time() - 60}
    assert import_filter(b.layout)(old) is None
    assert import_filter(b.layout)(FAILURE) == FAILURE


def test_a_host_that_cannot_blank_a_text_says_so_until_it_is_gone(broker, project):
    a, b = (linked(broker.url, project, name) for name in "ab")
    echo(b, {**PRIVATE, "time": "2024-03-09T10:00:00Z"}, {**FAILURE, "log": "born on 2024-03-09"})
    a.forget(text="2024-03-09")
    assert any("another host forgot" in problem for problem in b.sync().problems)
    assert b"2024-03-09" not in in_stream(a)
    b.forget(session="private-chat")
    report = b.sync()
    assert (report.events, report.problems) == (1, [])
    assert b"2024-03-09" not in all_bytes("b")
