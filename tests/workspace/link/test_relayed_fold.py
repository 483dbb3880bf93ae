"""What other hosts' events teach, and what stays one machine's."""

import os
import random

import pytest

from ekglog import Workspace
from ekglog.state.trackers import handover, incidents, notices, writers
from ekglog.state.trackers.providers import queries as providers
from ekglog.workspace.importing.importer import import_paths
from tests.support import T0, error, file_call, line, log_of, model_call, shell, write
from tests.workspace.link.travelling import HOME, ROOT, relay, relayed

NO_SCRIPT = 'npm error Missing script: "tests"'
BAD_KEY, DOWN = "401 invalid x-api-key", "503 Service Unavailable"


def taught(ws):
    return {lesson.subject: lesson.fix and lesson.fix.text for lesson in ws.lessons()}


def state(ws, at, name="acme"):
    return ws.rank([name], at=T0 + at)[0].state


def read(ws, question, *arguments):
    return ws.engine.read(lambda store: question(store.tables, *arguments))


def test_hosts_with_different_roots_teach_one_lesson_and_its_fix(ws):
    for at, home, root in ((0, HOME, f"{ROOT}/"), (50, "C:\\Users\\bob", "C:\\Users\\bob\\shop\\")):
        slash = root[-1]
        relay(
            ws,
            file_call(at, "Read", f"{root}lib{slash}cart.py", "File does not exist.", session=home),
            file_call(at + 1, "Read", f"{root}src{slash}cart.py", "source", session=home, status="success"),
            home=home,
            root=root[:-1],
        )
    os.utime(ws.layout.log, (1000, 1000))
    assert taught(ws) == {"lib/cart.py": "src/cart.py"}
    assert ws.lessons()[0].last_seen == "2026-03-01T10:00:50Z"


@pytest.mark.parametrize(
    ("command", "output", "subject"),
    [
        ("ls docs/api | head", "ls: docs/api: No such file or directory", "docs/api"),
        ("ruff check . | head -3", "a.py:1:1: F401 `os` imported but unused", "F401"),
        ("npm run tests 2>&1 | tail", NO_SCRIPT, "npm run tests"),
    ],
)
def test_a_mistake_that_a_pipe_hid_still_teaches(ws, command, output, subject):
    relay(ws, *(shell(at, command, output, session=f"s{at}", status="success") for at in (0, 1)))
    assert list(taught(ws)) == [subject]


def test_a_withheld_search_that_found_nothing_ends_no_lesson(ws):
    search = {"tool": "Glob", "args": {"pattern": "*", "path": "lib"}}
    relay(ws, *(line(at, session=f"s{at}", status="error", log="Path does not exist: lib", **search) for at in (0, 1)))
    relay(ws, line(5, session="c", status="success", log="No files found", **search))
    assert list(taught(ws)) == ["lib"]
    relay(ws, line(6, session="c", status="success", log="lib/a.py", **search))
    assert not taught(ws)


def test_arguments_and_strategies_are_learned_elsewhere(ws):
    for at in range(0, 300, 10):
        ask = {"session": f"s{at}", "tool": "forecast"}
        task = {"task_type": "deploy", "summary": "private"}
        relay(
            ws,
            line(at, status="error", log="invalid unit 'kelvin': must be celsius", args={"unit": "kelvin"}, **ask),
            line(at + 1, status="success", log="12", args={"unit": "celsius"}, **ask),
            line(at + 2, task_id=f"a{at}", status="success", strategy="canary", **task),
            line(at + 3, task_id=f"b{at}", status="error", strategy="all", **task),
        )
    assert list(taught(ws).values()) == ['unit: "celsius"']
    assert ws.strategy("deploy").strategy == "canary"


@pytest.mark.parametrize(
    ("command", "log"),
    [
        ("rg x", "bash: rg: command not found"),
        ("python a.py", "ModuleNotFoundError: No module named 'yaml'"),
        (".venv/bin/pytest", "bash: .venv/bin/pytest: No such file or directory"),
        ("grep -P x a", "grep: invalid option -- P"),
        ("cargo nextest run", "error: no such command: `nextest`"),
        (f"cat {HOME}/.npmrc", f"cat: {HOME}/.npmrc: No such file or directory"),
        ("cat /opt/x.conf", "cat: /opt/x.conf: No such file or directory"),
        ("gh pr list", "HTTP 401: Bad credentials"),
    ],
)
def test_one_machines_mistake_is_neither_taught_nor_ended_by_another(ws, command, log):
    relay(ws, *(shell(at, command, log, session=f"far{at}") for at in (0, 1)))
    assert not ws.lessons(all=True)
    write(ws, *(shell(at, command, log, session=f"own{at}") for at in (2, 3)))
    [lesson] = ws.lessons(all=True)
    assert lesson.state == ("minor" if command.startswith("cat ") else "current")
    relay(ws, *(shell(at, command, session=f"far{at}") for at in (8, 9)))
    relay(ws, line(10, kind="feedback", item=lesson.id, value="unhelpful"))
    assert [(each.state, each.sessions) for each in ws.lessons(all=True)] == [(lesson.state, 2)]
    write(ws, *(shell(at, command, session=f"own{at}") for at in (11, 12)))
    assert [each.state for each in ws.lessons(all=True)] == ["ended"]


def test_only_this_machines_feedback_releases_a_held_fix(ws):
    for at in (0, 10):
        steps = (("make gen", "fatal: stale cache"), ("sudo rm -rf cache", None), ("make gen", None))
        relay(ws, *(shell(at + n, *step, session=f"s{at}") for n, step in enumerate(steps)))
    [lesson] = ws.lessons()
    relay(ws, line(30, kind="feedback", item=lesson.id, value="helpful"))
    assert ws.lessons()[0].fix is None
    ws.feedback(lesson.id, "helpful")
    assert ws.lessons()[0].fix.text == "sudo rm -rf cache"


