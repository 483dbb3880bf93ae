from pathlib import Path

import pytest

from ekglog.times import HOUR, parse_time
from tests.support import T0, log_of, model_call, shell, write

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
    assert (ws.advise("s1").action, ws.rank(["alpha"], at=T0)[0].state) == ("retry", "unknown")


def test_rejected_credentials_stay_in_the_files_until_a_success(ws):
    write(ws, model_call(0, "alpha", BAD_KEY), model_call(90 * 24 * HOUR, "beta"))
    ws.sync()
    assert "rejected the credentials" in Path(ws.layout.advice_md).read_text()
    assert '"auth"' in Path(ws.layout.advice_json).read_text()
    ws.record(provider="alpha", status="success")
    ws.sync()
    assert "credentials" not in Path(ws.layout.advice_md).read_text()
