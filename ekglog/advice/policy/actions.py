"""From a situation to an action, and to the words for it. Messages state facts; they give no orders."""

from typing import NamedTuple

from ekglog.advice.lessons.rows import FixRow
from ekglog.advice.policy.answers import Outage, Rank
from ekglog.advice.policy.reasons import MEMORY_LINKED
from ekglog.advice.strategies.knowledge import Lead
from ekglog.core.text import quoted, quoted_error
from ekglog.core.times import format_span
from ekglog.parse.signatures import Signature
from ekglog.state.trackers.chains import OpenChain

_NO_WAY_ROUND = {
    "auth": ("provider_credentials_rejected", "credentials were rejected and no other provider is available"),
    "quota": ("provider_quota_exhausted", "quota or credit is exhausted and no other provider is available"),
}
# For each category of a model call's error: what happened, and the action when no other provider can take over.
_PROVIDER_FAULTS = {
    "rate_limit": ("is rate-limited", "wait"),
    "overloaded": ("is overloaded", "wait"),
    "quota": ("is out of quota or credit", "escalate"),
    "auth": ("rejected the credentials", "escalate"),
    "model_not_found": ("does not offer that model", "change_approach"),
    "server_error": ("had a server error", "retry"),
    "timeout": ("timed out", "retry"),
    "network": ("could not be reached", "retry"),
    "unknown": ("failed", "retry"),
}
_REQUEST_FAULTS = {
    "context_overflow": ("shrink_context", "The request is too long for the model; only a shorter one can pass."),
    "content_filter": ("change_approach", "A content filter blocked the request; it will block the same one again."),
    "bad_request": ("change_approach", "The request was refused as invalid; the same one will be refused again."),
}
_PASSING_TROUBLE = ("timeout", "network", "server_error")
_BOUND_TO_REPEAT = ("not_found", "usage", "permission", "edit_mismatch", "auth")
# A whole task writes its code anew at each attempt, but a call only runs it again.
_BOUND_TO_REPEAT_IN_A_TOOL = (
    "test_failure",
    "lint_error",
    "build_error",
    "exception",
    "bad_request",
    "context_overflow",
    "content_filter",
    "model_not_found",
    "quota",
)
_WORTH_A_WAIT = ("rate_limit", "overloaded")


class Situation(NamedTuple):
    # None when the task has no chain for the error.
    chain: OpenChain | None
    signature: Signature | None
    strikes: int
    reason: tuple[str, ...]
    ranks: list["Rank"]
    # The wait that the provider stated, if it has not run out.
    wait: float | None
    # The lesson about this very subject, if it has a fix.
    lesson: str | None
    # A provider is still refusing over credentials or quota.
    refused: bool
    # Another model of the provider that still works, where only one is out of quota.
    sibling: str | None
    is_one_model: bool
    # The words for the outage of a tool or host, if the error is part of one.
    outage: str | None

    @property
    def kind(self) -> str | None:
        """Return the kind of event that failed, if the task has a chain."""
        return self.chain.kind if self.chain else None

    @property
    def provider(self) -> str:
        return self.chain.provider if self.chain else ""


class Decision(NamedTuple):
    action: str
    message: str
    reason: tuple[str, ...] = ()


class Assessment(NamedTuple):
    """Holds a decision and the facts that go with it, from which the public `Advice` is made."""

    action: str
    message: str
    reason: tuple[str, ...]
    strikes: int
    # The wait before a retry in seconds, and its end in epoch seconds.
    backoff: float
    retry_at: float | None
    fix: FixRow | None
    # The outage that the error is part of, if any.
    outages: list["Outage"]
    # What is linked with an error that has no fix.
    leads: list["Lead"]
    # The candidates' names, the best first.
    providers: list[str]


