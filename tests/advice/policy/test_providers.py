import random
from pathlib import Path

import pytest

from benchmarks import routing
from ekglog.advice.policy.classic import classic_ranks
from ekglog.core.times import HOUR, parse_time
from ekglog.parse.signatures import explain
from tests.support import T0, line, log_of, model_call, shell, write

LIMITED = "429 rate limit exceeded"
DOWN = "500 internal server error"
BAD_KEY = "401 invalid API key"


def order(ws, *candidates, at, **options):
    return [rank.name for rank in ws.rank(candidates, at=T0 + at, **options)]


def cooldown_end(ws, candidate, at):
    retry_at = ws.rank([candidate], at=T0 + at)[0].retry_at
    return retry_at and parse_time(retry_at) - T0


@pytest.mark.parametrize("at", [1300, 1300 + 2 * HOUR, 400 * 24 * HOUR])
def test_fresh_failures_outweigh_old_successes(ws, at):
    write(ws, *(model_call(n, "alpha", DOWN if n >= 1000 else None) for n in range(1300)), model_call(0, "beta"))
    assert order(ws, "alpha", "beta", "gamma", at=at) == ["beta", "gamma", "alpha"]
    assert order(ws, "alpha", "beta", "gamma", at=at, policy="classic")[0] == "alpha"


def test_a_quiet_perfect_provider_beats_a_busy_flawed_one(ws):
    write(ws, *(model_call(n, "busy", DOWN if n % 10 == 0 else None) for n in range(1000)))
    write(ws, *(model_call(n * 200, "quiet") for n in range(5)))
    assert order(ws, "busy", "quiet", at=1000) == ["quiet", "busy"]


def test_latency_breaks_only_near_ties(ws):
    for n in range(50):
        write(ws, model_call(n, "slow", duration_ms=9000), model_call(n, "fast", duration_ms=300))
        write(ws, model_call(n, "flaky", DOWN if n % 10 == 0 else None, duration_ms=1))
    assert order(ws, "flaky", "slow", "fast", at=60) == ["fast", "slow", "flaky"]


def fail_on_return(ws, at, times, log=DOWN):
    """Fail at `at`, then each time the cooldown ends. Returns the end of the last."""
    for _ in range(times):
        write(ws, model_call(at, "alpha", log))
        at = cooldown_end(ws, "alpha", at) + 0.01
    return at


def prove(ws, gap=1):
    """A hundred successes of alpha, the last one `gap` seconds before time zero."""
    write(ws, *(model_call(gap * n, "alpha") for n in range(-100, 0)))


def test_a_lone_blip_costs_a_proven_provider_only_seconds(ws):
    prove(ws)
    write(ws, model_call(0, "alpha", DOWN), model_call(0, "beta", DOWN))
    assert (cooldown_end(ws, "alpha", 1), cooldown_end(ws, "beta", 1)) == (5, 30)


@pytest.mark.parametrize(("gap", "most"), [(1, 6), (60, 4)])
def test_a_dead_provider_is_soon_tried_only_hourly(ws, gap, most):
    prove(ws, gap)
    at = fail_on_return(ws, 0, most - 1)
    assert fail_on_return(ws, at, 1) - at > 0.85 * HOUR


def test_an_outage_does_not_cost_the_best_provider_its_place(ws):
    prove(ws, 60)
    at = fail_on_return(ws, 0, 7)
    write(ws, *(model_call(at - 100 + n, "beta", None if n % 20 else DOWN) for n in range(100)))
    assert order(ws, "beta", "alpha", at=at) == ["alpha", "beta"]
    write(ws, model_call(at, "alpha"))
    assert fail_on_return(ws, at + 1, 1) - at < 10


def test_a_provider_that_never_worked_is_not_excused(ws):
    at = fail_on_return(ws, 0, 5)
    write(ws, *(model_call(at - 100 + n, "beta", None if n % 4 else DOWN) for n in range(100)))
    assert order(ws, "alpha", "beta", at=at) == ["beta", "alpha"]


