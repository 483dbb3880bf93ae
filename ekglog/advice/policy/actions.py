"""From a situation to an action, and to the words for it. Messages state facts; they give no orders."""

from typing import NamedTuple

from ekglog.advice.policy.answers import Rank
from ekglog.advice.policy.reasons import MEMORY_LINKED
from ekglog.core.kinds import Action, Category, Kind
from ekglog.core.text import quoted, quoted_error
from ekglog.core.times import format_span
from ekglog.parse.signatures import Signature
from ekglog.state.trackers.chains.rows import Chain

_NO_WAY_ROUND = {
    Category.AUTH: ("provider_credentials_rejected", "credentials were rejected and no other provider is available"),
    Category.QUOTA: ("provider_quota_exhausted", "quota or credit is exhausted and no other provider is available"),
}
# For each category of a model call's error: what happened, and the action when no other provider can take over.
_PROVIDER_FAULTS = {
    Category.RATE_LIMIT: ("is rate-limited", Action.WAIT),
    Category.OVERLOADED: ("is overloaded", Action.WAIT),
    Category.QUOTA: ("is out of quota or credit", Action.ESCALATE),
    Category.AUTH: ("rejected the credentials", Action.ESCALATE),
    Category.MODEL_NOT_FOUND: ("does not offer that model", Action.CHANGE_APPROACH),
    Category.SERVER_ERROR: ("had a server error", Action.RETRY),
    Category.TIMEOUT: ("timed out", Action.RETRY),
    Category.NETWORK: ("could not be reached", Action.RETRY),
    Category.UNKNOWN: ("failed", Action.RETRY),
}
_REQUEST_FAULTS = {
    Category.CONTEXT_OVERFLOW: (
        Action.SHRINK_CONTEXT,
        "The request is too long for the model; only a shorter one can pass.",
    ),
    Category.CONTENT_FILTER: (
        Action.CHANGE_APPROACH,
        "A content filter blocked the request; it will block the same one again.",
    ),
    Category.BAD_REQUEST: (
        Action.CHANGE_APPROACH,
        "The request was refused as invalid; the same one will be refused again.",
    ),
}
_PASSING_TROUBLE = (Category.TIMEOUT, Category.NETWORK, Category.SERVER_ERROR)
_BOUND_TO_REPEAT = (Category.NOT_FOUND, Category.USAGE, Category.PERMISSION, Category.EDIT_MISMATCH, Category.AUTH)
# A whole task writes its code anew at each attempt, but a call only runs it again.
_BOUND_TO_REPEAT_IN_A_TOOL = (
    Category.TEST_FAILURE,
    Category.LINT_ERROR,
    Category.BUILD_ERROR,
    Category.EXCEPTION,
    Category.BAD_REQUEST,
    Category.CONTEXT_OVERFLOW,
    Category.CONTENT_FILTER,
    Category.MODEL_NOT_FOUND,
    Category.QUOTA,
)
_WORTH_A_WAIT = (Category.RATE_LIMIT, Category.OVERLOADED)


class Situation(NamedTuple):
    # None when the task has no chain for the error.
    chain: Chain | None
    signature: Signature | None
    strikes: int
    reason: tuple[str, ...]
    ranks: list[Rank]
    # The wait that the provider stated, if it has not run out.
    wait: float | None
    # The lesson about this very subject, if it has a fix.
    lesson: str | None
    # The words for the outage of a tool or host, if the error is part of one.
    outage: str | None
    # A provider is still refusing over credentials or quota.
    refused: bool
    # Another model of the provider that still works, where only one is out of quota.
    sibling: str | None
    is_one_model: bool

    @property
    def kind(self) -> str | None:
        """Return the kind of event that failed, if the task has a chain."""
        return self.chain.kind if self.chain else None


class Decision(NamedTuple):
    action: Action
    message: str
    reason: tuple[str, ...] = ()


