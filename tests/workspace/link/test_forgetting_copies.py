"""A host's own events differ from the copies that others hold. Whichever form is named, both must go."""

import os
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ekglog.core.errors import EkglogError
from ekglog.workspace.link.masking import mask_of
from tests.support import run
from tests.workspace.link.broker import needs_server
from tests.workspace.link.hosts import FAILURE, all_bytes, counts, echo, linked, logged, stored

pytestmark = needs_server
ZEBRA = {**FAILURE, "log": "no room for the zebra"}
HOME = "/home/wilma"


@pytest.fixture
def hosts(broker, project):
    return [linked(broker.url, project, name) for name in "abc"]


def everything(workspace):
    return (b"".join(message.body for message in stored(workspace)) + all_bytes(".")).lower()


def markers(workspace):
    return [message.sender[0] for message in stored(workspace) if message.sender[1] == "forget"]


@pytest.mark.parametrize(
    ("written", "typed", "forgetter"),
    [
        (f"{HOME}/zebra/plan.txt", f"{HOME}/zebra", 1),
        (f"{HOME}/zebra/plan.txt", "~/Zebra", 0),
        (f"{HOME}/zebra/plan.txt", "ilma/zebra", 0),
        (f"{HOME}/shop/zebra.py", "/project/checkout/zebra", 1),
        ("wilma@zebra.example", "wilma@zebra.example", 0),
        ("wilma@zebra.example", "Wilma@zebra.example", 1),
        (r"C:\Users\wilma\a\zebra.txt", "~/a/zebra", 1),
    ],
)
def test_a_text_goes_in_both_spellings_whichever_is_typed_and_wherever(hosts, forgetter, written, typed):
    a, b, _ = hosts
    echo(a, {**FAILURE, "log": f"cannot use {written} today", "checkout": f"{HOME}/shop"})
    assert counts(a, b) == [1, 1]
    assert written not in logged(b)[0]["log"]
    assert hosts[forgetter].forget(text=typed).pending is None
    assert counts(*hosts) == [1, 1, 1]
    assert b"zebra" not in everything(a)
    assert all(logged(host)[0]["log"].startswith("cannot use ") for host in hosts)


def test_a_masked_spelling_spares_the_paths_of_other_people(hosts):
    a, b, _ = hosts
    echo(a, {**FAILURE, "log": f"no {HOME}/diary"}, {**FAILURE, "log": f"no {HOME}"})
    echo(b, {**FAILURE, "log": "no /home/fred/diary"})
    counts(a, b)
    a.forget(text=f"{HOME}/diary")
    a.forget(text="project/checkout")
    counts(a, b)
    assert {"no /home/fred/diary", "no ~"} < {event["log"] for event in logged(b)}
    assert markers(a) == ["a", "a"]


@pytest.mark.parametrize(
    ("fields", "chosen"),
    [
        ({"task_id": f"tidy {HOME}"}, lambda copy: {"task": copy["task_id"]}),
        ({"channel": f"{HOME}/inbox"}, lambda copy: {"where": "channel=~/inbox"}),
        ({}, lambda copy: {"where": f"id={copy['id']}"}),
        ({"session": "s", "time": "2099-01-01T00:00:00Z"}, lambda copy: {"session": "s"}),
    ],
)
def test_an_event_that_is_forgotten_by_its_copy_goes_at_home_too(hosts, fields, chosen):
    a, b, _ = hosts
    echo(a, {**ZEBRA, **fields}, FAILURE)
    assert counts(a, b) == [2, 2]
    assert b.forget(**chosen(logged(b)[0])).events == 1
    assert counts(*hosts) == [1, 1, 1]
    assert b"zebra" not in everything(a)
    assert markers(a) == ["b"]


def test_a_time_selects_everywhere_as_it_was_spelt_at_home(hosts):
    a, b, _ = hosts
    echo(a, {**ZEBRA, "time": 1700000000}, FAILURE)
    counts(a, b)
    a.forget(where="time=1700000000")
    assert counts(*hosts) == [1, 1, 1]


def test_an_event_of_a_clock_that_runs_ahead_goes_everywhere(hosts):
    a, b, _ = hosts
    a.record(**ZEBRA, session="s", time=time.time() + 1800)
    counts(a, b)
    b.forget(session="s")
    assert counts(*hosts) == [0, 0, 0]
    assert b"zebra" not in everything(a)


@pytest.mark.parametrize("forgetter", [0, 1])
def test_an_undated_line_is_as_old_at_home_as_its_copies(hosts, forgetter):
    a, b, _ = hosts
    echo(a, ZEBRA)
    os.utime(a.layout.log, (time.time() - 7200,) * 2)
    a.sync()
    echo(a, FAILURE)
    counts(a, b)
    assert hosts[forgetter].forget(before=time.time() - 3600).events == 1
    assert counts(*hosts) == [1, 1, 1]
    assert b"zebra" not in everything(a)


def test_a_text_that_stands_in_a_given_id_repeats_no_event(hosts):
    a, b, _ = hosts
    echo(a, FAILURE)
    counts(a, b)
    b.forget(text=logged(b)[0]["id"][-8:])
    assert counts(*hosts) == [1, 1, 1]


def test_forgetting_by_host_leaves_that_hosts_own_log(hosts):
    a, b, _ = hosts
    echo(a, FAILURE)
    counts(a, b)
    b.forget(where="host=a")
    assert counts(*hosts) == [1, 0, 0]


def test_a_text_that_is_refused_here_is_not_asked_of_the_others(hosts):
    a, b, _ = hosts
    echo(a, FAILURE)
    with pytest.raises(EkglogError, match="would wreck events"):
        a.forget(text="status")
    assert counts(a, b) == [1, 1]
    assert markers(a) == []


def test_what_is_forgotten_without_a_full_link_stays_local_and_says_so(broker, project, hosts):
    a, b, c = hosts
    echo(a, {**FAILURE, "session": "one"}, {**FAILURE, "session": "two"})
    counts(*hosts)
    assert "Every host" in run("forget", "--session", "one", "--dry-run", cwd=b.layout.root).stdout
    b.unlink()
    c.link(broker.url, project, host="c", pull_only=True)
    for host, name, cause in ((b, "one", "no longer linked"), (c, "two", "--pull-only")):
        warning = run("forget", "--session", name, "--yes", cwd=host.layout.root).stderr
        assert cause in warning and "sync" not in warning
        host.link(broker.url, project, host=Path(host.layout.root).name)
    assert counts(b, c, a) == [1, 1, 2]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([HOME, "/shop", "Wilma", r"C:\Users\wilma", "\\", "\\\\", "/", " ", "x", "@"])))
def test_the_pieces_of_a_text_make_up_both_its_spellings(parts):
    mask, text = mask_of({"checkout": f"{HOME}/shop"}, [], HOME), "".join(parts)
    pieces = mask.pieces(text)
    assert ("".join(old for old, _ in pieces), "".join(new for _, new in pieces)) == (text, mask.text(text))
