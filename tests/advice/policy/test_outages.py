import time

import pytest

from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.opening_brief import opening_brief
from ekglog.advice.policy.remarks import failure_remark
from ekglog.core.times import format_time
from ekglog.workspace.publish.advice_page import render_advice
from tests.support import T0, line, run, write

DOWN = "503 Service Unavailable"


def call(at, session, log=DOWN, tool="get_order", args=None, **fields):
    status = "error" if log else "success"
    return line(at, session=session, tool=tool, args=args or {"id": session}, status=status, log=log, **fields)


def failures(start=0, count=3, step=1, **fields):
    return b"".join(call(start + n * step, f"s{n}", **fields) for n in range(count))


def down(ws, at=10):
    return [outage["name"] for outage in ws.overview(at=T0 + at)["outages"]]


def ask(ws, question):
    return ws.engine.read(lambda store: question(Advisor(store, ws.layout, ws.engine.settings, time.time())))


def test_every_way_of_asking_tells_of_it_until_a_success(ws):
    now = time.time() - T0
    write(ws, failures(now - 10, 100, 0.1))
    verdict = ws.check("get_order", {"id": "new"}, task="new")
    assert verdict.verdict == "warn" and "`get_order` seems down for everyone: 100 sessions" in verdict.message
    assert ws.check("get_customer", {"id": "new"}).verdict == "allow"
    fresh, failed = ws.advise("new"), ws.advise("s0")
    assert (fresh.action, failed.action, ws.advise("new", DOWN).action) == ("proceed", "wait", "wait")
    assert failed.retry_at == verdict.retry_at == fresh.outages[0].retry_at
    brief = ask(ws, lambda advisor: opening_brief(advisor, ws.layout.root, "new", agent=None))
    remark = ask(ws, lambda advisor: failure_remark(advisor, "s99", T0))
    for text in (fresh.message, failed.message, brief.text, remark.text, render_advice(ws.overview())):
        assert text.count(verdict.message) == 1
    assert not any("down" in line.text for line in brief.lines)
    ws.record(kind="shown", task_id="s99", item=remark.item, value=remark.value)
    assert ask(ws, lambda advisor: failure_remark(advisor, "s99", T0)) is None
    write(ws, call(now + 1, "other", None))
    assert ws.check("get_order", {"id": "new"}).verdict == "allow"
    assert "get_order" not in ws.brief().text + ws.advise("new").message


@pytest.mark.parametrize(
    ("log", "status", "counts"),
    [
        ("HTTPStatusError: Server error '502 Bad Gateway' for url 'https://orders.example/1'", None, True),
        ("RuntimeError: upstream returned HTTP 500", None, True),
        ("connect ECONNREFUSED 10.0.0.4:443", None, True),
        ("ReadTimeout: timed out", None, True),
        ("429 Too Many Requests", None, True),
        ("The server is overloaded", None, True),
        ("backend not found", 503, True),
        ("404 Not Found", None, False),
        ("Order 503 not found", None, False),
        ("ValueError: amount must be under 500", None, False),
        ("Error: seat is unavailable", None, False),
        ("the timeout of 0 is invalid", 400, False),
        ("401 Unauthorized", None, False),
    ],
)
def test_only_outage_like_errors_count(ws, log, status, counts):
    write(ws, failures(log=log, http_status=status))
    assert down(ws) == ["get_order"] * counts


@pytest.mark.parametrize(
    "history",
    [
        [call(n, "s1", task_id=f"t{n}") for n in range(9)],
        [failures(count=2), call(3, "s7", None), call(4, "s8"), call(5, "s9")],
        [failures(-7200, step=3600)],
        [call(5, "s9", None), failures()],
        [failures(step=2), call(1, "s9", None)],
    ],
    ids=["one session", "a success between", "far apart", "failures logged late", "a success logged late"],
)
def test_weak_evidence_cools_nothing(ws, history):
    write(ws, *history)
    assert down(ws) == []


@pytest.mark.parametrize(
    ("tool", "args", "names"),
    [
        ("http_get", {"url": "https://me:pw@API.example.com:443/a?b"}, ["api.example.com"]),
        ("WebFetch", {"url": "https://example.com:8443/"}, ["example.com:8443"]),
        ("Bash", {"command": "curl -fsS https://example.com/a | jq ."}, ["example.com"]),
        ("WebSearch", {"query": "x"}, ["WebSearch"]),
        ("crm", {"endpoint": "/orders"}, ["crm"]),
        ("http_get", {"target": "somewhere"}, []),
        ("Bash", {"command": "npm install"}, []),
        ("Bash", {"command": "curl http://localhost:3000"}, []),
        ("Bash", {"command": "curl https://a.example https://b.example"}, []),
        ("Task", {"prompt": "x"}, []),
        ("mcp__playwright__browser_click", {"ref": "e1"}, []),
    ],
)
def test_a_general_tool_never_cools_as_a_whole(ws, tool, args, names):
    write(ws, failures(tool=tool, args=args))
    assert down(ws) == names


def test_a_host_is_down_for_every_tool_until_it_is_reset(ws):
    write(ws, failures(time.time() - T0 - 5, tool="http_get", args={"url": "https://a.example/x"}))
    assert ws.check("Bash", {"command": "wget https://a.example/y"}).verdict == "warn"
    assert ws.check("http_get", {"url": "https://b.example/x"}).verdict == "allow"
    run("reset", "--tool", "a.example")
    assert ws.check("http_get", {"url": "https://a.example/x"}).verdict == "allow"


def test_it_expires_and_grows_with_the_outage(ws):
    write(ws, failures(), call(-60, "earlier", None))
    assert (down(ws, 121), down(ws, 123)) == (["get_order"], [])
    write(ws, call(600, "s9"))
    assert (down(ws, 1199), down(ws, 1201)) == (["get_order"], [])
    write(ws, call(9000, "s10"))
    assert down(ws, 9001) == []


@pytest.mark.parametrize("wait", [20, 7200])
def test_a_stated_wait_is_honoured(ws, wait):
    write(ws, failures(retry_after_sec=wait))
    assert ws.advise("s0", at=T0 + 10).retry_at == format_time(T0 + 2 + wait)
    assert (down(ws, wait + 1), down(ws, wait + 3)) == (["get_order"], [])


def test_a_task_that_keeps_trying_still_escalates_and_one_with_another_error_does_not_wait(ws):
    write(ws, failures(), call(3, "s0"), call(4, "s0"), call(5, "s9", "404 Not Found"))
    advice = ws.advise("s0", at=T0 + 10)
    assert advice.should_escalate and "down for everyone" in advice.message
    assert ws.advise("s9", at=T0 + 10).action == "change_approach"


@pytest.mark.parametrize(
    ("error", "symptom"),
    [
        ("503 Service Unavailable while tracking the parcel of Jo Bloggs", "`503 Service Unavailable`"),
        ("TimeoutError: the search for Jo Bloggs timed out", "a timeout"),
        ("ConnectionRefusedError: connection refused (Jo Bloggs)", "a network error"),
        ("Jo Bloggs: the backend is unavailable", "a fault of the service"),
    ],
)
def test_other_tasks_hear_the_kind_of_failure_and_not_its_words(ws, error, symptom):
    write(ws, failures(log=error))
    (outage,) = ws.overview(at=T0 + 10)["outages"]
    assert f"the last with {symptom}." in outage["message"] and "Bloggs" not in str(outage)
