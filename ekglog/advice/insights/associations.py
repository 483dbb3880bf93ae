"""Finds recommendations and anti-patterns: what goes with success or failure by more than chance."""

from collections import Counter
from collections.abc import Iterator

from ekglog.advice.insights.findings import EXAMPLES, Insight, impact_of, insight_id, pattern_id, spelled
from ekglog.advice.insights.history import Session
from ekglog.advice.insights.patterns import Names, Tally, is_run_of_one_tool
from ekglog.advice.insights.significance import Comparison, Strata, by_size, discovery_cutoff
from ekglog.core.text import quoted

_GOOD = 0.8
_BAD = 0.5
_FEWEST_SESSIONS = 5
_MOST_STORIES = 12
_EVERYDAY_KINDS = ("read", "search", "inspect", "edit", "wait")


def associations(sessions: list[Session], tallies: dict[Names, Tally]) -> Iterator[Insight]:
    """Yield what goes with success or failure, strongest first. All hypotheses share one limit on false discoveries."""
    passed = {session: session.passed for session in sessions if session.passed is not None and session.calls}
    # Long sessions hold more patterns and fail more, so each is compared with those of its length.
    strata = by_length = Strata(passed, by_size({session: session.summary.calls for session in passed}))
    groups = {key: list(found.sessions) for key, found in tallies.items() if passed and not is_run_of_one_tool(key)}
    compared = {key: each for key in groups if (each := strata.compare(groups[key])).size >= _FEWEST_SESSIONS}
    cutoff, told = discovery_cutoff(result.p_value for result in compared.values()), 0
    for key, result in sorted(compared.items(), key=lambda item: (item[1].p_value, str(item[0]))):
        if result.p_value > cutoff or told == _MOST_STORIES:
            return
        # A pattern counts only if it holds once the stronger are allowed for.
        if strata.compare(groups[key]).p_value > cutoff:
            continue
        if type_ := _type_of(result, tallies[key]):
            # A bare sequence must not use up a story that another can tell with an action.
            if not (advice := _advice(type_, key, groups[key], by_length)):
                continue
            yield _outcome_insight(type_, key, result, groups[key], strata, advice)
        strata, told = strata.split(groups[key]), told + 1
        # Where one of its tools goes with the outcome by itself, other patterns with that tool say the same.
        for users in (_users(name, by_length) for name in dict.fromkeys(key)):
            if strata.compare(users).p_value <= cutoff:
                strata = strata.split(users)


def _type_of(result: Comparison, found: Tally) -> str | None:
    if result.base_rate is None:
        return None
    if result.rate >= _GOOD and result.rate > result.base_rate:
        return "recommendation"
    # That a session fails when its calls do is no finding; the lessons say what is wrong with those calls.
    return "anti-pattern" if result.rate < min(_BAD, result.base_rate) and found.clean_share >= 0.5 else None


def _outcome_insight(
    type_: str, key: Names, result: Comparison, group: list[Session], strata: Strata[Session], advice: str
) -> Insight:
    good, base_rate = type_ == "recommendation", result.base_rate or 0.0
    failures = sum(not passed for passed in strata.passed.values())
    at_stake = abs(result.rate - base_rate) * result.size
    return Insight(
        id=insight_id(*key),
        type=type_,
        title=f"{spelled(key)} goes with {'success' if good else 'failure'}",
        description=f"Of {result.size} sessions with this sequence, {result.rate:.0%} succeeded, "
        f"against {base_rate:.0%} of others of similar length. {advice}",
        impact=impact_of(at_stake / (failures + (at_stake if good else 0))),
        sequence=list(key),
        evidence={
            "basis": "outcome",
            "sessions": result.size,
            "success_rate": round(result.rate, 4),
            "base_rate": round(base_rate, 4),
            "p_value": float(f"{result.p_value:.2g}"),
            "examples": [session.name for session in group if session.passed is good][:EXAMPLES],
            "pattern": pattern_id(key),
        },
    )


def _advice(type_: str, key: Names, group: list[Session], strata: Strata[Session]) -> str | None:
    """Return what a reader can do about a finding, or None if it is a bare sequence."""
    good = type_ == "recommendation"
    kinds = {call.name: call.kind for session in group for call in session.calls}
    checks = [name for name in key if kinds[name] == "check"]
    if good and checks:
        return f"Run {quoted(checks[-1], 50)} at this point."
    if not good and not checks and (skipped := _skipped_check(group, strata)):
        when = "after editing" if any(kinds[name] == "edit" for name in key) else "too"
        return f"Most of them never ran {quoted(skipped, 50)}, as most that succeeded did. Run it {when}."
    # Every session reads, searches and edits, so only a command or a tool with a purpose is a choice.
    choices = [name for name in key if kinds[name] not in _EVERYDAY_KINDS and name not in checks]
    if not choices:
        return None
    choice = min(choices, key=lambda name: strata.compare(_users(name, strata)).p_value)
    if good:
        return f"Use {quoted(choice, 50)} at this point."
    return f"Find out why these sessions turned to {quoted(choice, 50)}, and give agents another way."


def _users(name: str, strata: Strata[Session]) -> list[Session]:
    return [session for session in strata.passed if any(call.name == name for call in session.calls)]


def _skipped_check(group: list[Session], strata: Strata[Session]) -> str | None:
    """Return a test, lint or build that most other sessions that succeeded ran, and that the group seldom did."""
    members = set(group)
    others = [session for session, passed in strata.passed.items() if passed and session not in members]
    here = _checks_run(group)
    for name, sessions in _checks_run(others).most_common():
        if 2 * sessions > len(others) and 4 * here[name] < len(group):
            return name
    return None


def _checks_run(sessions: list[Session]) -> Counter[str]:
    return Counter(name for each in sessions for name in sorted({c.name for c in each.calls if c.kind == "check"}))
