"""A quota cools the model that it belongs to, or the whole account."""

import pytest

from tests.support import T0, model_call, write

BILLING = "You exceeded your current quota, please check your plan and billing details."
VAGUE = "Daily limit reached."


def cooling(ws, *models):
    ranks = ws.rank([f"a/{model}" for model in models], at=T0 + 60)
    return {rank.name.removeprefix("a/") for rank in ranks if rank.state == "cooling"}


@pytest.mark.parametrize(
    ("model", "text"),
    [
        ("gpt-4o", "Rate limit reached for gpt-4o on requests per day (RPD). Add a payment method to your account."),
        ("llama-3.3-70b", "Rate limit reached for model `llama-3.3-70b` in organization `o` on tokens per day (TPD)"),
        ("gemini-2.5-pro", f"{BILLING} quotaId: GenerateRequestsPerDayPerProjectPerModel-FreeTier"),
        ("gpt-4.1", "Rate limit of 50 per 86400s exceeded for UserByModelByDay. Please wait 40000 seconds."),
        ("qwen/qwen3:free", "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock 1000 requests"),
        ("claude-opus-4-1", "Opus weekly limit reached"),
        ("gpt-5-codex", "You've hit your usage limit for GPT-5-Codex."),
        ("big", "Budget has been exceeded! Key exceeded budget for model=big"),
    ],
)
def test_an_error_about_one_model_cools_only_that(ws, model, text):
    write(ws, model_call(0, "a", text, model=model, task_id="t1"))
    assert cooling(ws, model, "other") == {model}
    advice = ws.advise("t1", candidates=[f"a/{model}", "a/other"], at=T0 + 5)
    assert advice.action == "switch_provider" and "a/other" in advice.message


@pytest.mark.parametrize(
    "text",
    [
        "Insufficient Balance",
        "This request requires more credits for model big-1",
        f"{BILLING} (insufficient_quota)",
        f"{BILLING} Received Model Group=big-1",
        "Key limit exceeded at https://api.example.com/models/big-1",
        "Incorrect API key provided for big-1",
        "账户余额不足",
    ],
)
def test_an_error_about_the_account_cools_a_sibling_that_just_worked(ws, text):
    write(ws, model_call(0, "a", model="small"), model_call(1, "a", text, model="big-1"))
    assert cooling(ws, "big-1", "small") == {"big-1", "small"}


@pytest.mark.parametrize(("worked_at", "cooled"), [(-5, {"big"}), (-7200, {"big", "small"})])
def test_a_vague_error_goes_by_whether_a_sibling_has_just_worked(ws, worked_at, cooled):
    write(ws, model_call(worked_at, "a", model="small"), model_call(0, "a", VAGUE, model="big"))
    assert cooling(ws, "big", "small") == cooled


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("text", "cooled"), [(VAGUE, {"big"}), (BILLING, {"big"}), ("Insufficient Balance", set())])
def test_a_siblings_later_success_frees_the_model_only_if_money_was_lacking(ws, text, cooled, order):
    write(ws, *[model_call(0, "a", text, model="big"), model_call(5, "a", model="small")][::order])
    assert cooling(ws, "big", "small") == cooled


def test_a_second_model_that_runs_out_shows_the_limit_to_be_the_accounts(ws):
    write(ws, *(model_call(0, "a", model=model) for model in ("big", "small", "tiny")))
    write(ws, model_call(1, "a", VAGUE, model="big"), model_call(2, "a", VAGUE, model="small"))
    assert cooling(ws, "big", "small", "tiny") == {"big", "small", "tiny"}