def choose_action(situation: Situation) -> Decision:
    kind, signature, strikes, reason = situation.kind, situation.signature, situation.strikes, situation.reason
    if signature is None:
        return Decision(Action.PROCEED, "No open failure is on record.")
    error = quoted_error(signature.text)
    fix = situation.lesson
    if signature.category == Category.LOOP:
        message = f"The same calls have given the same results {_times(strikes)} in a row: {error}."
        return Decision(
            Action.ESCALATE, f"{message} Nothing is changing; it needs a different approach or a person.", reason
        )
    if reason:
        noted = ", and the notes record it as an earlier incident" if reason == MEMORY_LINKED else ""
        other = _other_provider(situation) if kind == Kind.LLM else None
        way_out = (
            f"{quoted(other, is_name=True)} is available" if other else "it needs a different approach or a person"
        )
        if situation.chain and situation.chain.denied:
            message = f"A rule has denied the same call {_times(strikes)}: {error}."
            return Decision(Action.ESCALATE, f"{message} It needs another way, or a person to allow it.", reason)
        tried = "The changes so far have" if situation.chain and situation.chain.changed else "Retrying has"
        remedy = situation.outage or fix or f"{tried} not helped; {way_out}."
        return Decision(Action.ESCALATE, f"The same error has come {_times(strikes)}{noted}: {error}. {remedy}", reason)
    if situation.outage:
        return Decision(Action.WAIT, situation.outage)
    if fix:
        return Decision(Action.CHANGE_APPROACH, fix)
    if kind != Kind.TOOL and signature.category in _REQUEST_FAULTS:
        return Decision(*_REQUEST_FAULTS[signature.category])
    if _is_provider_fault(situation, signature.category):
        return _about_provider(situation, signature.category)
    if not strikes:
        return Decision(Action.PROCEED, f"This task has no open failure with {error}.")
    failed = f"Failed {_times(strikes)} with {error}"
    if kind == Kind.LLM and signature.category in _NO_WAY_ROUND:
        return Decision(Action.RETRY, f"{failed}, but the provider has recovered since.")
    if signature.category in _WORTH_A_WAIT:
        return Decision(Action.WAIT, f"{failed}.{_stated(situation.wait)}")
    if signature.category in _BOUND_TO_REPEAT or (
        kind == Kind.TOOL and signature.category in _BOUND_TO_REPEAT_IN_A_TOOL
    ):
        return Decision(Action.CHANGE_APPROACH, f"{failed}; unchanged, it will fail again.")
    if signature.category == Category.CONFLICT and "lock" not in signature.text.lower():
        return Decision(Action.CHANGE_APPROACH, f"{failed}; it stands until it is resolved.")
    if strikes == 1 or signature.category in _PASSING_TROUBLE:
        return Decision(Action.RETRY, f"{failed}.")
    return Decision(Action.CHANGE_APPROACH, f"{failed}; another retry is unlikely to help.")


def _is_provider_fault(situation: Situation, category: Category) -> bool:
    kind = situation.kind
    if category in _NO_WAY_ROUND and not situation.refused:
        return False
    if kind == Kind.LLM:
        return category in _PROVIDER_FAULTS
    # Without a model call on record, a timeout or a refusal could as well be a tool's.
    sure = category in (*_WORTH_A_WAIT, Category.QUOTA, Category.MODEL_NOT_FOUND) or (
        category == Category.AUTH and kind is None
    )
    return kind != Kind.TOOL and (sure or (bool(situation.ranks) and category in (*_PASSING_TROUBLE, Category.AUTH)))


def _about_provider(situation: Situation, category: Category) -> Decision:
    happened, action = _PROVIDER_FAULTS[category]
    provider = situation.chain.provider if situation.chain else ""
    if situation.chain and category == Category.QUOTA and situation.is_one_model:
        provider = f"{provider}/{situation.chain.model}"
    fact = f"{quoted(provider, is_name=True) if provider else 'The provider'} {happened}"
    if other := _other_provider(situation):
        return Decision(Action.SWITCH_PROVIDER, f"{fact}; {quoted(other, is_name=True)} ranks best now.")
    if situation.wait is not None and category != Category.AUTH:
        return Decision(Action.WAIT, f"{fact}.{_stated(situation.wait)}")
    if action == Action.ESCALATE:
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
    whole = chain.category in (Category.AUTH, Category.QUOTA, Category.NETWORK) and not situation.is_one_model
    for name in ready:
        if name not in (provider, f"{provider}/{model}") and not (whole and name.startswith(f"{provider}/")):
            return name
    return situation.sibling


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _stated(wait: float | None) -> str:
    return "" if wait is None else f" The stated wait is {format_span(wait)}."
