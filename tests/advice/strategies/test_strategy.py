import itertools
import random
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.core.times import DAY
from ekglog.state.trackers.experience import reward_of
from tests.support import SEEDS, line, run, run_json, write

_tasks = itertools.count()
LEARNERS = ["q-learning", "sarsa", "actor-critic"]


def attempt(strategy, passed, task=None, at=0, **fields):
    fields = {"task_type": "bug", "task_id": task or f"t{next(_tasks)}", "log": None if passed else "no luck", **fields}
    return line(at, strategy=strategy, status="success" if passed else "error", **fields)


def trials(rng, rates, each=200, **fields):
    return [attempt(name, rng.random() < rate, **fields) for _ in range(each) for name, rate in rates.items()]


@pytest.mark.parametrize(("rates", "expected"), [({"a": 0.6, "b": 0.8}, "b"), ({"a": 0.7, "b": 0.7}, None)])
def test_the_better_of_two_is_named_and_neither_of_two_equals(ws, rates, expected):
    for seed in SEEDS:
        write(ws, *trials(random.Random(seed), rates, task_type=seed))
    assert sum(ws.strategy(str(seed)).strategy == expected for seed in SEEDS) >= 0.9 * len(SEEDS)


def test_it_abstains_on_thin_evidence_but_will_explore(ws):
    assert ws.strategy("bug").strategy is None
    write(ws, attempt("a", True), attempt("a", True), attempt("b", False))
    answer = run_json("strategy", "--task-type", "bug")
    assert (answer["strategy"], [option["strategy"] for option in answer["alternatives"]]) == (None, ["a", "b"])
    random.seed(1)
    draws = [ws.strategy("bug", explore=True, candidates=["c"]).strategy for _ in range(300)]
    assert draws.count("a") > draws.count("c") > draws.count("b") > 0


@pytest.mark.parametrize(("later", "each"), [(0, 120), (200 * DAY, 40)])
def test_recent_evidence_counts_for_more(ws, later, each):
    rng = random.Random(1)
    write(ws, *trials(rng, {"a": 0.9, "b": 0.3}), *trials(rng, {"a": 0.3, "b": 0.9}, each, at=later))
    assert ws.strategy("bug").strategy == "b"


def test_a_thin_leader_hides_no_winner_and_a_close_rival_is_admitted(ws):
    write(ws, *trials(random.Random(1), {"a": 0.7, "b": 0.7, "c": 0.1}), *[attempt("lucky", True)] * 3)
    answer = ws.strategy("bug")
    assert answer.strategy in "ab" and "may be as good" in answer.reasoning


def test_failing_sooner_wins_nothing_and_rewards_may_have_any_scale(ws):
    write(ws, *[attempt("quick", False, duration_ms=1), attempt("slow", False, duration_ms=1e7)] * 50)
    write(ws, *[attempt(name, True, task_type="x", reward=reward) for name, reward in (("a", 0.05), ("b", 0.09))] * 20)
    assert (ws.strategy("bug").strategy, ws.strategy("x").strategy) == (None, "b")


def test_a_strategy_that_has_failed_the_task_twice_is_not_named_again(ws):
    write(ws, *trials(random.Random(1), {"a": 0.9, "b": 0.7, "c": 0.3}), *[attempt("a", False, "stuck")] * 2)
    assert ws.advise("stuck").strategy == "b"


def test_an_agents_own_failures_outweigh_a_borrowed_winner(ws):
    write(
        ws,
        *trials(random.Random(1), {"a": 0.9, "b": 0.1}, agent="old"),
        *trials(random.Random(1), {"a": 0}, 20, agent="new"),
    )
    assert ws.strategy("bug", "new").strategy != "a"


def test_rewards():
    assert reward_of({"status": "error", "reward": 3}) == 3
    assert 1.1 > reward_of({"status": "success", "duration_ms": 10}) > reward_of({"status": "success"}) == 1
    assert -1.1 < reward_of({"status": "error", "duration_ms": 1e9}) < -1