def test_cooldowns_grow_across_the_successes_of_a_brown_out_then_shrink(ws):
    prove(ws)
    at, lengths = 0, []
    for _ in range(6):
        lengths.append(fail_on_return(ws, at, 1) - at)
        at += lengths[-1] + 1
        write(ws, model_call(at - 1, "alpha"))
    assert lengths[0] < 10 and lengths[-1] > 120
    write(ws, *(model_call(at + n, "alpha") for n in range(10)))
    assert fail_on_return(ws, at + 10, 1) - at < 20


def test_many_failures_at_once_grow_the_cooldown_to_minutes_only(ws):
    write(ws, *[model_call(0, "alpha", DOWN)] * 100, *[model_call(0, "beta", DOWN, batch="b")] * 100)
    assert 30 == cooldown_end(ws, "beta", 1) < cooldown_end(ws, "alpha", 1) < 300


def test_an_untried_provider_ranks_between_a_flawless_and_a_mediocre_one(ws):
    write(ws, *(model_call(n, "mediocre", None if n % 10 else DOWN) for n in range(100)))
    write(ws, model_call(0, "slow", duration_ms=600_000))
    assert order(ws, "mediocre", "untried", "slow", at=100) == ["slow", "untried", "mediocre"]


def test_old_failures_fade(ws):
    for at, name in ((0, "alpha"), (48 * HOUR, "beta")):
        write(ws, *[model_call(at, name, DOWN)] * 20, *[model_call(48 * HOUR + 1, name)] * 20)
    write(ws, *[model_call(48 * HOUR + 1, "beta")] * 100)
    assert order(ws, "beta", "alpha", at=48 * HOUR + 2) == ["alpha", "beta"]


def test_the_order_of_arrival_does_not_change_the_rate(ws):
    calls = [(n * 600, None if n % 7 != 3 else DOWN) for n in range(50)]
    write(ws, *(model_call(at, "alpha", log) for at, log in calls))
    random.Random(0).shuffle(calls)
    write(ws, *(model_call(at, "beta", log) for at, log in calls))
    first, second = ws.rank(at=T0 + 30000)
    assert (first.score, first.reason) == (pytest.approx(second.score), second.reason)


@pytest.mark.parametrize(
    ("logs", "at", "reason"),
    [
        ([], 1, "no calls on record"),
        ([None], 1, "1 call lately, which succeeded"),
        ([None], 2 * HOUR, "1 call up to 2026-03-01T10:00:00Z, which succeeded"),
        ([DOWN] + [None] * 999, 1, "over 99% of about 1000 calls lately succeeded"),
        ([BAD_KEY], 1, "cooling after rejected credentials; 1 call lately, which failed"),
        (
            [None, None, DOWN, LIMITED],
            1,
            "cooling after 2 failures in a row, most recently a rate limit; 50% of about 4 calls lately succeeded",
        ),
        (
            [LIMITED + ", retry in 20s"],
            1,
            "waiting as the provider asked after a rate limit; 1 call lately, which failed",
        ),
    ],
)
def test_each_rank_says_why(ws, logs, at, reason):
    write(ws, *(model_call(0, "alpha", log) for log in logs))
    assert ws.rank(["alpha"], at=T0 + at)[0].reason == reason


@pytest.mark.parametrize(
    ("log", "wait", "end"), [(LIMITED, 12, 12), (LIMITED, 0.2, 5), (LIMITED, None, 30), ("402 no credits", 27, 900)]
)
def test_a_first_stated_wait_is_trusted_unless_the_fault_lasts(ws, log, wait, end):
    write(ws, model_call(0, "alpha", log, retry_after_sec=wait))
    assert cooldown_end(ws, "alpha", 1) == end


