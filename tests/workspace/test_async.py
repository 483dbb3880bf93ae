"""`AsyncWorkspace`, and queries with a timeout. A held lock stands for slow work, so that nothing is timed."""

import asyncio
import inspect
import json
import os
import pickle
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from ekglog import AsyncWorkspace, EkglogError, Workspace
from ekglog.advice.policy.answers import as_json
from ekglog.core.system import locked
from ekglog.state.fold import follower
from ekglog.state.log import tail

QUERIES = {
    "advise": ("t",),
    "rank": (["alpha"],),
    "check": ("bash", {"command": "make"}),
    "brief": (),
    "lessons": (),
    "overview": (),
    "similar": ("refund",),
    "strategy": ("deploy",),
    "patterns": (),
    "insights": (),
    "stats": (),
}


def fail(ws, times=3):
    for _ in range(times):
        ws.record(task_id="t", status="error", log="disk full")


def logged(ws):
    return [json.loads(line) for line in Path(ws.layout.log).read_text().splitlines()]


def is_behind(answer):
    return answer.behind if isinstance(answer, list) else as_json(answer)["behind"]


def wait_for_catching_up():
    for thread in threading.enumerate():
        if thread.name == "ekglog-catch-up":
            thread.join()


@contextmanager
def long_query(ws):
    begun, may_end = threading.Event(), threading.Event()
    thread = threading.Thread(target=ws.engine.read, args=(lambda _: (begun.set(), may_end.wait(60)),))
    thread.start()
    begun.wait()
    try:
        yield
        assert thread.is_alive()
    finally:
        may_end.set()
        thread.join()


def test_every_public_method_has_its_twin(ws):
    twin = AsyncWorkspace(ws)
    for blocking, asynchronous in ((ws, twin), (ws.template, twin.template)):
        for name in {name for name in dir(type(blocking)) if name[0] != "_"} - {"template", "track"}:
            assert inspect.iscoroutinefunction(getattr(asynchronous, name)), name
            assert inspect.signature(getattr(asynchronous, name)) == inspect.signature(getattr(blocking, name))
    assert pickle.loads(pickle.dumps(twin)).layout.root == ws.layout.root


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_says_that_it_is_behind_while_the_fold_is_locked(ws, name):
    ask = getattr(ws, name)
    assert not is_behind(ask(*QUERIES[name], timeout=60))
    fail(ws)
    with locked(ws.layout.fold_lock):
        assert is_behind(ask(*QUERIES[name], timeout=0.01))
    wait_for_catching_up()
    assert not is_behind(ask(*QUERIES[name], timeout=0))


def test_what_is_folded_answers_while_another_query_holds_the_engine(ws):
    fail(ws)
    with long_query(ws):
        level = ws.advise("t", timeout=0.01)
        fail(ws, 1)
        behind = ws.advise("t", timeout=0.01)
    wait_for_catching_up()
    with long_query(ws):
        later = ws.advise("t", timeout=0)
    assert [(each.strikes, each.behind) for each in (level, behind, later)] == [(3, False), (3, True), (4, False)]


def test_a_half_rebuilt_store_gives_no_escalation_that_was_resolved(ws, monkeypatch):
    fail(ws, 40)
    ws.reset(task="t")
    assert ws.advise("t").action == "proceed"
    monkeypatch.setattr(tail, "CHUNK_BYTES", 1000)
    other = Workspace(ws.layout.root)
    other.engine.start_over()
    with pytest.raises(follower.Behind):
        other.engine.read(lambda _: None, deadline=0)
    other.close()
    with locked(ws.layout.fold_lock):
        advice = ws.advise("t", timeout=0.01)
    assert (advice.action, advice.behind) == ("proceed", True)
    advice = ws.advise("t", timeout=60)
    assert (advice.action, advice.behind) == ("proceed", False)


def test_a_timed_query_mends_a_damaged_store(ws):
    fail(ws)
    ws.engine.read(lambda store: (store.connection.execute("DROP TABLE task_terms"), store.connection.commit()))
    assert not ws.similar("disk", timeout=60).behind
    assert ws.advise("t", timeout=60).strikes == 3


def test_a_workspace_with_no_log_is_not_behind(tmp_path):
    assert not Workspace(tmp_path / "none").advise("t", timeout=0).behind


@pytest.mark.parametrize("timeout", [-1, float("nan"), "1", True])
def test_a_bad_timeout_is_refused(ws, timeout):
    with pytest.raises(EkglogError, match="number of seconds"):
        ws.advise("t", timeout=timeout)
    with pytest.raises(EkglogError, match="number of seconds"):
        asyncio.run(AsyncWorkspace(ws).advise("t", timeout=timeout))


def test_records_and_timed_queries_pass_waiting_queries_which_can_be_cancelled(ws):
    twin = AsyncWorkspace(ws)

    async def main():
        with long_query(ws):
            waiting = [asyncio.create_task(twin.advise("t")) for _ in range(40)]
            await asyncio.sleep(0)
            await twin.record(task_id="t", status="error", log="disk full", timeout=5)
            assert (await twin.advise("t", timeout=0.01)).behind
            for task in waiting[:-1]:
                task.cancel()
        assert (await waiting[-1]).strikes == 1

    asyncio.run(main())
    assert logged(ws)[0]["timeout"] == 5


def test_cancelled_records_and_blocks_are_written_in_order(ws):
    twin = AsyncWorkspace(ws)

    async def main():
        entered = asyncio.Event()

        async def block():
            async with twin.track(task_id="block") as call:
                call.set(tokens_out=7)
                entered.set()
                await asyncio.Event().wait()

        tracked = asyncio.create_task(block())
        await entered.wait()
        records = [asyncio.create_task(twin.record(task_id=f"t{n}", status="success")) for n in range(30)]
        await asyncio.sleep(0)
        for task in (*records, tracked):
            task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await tracked

    asyncio.run(main())
    *records, block = logged(ws)
    assert [event["task_id"] for event in records] == [f"t{n}" for n in range(30)]
    assert (block["status"], block["tokens_out"]) == ("cancelled", 7)


def test_it_works_on_both_sides_of_a_fork(ws):
    twin = AsyncWorkspace(ws)

    async def strike():
        await twin.record(task_id="t", status="error", log="disk full")
        return (await asyncio.wait_for(twin.advise("t", timeout=20), 30)).strikes

    assert asyncio.run(strike()) == 1
    fail(ws, 1)
    ws.advise("t", timeout=0)
    if not (child := os.fork()):
        strikes = 0
        try:
            strikes = asyncio.run(strike())
        finally:
            os._exit(strikes)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
    assert asyncio.run(strike()) == 4