def choose_action(situation: Situation) -> Decision:
    kind, signature, strikes, reason = situation.kind, situation.signature, situation.strikes, situation.reason
    if signature is None:
        return Decision("proceed", "No open failure is on record.")
    error = quoted_error(signature.text)
    fix = situation.lesson
    if signature.category == "loop":
        message = f"The same calls have given the same results {_times(strikes)} in a row: {error}."
        return Decision(
            "escalate", f"{message} Nothing is changing; it needs a different approach or a person.", reason
        )
    if reason:
        noted = ", and the notes record it as an earlier incident" if reason == MEMORY_LINKED else ""
        other = _other_provider(situation) if kind == "llm" else None
        way_out = (
            f"{quoted(other, is_name=True)} is available" if other else "it needs a different approach or a person"
        )
        if situation.chain and situation.chain.denied:
            message = f"A rule has denied the same call {_times(strikes)}: {error}."
            return Decision("escalate", f"{message} It needs another way, or a person to allow it.", reason)
        tried = "The changes so far have" if situation.chain and situation.chain.changed else "Retrying has"
        remedy = situation.outage or fix or f"{tried} not helped; {way_out}."
        return Decision("escalate", f"The same error has come {_times(strikes)}{noted}: {error}. {remedy}", reason)
    if situation.outage:
        return Decision("wait", situation.outage)
    if fix:
        return Decision("change_approach", fix)
    if kind != "tool" and signature.category in _REQUEST_FAULTS:
        return Decision(*_REQUEST_FAULTS[signature.category])
    if _is_provider_fault(situation, signature.category):
        return _about_provider(situation, signature.category)
    if not strikes:
        return Decision("proceed", f"This task has no open failure with {error}.")
    if kind == "llm" and signature.category in _NO_WAY_ROUND:
        return Decision("retry", f"Failed {_times(strikes)} with {error}, but the provider has recovered since.")
    if signature.category in _WORTH_A_WAIT:
        return Decision("wait", f"Failed {_times(strikes)} with {error}.{_stated(situation.wait)}")
    if signature.category in _BOUND_TO_REPEAT or (kind == "tool" and signature.category in _BOUND_TO_REPEAT_IN_A_TOOL):
        return Decision("change_approach", f"Failed {_times(strikes)} with {error}; unchanged, it will fail again.")
    if signature.category == "conflict" and "lock" not in signature.text.lower():
        return Decision("change_approach", f"Failed {_times(strikes)} with {error}; it stands until it is resolved.")
    if strikes == 1 or signature.category in _PASSING_TROUBLE:
        return Decision("retry", f"Failed {_times(strikes)} with {error}.")
    return Decision("change_approach", f"Failed {_times(strikes)} with {error}; another retry is unlikely to help.")


def _is_provider_fault(situation: Situation, category: str) -> bool:
    kind = situation.kind
    if category in _NO_WAY_ROUND and not situation.refused:
        return False
    if kind == "llm":
        return category in _PROVIDER_FAULTS
    # Without a model call on record, a timeout or a refusal could as well be a tool's.
    sure = category in (*_WORTH_A_WAIT, "quota", "model_not_found") or (category == "auth" and kind is None)
    return kind != "tool" and (sure or (bool(situation.ranks) and category in (*_PASSING_TROUBLE, "auth")))


def _about_provider(situation: Situation, category: str) -> Decision:
    happened, action = _PROVIDER_FAULTS[category]
    provider = situation.provider
    if situation.chain and category == "quota" and situation.is_one_model:
        provider = f"{provider}/{situation.chain.model}"
    fact = f"{quoted(provider, is_name=True) if provider else 'The provider'} {happened}"
    if other := _other_provider(situation):
        return Decision("switch_provider", f"{fact}; {quoted(other, is_name=True)} ranks best now.")
    if situation.wait is not None and category != "auth":
        return Decision("wait", f"{fact}.{_stated(situation.wait)}")
    if action == "escalate":
        if situation.is_one_model:
            return Decision(action, f"{fact}. It needs another model, or a person.", _NO_WAY_ROUND[category])
        return Decision(
            action, f"{fact}, and no other provider is available. It needs a person.", _NO_WAY_ROUND[category]
        )
    return Decision(action, f"{fact}.")


def _other_provider(situation: Situation) -> str | None:
    """Return the best candidate that is not cooling and is not the one that failed."""
    chain = situation.chain
    ready = [rank.name for rank in situation.ranks if rank.state != "cooling"]
    if chain is None or not chain.provider:
        return ready[0] if ready and len(situation.ranks) > 1 else None
    provider, model = chain.provider, chain.model
    whole = chain.category in ("auth", "quota", "network")
    for name in ready:
        if name not in (provider, f"{provider}/{model}") and not (whole and name.startswith(f"{provider}/")):
            return name
    return situation.sibling


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _stated(wait: float | None) -> str:
    return "" if wait is None else f" The stated wait is {format_span(wait)}."
