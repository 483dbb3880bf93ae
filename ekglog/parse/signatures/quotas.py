"""Reads from an error whose quota has run out."""

import re

from ekglog.parse.signatures.category_phrases import SearchText

# A cap on one model often comes with an offer to sell more, and a lack of money may name the model that was asked for.
_SCOPES = """
[model] per/by model | per base model | requests/tokens/models per day | budget/quota/limit for model
[account]
balance | credit/credits/funds | insufficient quota | payment required | spend/spending | budget | suspended
arrearage/arrears/unpaid/overdue | plan/subscription/trial * expired/ended | all models | 余额 | 欠费 | 充值
[model] this/that/for/on/another/different model | model quota/limit/specific | switch models | 该模型
[likely account] billing | key | account | 账户
"""
# An address, and the note that LiteLLM's router adds, name the model in errors of every kind.
_ASIDES = r"://\S*|Received Model Group.*"


def quota_scope(text: str, model: str) -> str | None:
    """Return "model", "account" or "likely account", or None if the error does not say."""
    text = re.sub(_ASIDES, "", text)
    words, name = SearchText(text), SearchText(model.rpartition("/")[2].partition(":")[0]).joined.split()
    scope = words.first(_SCOPES)
    # A limit may go by the model's family, as in "Opus weekly limit". The first word of a name is the whole brand.
    by_family = any(re.search(rf" {word} (?:\w+ly )?(?:limit|quota) ", words.joined) for word in name[1:])
    return "model" if scope != "account" and (by_family or f" {' '.join(name)} " in words.joined) else scope
