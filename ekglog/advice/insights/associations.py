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


def associations(sessions: list[Session], tallies: dict[Names, Tally]) -> list[Insight]:
    """Return what goes with success or failure. Every hypothesis counts towards one limit on false discoveries."""
    strata = outcome_strata(sessions)
    varied = {names: found for names, found in tallies.items() if not is_run_of_one_tool(names)}
    groups = {names: list(found.sessions) for names, found in varied.items()}
    compared = {key: strata.compare(group) for key, group in groups.items()} if strata.passed else {}
    compared = {key: result for key, result in compared.items() if result.size >= _FEWEST_SESSIONS}
    cutoff = discovery_cutoff(result.p_value for result in compared.values())
    # That a session fails when its calls do is no finding; the lessons say what is wrong with those calls.
    failing = {names for names, found in varied.items() if 2 * found.clean < found.frequency}
    return list(_stories(strata, groups, compared, cutoff, failing))


def _stories(
    strata: Strata[Session],
    groups: dict[Names, list[Session]],
    compared: dict[Names, Comparison],
    cutoff: float,
    failing: set[Names],
) -> Iterator[Insight]:
    """Yield the findings, strongest first. A pattern counts only if it holds once the stronger are allowed for."""
    significant = [key for key, result in compared.items() if result.p_value <= cutoff]
    told, by_length = 0, strata
    for key in sorted(significant, key=lambda key: (compared[key].p_value, str(key))):
        if told and strata.compare(groups[key]).p_value > cutoff:
            continue
        type_ = _type_of(compared[key].rate, compared[key].base_rate)
        if type_ and (key not in failing or type_ == "recommendation"):
            # A bare sequence must not use up a story that another can tell with an action.
            if not (advice := _advice(type_, key, groups[key], by_length)):
                continue
            yield _outcome_insight(type_, key, compared[key], groups[key], strata, advice)
        strata = strata.split(groups[key])
        told += 1
        # Where one of its tools goes with the outcome by itself, other patterns with that tool say the same.
        for name in dict.fromkeys(key):
            users = _users(name, strata)
            if strata.compare(users).p_value <= cutoff:
                strata = strata.split(users)
        if told == _MOST_STORIES:
            return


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