def test_a_new_agent_borrows_until_its_own_outcomes_say_otherwise(ws):
    write(ws, *trials(random.Random(1), {"a": 0.85, "b": 0.55}, agent="old"))
    first = ws.strategy("bug", "new")
    assert (first.strategy, first.borrowed) == ("a", True) and "borrowed" in first.reasoning
    write(ws, *trials(random.Random(1), {"a": 0, "b": 1}, 10, agent="new"))
    assert (ws.strategy("bug", "new").strategy, ws.strategy("bug", "old").strategy) == ("b", "a")


def episodes(ws, play, count=400):
    rng = random.Random(3)
    for number in range(count):
        write(ws, *(attempt(name, passed, f"e{number}", reward=reward) for name, passed, reward in play(rng)))


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_the_learners_find_a_delayed_reward_that_counts_miss(ws, algorithm):
    def play(rng):
        if rng.random() < 0.5:
            return [("patch", True, 1) if rng.random() < 0.7 else ("patch", False, -1)]
        return [("study", False, -1), ("patch", True, 5)]

    episodes(ws, play)
    assert (ws.strategy("bug").strategy, ws.strategy("bug", algorithm=algorithm).strategy) == ("patch", "study")


def test_q_learning_walks_the_cliff_and_sarsa_does_not(ws):
    def play(rng):
        if rng.random() < 0.5:
            return [("inland", False, -1), ("walk", True, 3)]
        return [("edge", False, -1), ("slip", False, -30) if rng.random() < 0.25 else ("walk", True, 6)]

    episodes(ws, play)
    assert [ws.strategy("bug", algorithm=name).strategy for name in LEARNERS[:2]] == ["edge", "inland"]


def test_a_stuck_task_is_told_what_works_after_its_failure(ws):
    def play(rng):
        second = rng.choice(["quick", "deep"])
        return [("quick", True, 1)] if rng.random() < 0.8 else [("quick", False, -1), (second, second == "deep", None)]

    episodes(ws, play)
    write(ws, attempt("quick", False, "stuck"))
    advice = ws.advise("stuck")
    assert (advice.action, advice.strategy, ws.strategy(task="stuck").strategy) == ("change_approach", "deep", "deep")
    assert "`deep`" in advice.message and ws.overview()["tasks"]["stuck"]["strategy"] == "deep"


def calls(session, names, failing=False):
    return [line(0, session=session, tool=name, status="error" if failing else "success") for name in names]


def brier_scores(folder, seed, patterns_matter):
    """On later tasks, without the boost and with it."""
    rng, ws, later = random.Random(seed), Workspace(folder), {}
    for number in range(300):
        careful = rng.random() < 0.4
        passed = rng.random() < ((0.95 if careful else 0.5) if patterns_matter else 0.7)
        write(ws, *calls(number, rng.choices("uvwxyz", k=4) + list("abc" if careful else "cba")))
        if number < 240:
            write(ws, attempt("only", passed, task_id=None, session=number))
        else:
            later[str(number)] = passed
    scores = []
    for boost in (0, 0.3):
        Path(ws.layout.settings).write_text(f"pattern_boost = {boost}")
        told = {task: ws.strategy("bug", task=task).confidence for task in later}
        assert max(told.values()) <= ws.strategy("bug").confidence * (1 + boost) + 1e-9
        scores.append(sum((told[task] - passed) ** 2 for task, passed in later.items()))
    write(ws, *calls("failed", "abc", failing=True))
    assert ws.strategy("bug", task="failed").confidence == ws.strategy("bug").confidence
    ws.close()
    return scores


@pytest.mark.parametrize("patterns_matter", [True, False])
def test_the_boost_helps_where_patterns_matter_and_is_harmless_elsewhere(tmp_path, patterns_matter):
    plain, boosted = map(sum, zip(*(brier_scores(tmp_path / str(n), n, patterns_matter) for n in SEEDS), strict=True))
    assert boosted < 0.97 * plain if patterns_matter else boosted == pytest.approx(plain, rel=0.02)


def test_status_names_an_agent_with_no_outcomes(ws):
    write(ws, line(0, agent="quiet", tool="x", status="ok"), *[attempt("a", True, agent="good", id="once")] * 2)
    records = {agent.name: (agent.calls, agent.learned, bool(agent.remedy)) for agent in ws.status().agents}
    assert records == {"quiet": (1, 0, True), "good": (0, 1, False)} and "no outcomes" in run("status").stdout