def test_a_providers_outage_and_its_end_are_shared(ws):
    relay(ws, model_call(0, "acme", DOWN))
    assert state(ws, 1) == "cooling"
    relay(ws, model_call(2, "acme"), host="server")
    relay(ws, model_call(1, "acme", DOWN), host="late")
    assert state(ws, 3) == "ok"


@pytest.mark.parametrize(
    ("name", "log"),
    [("acme", BAD_KEY), ("acme", "Your credit balance is too low"), ("acme", "Connection refused"), ("ollama", DOWN)],
)
def test_one_machines_refusal_neither_spreads_nor_is_ended_by_another(ws, name, log):
    relay(ws, *(model_call(at, name, log, task_id="far") for at in range(4)), model_call(7, name))
    assert state(ws, 4, name) != "cooling" and not read(ws, providers.alert_of, name)
    assert log == DOWN or not ws.advise("far", at=T0 + 4).should_escalate
    write(ws, model_call(5, name, log))
    alert = read(ws, providers.alert_of, name)
    relay(ws, model_call(6, name, DOWN), model_call(8, name), line(8, kind="reset", provider=name))
    assert state(ws, 9, name) == "cooling" and read(ws, providers.alert_of, name) == alert


@pytest.mark.parametrize(
    ("url", "log", "hosts", "outages"),
    [
        ("https://api.example.org", DOWN, "aaa", 1),
        ("https://api.example.org", "Connection refused", "aaa", 0),
        ("https://api.example.org", "Connection refused", "abc", 1),
        ("http://localhost:9000", DOWN, "abc", 0),
    ],
)
def test_a_tools_outage_is_shared_unless_it_is_one_machines(ws, url, log, hosts, outages):
    for at, host in enumerate(hosts):
        relay(ws, line(at, session=f"s{at}", tool="get", args={"url": url}, status="error", log=log), host=host)
    assert len(ws.overview(at=T0 + 5)["outages"]) == outages


@pytest.mark.parametrize("arrival", ["relayed", "imported", "own"])
def test_only_this_machines_escalations_reach_its_people(ws, tmp_path, arrival):
    origin = {"source": "hook", "agent": "codex", "host": "db1", "checkout": "/project/checkout"}
    lines = [shell(at, "make gen", "fatal: stale cache", **origin) for at in range(3)]
    if arrival == "imported":
        (tmp_path / "log.jsonl").write_bytes(b"".join(map(relayed, lines)))
        import_paths(ws, [tmp_path / "log.jsonl"], warn=print)
    else:
        (write if arrival == "own" else relay)(ws, *lines)
    assert ws.advise("s1", at=T0 + 3).strikes == 3
    signs = [
        read(ws, lambda tables: tables[incidents.INCIDENTS].newest()),
        read(ws, notices.notices_since, 0),
        read(ws, handover.stuck_in, "/project/checkout"),
        read(ws, writers.last_heard, "codex"),
    ]
    assert list(map(bool, signs)) == [arrival == "own"] * 4


def test_a_relayed_time_in_the_far_future_expires_nothing(ws):
    ws.record(task_id="t1", status="error", log="disk full")
    write(ws, error(None, task_id="far", time=4e9, relayed="shop"))
    assert ws.advise("t1").strikes == 1


def test_a_pass_from_before_the_link_ends_a_lesson_whose_failures_come_later(ws):
    write(ws, shell(100, "npm run tests", session="own"))
    assert not taught(ws)
    relay(ws, *(shell(at, "npm run tests", NO_SCRIPT, session=f"s{at}") for at in (0, 1)))
    assert not taught(ws)
    relay(ws, *(shell(at, "npm run tests", NO_SCRIPT, session=f"s{at}") for at in (200, 201)))
    assert list(taught(ws)) == ["npm run tests"]


STORIES = [
    [("npm run tests", NO_SCRIPT)],
    [("npm run tests", NO_SCRIPT), ("npm run test", None)],
    [("npm run tests", None)],
    [("cat lib/a.py", "cat: lib/a.py: No such file or directory"), ("cat src/a.py", None)],
    [("cat lib/a.py", None)],
    [("make gen", "fatal: stale cache"), ("npm ci", None), ("make gen", None)],
    [("make gen", "fatal: stale cache"), ("npm ci", None), ("make gen", "fatal: stale cache")],
    [("make gen", None)],
]


@pytest.mark.parametrize("seed", range(15))
def test_hosts_with_the_same_events_hold_the_same_lessons(tmp_path, seed):
    chance, events = random.Random(seed), []
    for session in range(24):
        host = chance.randrange(3)
        for command, log in chance.choice(STORIES):
            events.append((host, shell(len(events) * 10, command, log, session=f"s{session}")))
    held = []
    for me in range(3):
        ws = Workspace(tmp_path / str(me))
        queues = [[each if host == me else relayed(each) for by, each in events if by == host] for host in range(3)]
        write(ws, *queues[me])
        queues[me] = []
        while any(queues):
            taught(ws)
            queue, size = chance.choice([each for each in queues if each]), chance.randint(1, 8)
            write(ws, *queue[:size])
            del queue[:size]
        assert log_of(ws).read_bytes().count(b"\n") == len(events)
        held.append(taught(ws))
        ws.close()
    assert held[0] == held[1] == held[2]