def test_a_cancelled_call_counts_for_nothing(ws):
    write(ws, model_call(0, "alpha", status="cancelled"))
    assert ws.rank(["alpha"], at=T0)[0].state == "unknown"


def test_a_reset_ends_every_penalty_but_an_old_one_none(ws):
    write(ws, *[model_call(0, "alpha", DOWN)] * 5, line(-2 * HOUR, kind="reset", provider="alpha"))
    assert cooldown_end(ws, "alpha", 1)
    write(ws, line(1, kind="reset", provider="alpha"))
    assert ws.rank(error=DOWN, at=T0 + 1) == ws.rank(at=T0 + 1)
    write(ws, model_call(2, "alpha", DOWN))
    assert cooldown_end(ws, "alpha", 2) == 32


def test_the_simulated_classic_policy_agrees_with_the_real_one():
    policy, events = routing.Classic(), []
    for number, request in enumerate(routing.make_world(0, (0.1, 0.3, 0.5), 60, 70).requests):
        name = routing.NAMES[number // 700 % 3]
        policy.observe(name, request.at, request.errors[name])
        events.append({"provider": name, "status": "error" if request.errors[name] else "success"})
        if number % 100 == 0:
            real = classic_ranks(events[-2000:], routing.NAMES, None)
            assert [(rank.name, rank.score) for rank in real] == [(n, policy.points[n]) for n in policy.order(request)]


def test_the_simulated_errors_have_the_intended_categories():
    categories = [explain(outage.error).category for outage in routing.OUTAGES]
    assert categories[1:] == ["overloaded", "rate_limit", "rate_limit", "quota"]
    assert categories[0] in ("server_error", "overloaded")


def test_ranks_fail_less_than_both_baselines_in_the_simulation():
    failed = routing.compare(routing.make_world(100, (0.01, 0.04, 0.10), 30, 96))
    assert failed["oracle"] < failed["ekglog"] < failed["fixed best"]
    assert failed["ekglog"] < 0.5 * min(failed["classic"], failed["fixed mean"])


def test_a_provider_lately_hit_by_the_error_drops_further(ws):
    write(
        ws, model_call(0, "alpha", DOWN), model_call(0, "beta", LIMITED), model_call(1, "alpha"), model_call(1, "beta")
    )
    assert order(ws, "alpha", "beta", at=5, error=DOWN) == ["beta", "alpha"]
    assert order(ws, "beta", "alpha", at=5, error=LIMITED) == ["alpha", "beta"]


def test_cooldowns_grow_to_an_hour_at_most(ws):
    at, lengths = 0, []
    for _ in range(10):
        write(ws, model_call(at, "alpha", DOWN))
        lengths.append(cooldown_end(ws, "alpha", at) - at)
        at += lengths[-1]
        assert ws.rank(["alpha"], at=T0 + at)[0].state == "ok"
    assert lengths == sorted(lengths) and lengths[0] < lengths[1] and lengths[-1] <= HOUR


def test_the_later_deadline_wins(ws):
    write(ws, model_call(0, "alpha", LIMITED, retry_after_sec=5000), model_call(1, "alpha", LIMITED + ", retry in 2s"))
    assert cooldown_end(ws, "alpha", 2) == 5000


@pytest.mark.parametrize(
    ("log", "cooling"),
    [
        (LIMITED, ["a/big"]),
        (BAD_KEY, ["a", "a/big", "a/new", "a/small"]),
        ("402 insufficient credits", ["a", "a/big", "a/new", "a/small"]),
        ("prompt is too long: 210000 tokens > 200000 maximum", []),
        ("400 unsupported parameter: temperature", []),
    ],
)
def test_who_is_benched(ws, log, cooling):
    write(ws, model_call(0, "a", model="small"), model_call(1, "a", log, model="big"))
    ranks = ws.rank(["a", "a/big", "a/new", "a/small"], at=T0 + 2)
    assert [rank.name for rank in sorted(ranks, key=lambda rank: rank.name) if rank.state == "cooling"] == cooling


def test_a_provider_cools_when_its_only_model_does(ws):
    write(ws, model_call(0, "a", LIMITED, model="big"))
    assert cooldown_end(ws, "a", 1)


def test_only_a_newer_success_or_a_reset_ends_a_cooldown(ws):
    write(ws, model_call(100, "alpha", BAD_KEY), model_call(50, "alpha"), model_call(100, "beta", BAD_KEY))
    assert cooldown_end(ws, "alpha", 101)
    write(ws, model_call(102, "alpha"), model_call(60, "alpha", BAD_KEY))
    ws.reset(provider="beta")
    assert [rank.state for rank in ws.rank(at=T0 + 103)] == ["ok", "ok"]


def test_with_all_benched_the_first_to_return_ranks_first(ws):
    write(ws, *(model_call(0, name, LIMITED, retry_after_sec=wait) for name, wait in (("a", 900), ("b", 200))))
    assert order(ws, "a", "b", at=1) == ["b", "a"]


def test_a_stand_in_time_starts_no_cooldown_in_a_rebuild(ws):
    write(ws, model_call(None, "alpha", DOWN))
    at = log_of(ws).stat().st_mtime
    assert ws.rank(at=at)[0].state == "cooling"
    ws.rebuild()
    assert ws.rank(at=at)[0].state == "cooling"
    log_of(ws).with_name("ekg").joinpath("first-seen.txt").unlink()
    ws.rebuild()
    assert ws.rank(at=at)[0].state == "ok"


@pytest.mark.parametrize(
    ("log", "alone", "with_another"),
    [
        (LIMITED, "wait", "switch_provider"),
        (DOWN, "retry", "switch_provider"),
        (BAD_KEY, "escalate", "switch_provider"),
        ("402 insufficient credits", "escalate", "switch_provider"),
        ("maximum context length is 8192 tokens", "shrink_context", "shrink_context"),
        ("blocked by content filtering policy", "change_approach", "change_approach"),
    ],
)
def test_each_category_leads_to_its_action(ws, log, alone, with_another):
    write(ws, model_call(0, "alpha", log, task_id="t1"))
    advice = ws.advise("t1", at=T0 + 1)
    assert (advice.action, advice.should_escalate, bool(advice.reason)) == (alone, *[alone == "escalate"] * 2)
    assert ws.advise("t1", candidates=["alpha", "beta"], at=T0 + 1).action == with_another


def test_a_stated_wait_replaces_the_backoff_until_it_runs_out(ws):
    write(ws, model_call(0, "alpha", LIMITED + ". Try again in 1m12.5s", task_id="t1"))
    assert [ws.advise("t1", at=T0 + at).retry_backoff_sec for at in (10, 80)] == [72.5, 30]
    write(ws, *[model_call(1, "alpha", LIMITED + ". Try again in 20m0s", task_id="t1")] * 3)
    assert [ws.advise("t1", at=T0 + at).retry_backoff_sec for at in (10, 2000)] == [1200, 300]


def test_a_tool_that_mentions_429_is_no_provider_error(ws):
    write(ws, shell(0, "pytest", "FAILED test_api.py::test_rate_limit - assert 200 == 429", provider="alpha"))
    assert (ws.advise("s1").action, ws.rank(["alpha"], at=T0)[0].state) == ("change_approach", "unknown")


def test_rejected_credentials_stay_in_the_files_until_a_success(ws):
    write(ws, model_call(0, "alpha", BAD_KEY), model_call(90 * 24 * HOUR, "beta"))
    ws.sync()
    assert "rejected the credentials" in Path(ws.layout.advice_md).read_text()
    assert '"auth"' in Path(ws.layout.advice_json).read_text()
    ws.record(provider="alpha", status="success")
    ws.sync()
    assert "credentials" not in Path(ws.layout.advice_md).read_text()
