"""Finds recommendations and anti-patterns: what goes with success or failure by more than chance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ekglog.base.config import Settings
from ekglog.base.text import quoted
from ekglog.calls.work import SESSION_TYPES, session_type
from ekglog.insights.findings import EXAMPLES, Insight, impact_of, insight_id, pattern_id, spelled
from ekglog.insights.history import Session
from ekglog.insights.patterns import Names, Tally, is_run_of_one_tool
from ekglog.insights.significance import (
    Comparison,
    Strata,
    by_size,
    clustered_p_value,
    discovery_cutoff,
    poisson_surprise,
)

_GOOD = 0.8
_BAD = 0.5
_FEWEST_SESSIONS = 5
_MOST_STORIES = 12
_OPENINGS = {"code": "running code", "file": "file work", "research": "research"}


def _type_of(rate: float, base_rate: float | None) -> str | None:
    if base_rate is None:
        return None
    if rate >= _GOOD and rate > base_rate:
        return "recommendation"
    return "anti-pattern" if rate < _BAD and rate < base_rate else None


def outcome_strata(sessions: list[Session]) -> Strata[Session]:
    """Group the sessions by length, since long ones hold more patterns and fail more."""
    passed = {session: session.passed for session in sessions if session.passed is not None and session.calls}
    return Strata(passed, by_size({session: session.summary.calls for session in passed}))


def associations(sessions: list[Session], tallies: dict[Names, Tally], settings: Settings) -> list[Insight]:
    """Return what goes with success or failure. Every hypothesis counts towards one limit on false discoveries."""
    strata = outcome_strata(sessions)
    varied = {names: found for names, found in tallies.items() if not is_run_of_one_tool(names)}
    openings: dict[str, list[Session]] = {name: [] for name in SESSION_TYPES}
    for session in strata.passed:
        openings[session_type(((call.name, call.kind) for call in session.calls), settings)].append(session)
    groups: dict[Names | str, list[Session]] = {names: list(found.sessions) for names, found in varied.items()}
    groups.update((name, openings[name]) for name in _OPENINGS)
    compared = {key: strata.compare(group) for key, group in groups.items()} if strata.passed else {}
    compared = {key: result for key, result in compared.items() if result.size >= _FEWEST_SESSIONS}
    by_calls = dict(_compare_last_calls(sessions, varied))
    cutoff = discovery_cutoff(result.p_value for result in (*compared.values(), *by_calls.values()))
    return [*_stories(strata, groups, compared, cutoff), *_call_stories(sessions, varied, by_calls, cutoff)]


def _stories(
    strata: Strata[Session],
    groups: dict[Names | str, list[Session]],
    compared: dict[Names | str, Comparison],
    cutoff: float,
) -> Iterator[Insight]:
    """Yield the findings, strongest first. A pattern counts only if it holds once the stronger are allowed for."""
    significant = [key for key, result in compared.items() if result.p_value <= cutoff]
    told = 0
    for key in sorted(significant, key=lambda key: (compared[key].p_value, str(key))):
        if told and strata.compare(groups[key]).p_value > cutoff:
            continue
        if type_ := _type_of(compared[key].rate, compared[key].base_rate):
            yield _outcome_insight(type_, key, compared[key], groups[key], strata)
        if type_ or not isinstance(key, str):
            strata = strata.split(groups[key])
            told += 1
        # Where one of its tools goes with the outcome by itself, other patterns with that tool say the same.
        for name in () if isinstance(key, str) else dict.fromkeys(key):
            users = [session for session in strata.passed if any(call.name == name for call in session.calls)]
            if strata.compare(users).p_value <= cutoff:
                strata = strata.split(users)
        if told == _MOST_STORIES:
            return


def _outcome_insight(
    type_: str, key: Names | str, result: Comparison, group: list[Session], strata: Strata[Session]
) -> Insight:
    good, base_rate = type_ == "recommendation", result.base_rate or 0.0
    if isinstance(key, str):
        subject, doing = f"Opening with {_OPENINGS[key]}", f"that opened with {_OPENINGS[key]}"
        advice = f"Seed sessions with a `{key}` template." if good else "Try opening sessions another way."
    else:
        subject, doing = spelled(key), "with this sequence"
        advice = "Prefer it where it fits." if good else "When it comes up, stop and check the approach."
    failures = sum(not passed for passed in strata.passed.values())
    at_stake = abs(result.rate - base_rate) * result.size
    return Insight(
        id=insight_id("opening", key) if isinstance(key, str) else insight_id(*key),
        type=type_,
        title=f"{subject} goes with {'success' if good else 'failure'}",
        description=f"Of {result.size} sessions {doing}, {result.rate:.0%} succeeded, against {base_rate:.0%} "
        f"of others of similar length. {advice}",
        impact=impact_of(at_stake / (failures + (at_stake if good else 0))),
        sequence=[] if isinstance(key, str) else list(key),
        evidence={
            "basis": "outcome",
            "sessions": result.size,
            **_rates(result),
            "examples": [session.name for session in group if session.passed is good][:EXAMPLES],
            **({"session_type": key} if isinstance(key, str) else {"pattern": pattern_id(key)}),
        },
    )


def _rates(result: Comparison) -> dict[str, float]:
    return {
        "success_rate": round(result.rate, 4),
        "base_rate": round(result.base_rate or 0.0, 4),
        "p_value": float(f"{result.p_value:.2g}"),
    }


def _compare_last_calls(sessions: list[Session], tallies: dict[Names, Tally]) -> Iterator[tuple[Names, Comparison]]:
    """Compare how often a call fails at the end of each sequence and elsewhere, in sessions with no outcome."""
    calls: Counter[str] = Counter()
    failures: Counter[str] = Counter()
    for session in sessions:
        if session.passed is None:
            calls.update(call.name for call in session.calls)
            failures.update(call.name for call in session.calls if call.failed)
    for names, found in tallies.items() if failures else ():
        counts = [here for session, here in found.sessions.items() if session.passed is None]
        times, failed = sum(here.times for here in counts), sum(here.last_call_failed for here in counts)
        elsewhere = calls[names[-1]] - times
        if len(counts) >= max(_FEWEST_SESSIONS, len(found.sessions) / 2) and elsewhere >= _FEWEST_SESSIONS:
            overall = failures[names[-1]] / calls[names[-1]]
            # Calls in one session are alike, so each session is one observation.
            p_value = clustered_p_value(here.last_call_failed - here.times * overall for here in counts)
            # A run of passes proves nothing where passing is the rule.
            if failed < times * overall:
                p_value = max(p_value, poisson_surprise(failed, times * overall))
            yield names, Comparison(times, 1 - failed / times, 1 - (failures[names[-1]] - failed) / elsewhere, p_value)


def _call_stories(
    sessions: list[Session], tallies: dict[Names, Tally], compared: dict[Names, Comparison], cutoff: float
) -> Iterator[Insight]:
    failures = sum(session.summary.failed for session in sessions if session.passed is None)
    told: set[str] = set()
    for names, result in sorted(compared.items(), key=lambda item: (item[1].p_value, item[0])):
        type_, found, base_rate = _type_of(result.rate, result.base_rate), tallies[names], result.base_rate or 0.0
        good = type_ == "recommendation"
        # Sequences that end in the same call tell one story.
        if result.p_value > cutoff or not type_ or names[-1] in told:
            continue
        if good and found.clean < _GOOD * found.frequency:
            continue
        told.add(names[-1])
        last = quoted(names[-1], 50)
        yield Insight(
            id=insight_id(*names),
            type=type_,
            title=f"{spelled(names)} goes with {'fewer' if good else 'more'} errors",
            description=f"At the end of this sequence {last} passed {result.rate:.0%} of {result.size} times, against "
            f"{base_rate:.0%} elsewhere. {'Prefer this order.' if good else 'Look for a step that it is missing.'}",
            impact=impact_of(abs(result.rate - base_rate) * result.size / failures),
            sequence=list(names),
            evidence={
                "basis": "calls",
                "sessions": len(found.sessions),
                "occurrences": result.size,
                **_rates(result),
                "examples": [session.name for session in found.sessions][:EXAMPLES],
                "pattern": pattern_id(names),
            },
        )
