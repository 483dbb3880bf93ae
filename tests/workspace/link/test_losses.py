"""Streams that drop messages, and links that a deployment loses."""

from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
from tests.support import eventually
from tests.workspace.link.broker import needs_server, with_jetstream
from tests.workspace.link.hosts import FAILURE, counts, echo, linked, logged, stored

pytestmark = needs_server


@pytest.fixture
def configure(broker, project):
    def call(verb="add_stream", **config):
        config |= {"name": f"ekg-{project}", "subjects": [f"ekg.{project}.>"]}
        with_jetstream(broker.url, lambda jetstream: getattr(jetstream, verb)(**config))

    return call


def warns(workspace, words):
    return any(words in problem for problem in workspace.sync().problems)


@pytest.mark.parametrize("config", [{"retention": "interest"}, {"retention": "workqueue"}, {"max_msgs_per_subject": 5}])
def test_a_stream_that_would_drop_events_is_refused(broker, project, configure, config):
    configure(**config)
    with pytest.raises(EkglogError, match="would drop events"):
        linked(broker.url, project, "a")
    assert Workspace("a").status().link is None


def test_batches_fit_and_an_event_that_cannot_waits_alone(broker, project, configure):
    configure(max_msg_size=600)
    a, b = (linked(broker.url, project, name) for name in "ab")
    echo(a, {**FAILURE, "log": "disk full " * 90}, *[FAILURE] * 20)
    link = a.sync().link
    assert (link.unsent, "max_msg_size" in link.cause, b.sync().events) == (1, True, 20)
    configure("update_stream")
    assert counts(a, b) == [21, 21]


@pytest.mark.parametrize(
    ("config", "keep"), [({"max_age": 86400}, None), ({}, 1), ({"max_msgs": 9}, 1), ({"max_bytes": 10**7}, 1)]
)
def test_a_purge_is_refilled(broker, project, configure, config, keep):
    configure(**config)
    a = linked(broker.url, project, "a")
    for _ in range(2):
        echo(a, FAILURE)
        a.sync()
    with_jetstream(broker.url, lambda jetstream: jetstream.purge_stream(f"ekg-{project}", keep=keep))
    assert counts(a, linked(broker.url, project, "b")) == [2, 2]


@pytest.mark.parametrize("part", ["oldest", "one host's"])
def test_a_purge_that_keeps_every_marker_is_warned_of_and_refilled(broker, project, part):
    away, a, b = (linked(broker.url, project, name) for name in ("away", "a", "b"))
    counts(away)
    for host in (a, b):
        echo(host, FAILURE)
        host.sync()
    a.forget(session="none")
    options = {"keep": 1} if part == "oldest" else {"subject": f"ekg.{project}.b.events"}
    with_jetstream(broker.url, lambda jetstream: jetstream.purge_stream(f"ekg-{project}", **options))
    assert warns(away, "may have missed") and not warns(a, "may have missed")
    assert counts(a, b, away) == [2, 2, 2]


def test_what_a_forget_deletes_is_not_taken_for_a_purge(broker, project):
    away, a, b = (linked(broker.url, project, name) for name in ("away", "a", "b"))
    counts(away)
    for session in ("one", "kept", "two", "also kept", "two"):
        echo(b, {**FAILURE, "session": session})
        b.sync()
    for session in ("two", "one"):
        a.forget(session=session)
        b.sync()
    assert counts(a, b, away) == [2, 2, 2]
    assert not any(warns(host, "may have missed") for host in (a, b, away))
    assert [message.sender[1] for message in stored(a)].count("events") == 2


def test_a_full_stream_is_not_refilled_but_warned_of(broker, project, configure):
    configure(max_msgs=2)
    a, b = (linked(broker.url, project, name) for name in "ab")
    counts(b)
    for _ in range(3):
        echo(a, FAILURE)
        a.sync()
    assert counts(a, b) == [3, 2] and warns(b, "may have missed")


def test_a_forget_that_expired_is_warned_of_and_published_again(broker, project, configure):
    a, b = (linked(broker.url, project, name) for name in "ab")
    echo(a, FAILURE)
    counts(a, b)
    a.forget(text="quota")
    configure("update_stream", max_age=0.2, duplicate_window=0.1)
    eventually(lambda: not stored(a), 60)
    assert warns(b, "may have missed")
    configure("update_stream")
    counts(a, b)
    assert "quota" not in str(logged(b))
    assert not warns(linked(broker.url, project, "b"), "may have missed")


def test_a_moved_workspace_warns_until_the_environment_links_it(broker, project, monkeypatch):
    a, b = (linked(broker.url, project, name) for name in "ab")
    echo(a, FAILURE)
    counts(a, b)
    a.close()
    moved = Workspace(Path("a").rename("moved").resolve())
    assert warns(moved, "was linked")
    with monkeypatch.context() as patch:
        patch.setenv("EKGLOG_LINK_URL", broker.url)
        patch.setenv("EKGLOG_LINK_PROJECT", project)
        for total in (2, 3):
            echo(moved, FAILURE)
            assert counts(moved, b) == [total, total]
    moved.unlink()
    assert not warns(moved, "was linked")
