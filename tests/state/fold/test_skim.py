"""On a long backlog, a task's chains come out as the full fold has them, and the answer says that it is behind."""

import random
from contextlib import closing

import pytest

from ekglog import Workspace
from ekglog.core.system import locked
from ekglog.state.fold import follower, skim
from ekglog.state.log import tail
from ekglog.state.trackers.chains.queries import open_chains, streak_of
from tests.support import T0, error, line, model_call, run, run_json, shell, write

DAY = 86_400
SECRET_NAME = "PASSWORD=hunter2hunter2"
TASKS = ("a", "b", "c", "é", 7, " a ", SECRET_NAME, None, "s1/helper")
LOGS = ("disk full", "disk full", "sh: foo: not found", "429 rate limit")


@pytest.fixture(autouse=True)
def long_backlogs(monkeypatch):
    """Every backlog counts as long, and a query folds one small chunk of it."""
    for name in ("_LONG_BYTES", "_SHORTEST_TURN_SEC", "_TURN_SEC_PER_BYTE"):
        monkeypatch.setattr(follower, name, 0)
    monkeypatch.setattr(tail, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(skim, "_LATEST", 3)


def others(count, at=0):
    return [shell(at, f"make {number}", None, f"other{number % 9}") for number in range(count)]


def odd_lines(rng):
    """Yield lines out of order, in many spellings, whose ids recur under other tasks."""
    for number in range(500):
        names = {rng.choice(("task_id", "task_id", "TaskId")): rng.choice(TASKS)}
        names |= {"id": f"e{rng.randrange(40)}"} if rng.random() < 0.3 else {}
        names = {key: value for key, value in names.items() if value is not None}
        at, session = number * 20 - rng.choice((0, 0, 0, 900, 2 * DAY)), rng.choice(("s1", "s2", "s3", "s4"))
        log = rng.choice((*LOGS, None)) if number > 480 or rng.random() < 0.8 else None
        yield rng.choice(
            [shell(at, rng.choice(("foo", "make")), log, session, **names)] * 6
            + [line(at, status="error" if log else "ok", log=log, session=session, **names)] * 8
            + [model_call(at, "alpha", log, **names), line(at, kind="prompt", **names)]
            + [line(at, kind="reset", **names), b"junk\n", b'{"status":"err' + error(at, task_id="a")]
            + [line(ts=T0 + at, status="error", error=log, **names)]
        )
        if rng.random() < 0.002:
            yield shell(at + DAY, "ls", None, "late")
        yield from others(rng.randrange(3), at)


def chains_of(workspace, task, **about):
    def ask(store):
        found = open_chains(store.tables, skim.safe_name(task), store.newest, workspace.engine.settings)
        return store.newest, [(chain, streak_of(store.tables, chain)) for chain in found]

    return workspace.engine.read_within(ask, None, 0, **about)


@pytest.mark.parametrize("seed", range(12))
def test_the_chains_are_those_of_the_full_fold(ws, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(skim, "_MOST_REPLAYED", 1)
    lines, tasks = list(odd_lines(random.Random(seed))), ["a", "b", "é", "7", SECRET_NAME, "s1", "s2", "s1/helper"]
    read_before = seed % 3 * 300
    write(ws, *lines[:read_before])
    ws.status()
    write(ws, *lines[read_before:])
    with closing(Workspace(tmp_path / "full")) as full:
        write(full, *lines)
        wanted = [chains_of(full, task)[0] for task in tasks]
    assert [chains_of(ws, task, about=task) for task in tasks] == [(each, True) for each in wanted]
    assert any(chains for _, chains in wanted)


def test_the_newest_time_ends_a_chain_wherever_it_stands(ws):
    write(ws, *others(50), *(error(at) for at in range(3)), *others(50), *others(1, 9 * DAY), *others(200))
    advice = ws.advise("t1", at=T0)
    assert (advice.strikes, advice.behind) == (0, True)


def test_an_id_that_another_task_had_first_is_no_strike(ws):
    earlier = shell(0, "make", "disk full", "another", id="twice")
    write(ws, *others(50), earlier, *others(200), error(1, id="twice"), error(2, id="once"))
    advice = ws.advise("t1")
    assert (advice.strikes, advice.behind) == (1, True)


def test_ranks_know_of_a_provider_that_refused_long_ago_and_of_a_reset(ws):
    refusals = (model_call(0, name, "401 invalid x-api-key") for name in ("locked", "mended"))
    calls = (model_call(2, "busy") for _ in range(300))
    write(ws, *others(50), *refusals, line(1, kind="reset", provider="mended"), *calls)
    skimmed = ws.rank(at=T0 + 3)
    ws.sync()
    states = [{rank.name: rank.state for rank in ranks} for ranks in (skimmed, ws.rank(at=T0 + 3))]
    assert skimmed.behind and states == [{"busy": "ok", "mended": "ok", "locked": "cooling"}] * 2


def test_skimming_keeps_nothing_and_repeated_queries_bring_the_store_level(ws):
    write(ws, *others(200), *(error(at, id=f"e{at}") for at in range(3)))
    answers = [ws.advise("t1") for _ in range(30)]
    assert {advice.strikes for advice in answers} == {3}
    assert (answers[0].behind, answers[-1].behind) == (True, False)
    assert (ws.status().events, ws.status().duplicates) == (203, 0)


def test_it_does_not_wait_for_a_process_that_is_folding(ws):
    write(ws, error(0))
    ws.status()
    write(ws, *others(200), error(1))
    with locked(ws.layout.fold_lock):
        advice = ws.advise("t1")
    assert (advice.strikes, advice.behind) == (2, True)


def test_a_backlog_that_is_mostly_the_tasks_own_is_folded_for_good(ws):
    write(ws, *(error(at) for at in range(200)))
    advice = ws.advise("t1")
    assert (advice.strikes, advice.behind) == (200, False)


def test_the_commands_say_that_they_are_behind(ws):
    write(ws, error(0))
    ws.status()
    ws.close()
    write(ws, *others(40_000), model_call(0, "alpha"))
    with locked(ws.layout.fold_lock):
        assert run_json("rank")["behind"] and run_json("advise", "--task", "t1")["behind"]
        assert all("ekglog sync" in run(*words).stderr for words in (["rank", "--names"], ["advise", "--task", "t1"]))
