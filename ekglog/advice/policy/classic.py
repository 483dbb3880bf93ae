"""The answers of ClawGo's EKG engine, exactly, from the last 2,000 events of the live log."""

from collections.abc import Sequence

from ekglog.advice.policy.answers import Advice, Rank
from ekglog.advice.policy.notes import MARKER, note_paths, read_note
from ekglog.advice.policy.reasons import ESCALATED_BACKOFF, MEMORY_LINKED, REPEATED
from ekglog.core.layout import Layout
from ekglog.core.text import one_line, safe_name
from ekglog.parse.signatures import explain, signature_id
from ekglog.parse.signatures.classic import GO_SPACE, classic_bytes, classic_signature
from ekglog.state.log.window import recent_events

Window = list[dict[str, str]]
_POINTS = {"success": 1.0, "suppressed": 0.2, "error": -1.0}


def classic_advice(
    layout: Layout, task: str, error: str | None, candidates: Sequence[str], threshold: int, at: float
) -> Advice:
    window = recent_events(layout.log)
    own = [event for event in window if _field(event, "task_id") == task.strip(GO_SPACE) != ""]
    if error is None:
        error = next((_error_of(event) for event in reversed(own) if _status(event) == "error"), "")
    strikes = count_strikes(own, error)
    advice = Advice(strikes=strikes, action="retry" if strikes else "proceed")
    advice.message = f"This task has {strikes} of {threshold} strikes for this error."
    if 0 < threshold - 1 <= strikes and _is_noted(layout, error, at):
        advice.reason = list(MEMORY_LINKED)
        advice.message = "This error has come again, and the notes record it as an incident."
    elif strikes >= threshold:
        advice.reason = list(REPEATED)
        advice.message = f"This task has hit the same error {strikes} times in a row."
    if advice.reason:
        advice.should_escalate, advice.action, advice.retry_backoff_sec = True, "escalate", ESCALATED_BACKOFF
    if error.strip():
        text = classic_signature(one_line(error, 5000))
        advice.signature = explain(error)._replace(id=signature_id(text), text=text)
    advice.providers = [rank.name for rank in classic_ranks(window, candidates, error)] if candidates else []
    return advice


def count_strikes(events: Window, error: str) -> int:
    """Going back through one task's events with this signature, the errors before the first other status."""
    wanted, strikes = classic_bytes(error), 0
    for event in reversed(events) if wanted else ():
        if classic_bytes(_error_of(event)) == wanted:
            if _status(event) != "error":
                break
            strikes += 1
    return strikes


def classic_ranks(window: Window, candidates: Sequence[str], error: str | None) -> list[Rank]:
    wanted = classic_bytes(error or "")
    scores: dict[str, float] = {}
    for event in window:
        if provider := _field(event, "provider"):
            points = _POINTS.get(_status(event), 0.0)
            if wanted and (own := classic_bytes(event.get("errsig", ""))):
                points *= 2.5 if own == wanted else 0.4
            scores[provider] = scores.get(provider, 0.0) + points
    ranks = [
        Rank(
            name=name if candidates else safe_name(name),
            score=scores.get(name, 0.0),
            state="ok" if name in scores else "unknown",
            reason="points in the classic window" if name in scores else "not in the classic window",
        )
        for name in dict.fromkeys(candidates or scores)
    ]
    return sorted(ranks, key=lambda rank: (-rank.score, rank.name))


def _is_noted(layout: Layout, error: str, at: float) -> bool:
    signature = classic_bytes(error).decode(errors="ignore")
    return any(MARKER.lower() in note and signature in note for note in map(read_note, note_paths(layout, at)))


def _field(event: dict[str, str], name: str) -> str:
    return event.get(name, "").strip(GO_SPACE)


def _status(event: dict[str, str]) -> str:
    return _field(event, "status").lower()


def _error_of(event: dict[str, str]) -> str:
    return event.get("errsig") or event.get("log", "")
