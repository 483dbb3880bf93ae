import random

import pytest

from ekglog.advice.insights.associations import associations
from ekglog.advice.insights.history import Session
from ekglog.advice.insights.patterns import tally
from ekglog.state.trackers.call_pages import RecordedCall
from ekglog.state.trackers.sessions import SessionRow
from tests.support import SEEDS

TOOLS = ["Read", "Edit", "Grep", "Bash:git", "Bash:pytest", "Write", "WebFetch", "Glob"]
PLANTED = ["Grep", "Write", "Bash:git"]
KINDS = {"Bash:pytest": "check", "WebFetch": "web", "Bash:git": "run", "bad": "other", "Edit": "edit"}


def session(number, names, passed=None, failed=lambda position: False):
    steps = [
        RecordedCall(name, KINDS.get(name, "read"), failed(at), None, 0, "", "", False) for at, name in enumerate(names)
    ]
    outcome = None if passed is None else "success" if passed else "error"
    failures = sum(step.failed for step in steps)
    return Session(SessionRow(0, str(number), number, 0, calls=len(steps), failed=failures, outcome=outcome), steps)


def found_in(sessions):
    return sorted(associations(sessions, tally(sessions, 3, 5)), key=lambda insight: -insight.impact)


def world(seed, chance, planted=0, planted_chance=0.4):
    rng, sessions = random.Random(seed), []
    for number in range(1000):
        names = rng.choices(TOOLS, k=rng.randint(4, 45))
        if number < planted:
            at = rng.randrange(len(names))
            names[at:at] = PLANTED
        sessions.append(session(number, names, rng.random() < (planted_chance if number < planted else chance(names))))
    return sessions


@pytest.mark.parametrize(
    "chance",
    [lambda names: 0.5, lambda names: 0.93, lambda names: 1 - len(names) / 50],
    ids=["even", "high", "by length"],
)
def test_noise_gives_no_finding(chance):
    assert sum(not found_in(world(seed, chance)) for seed in SEEDS) >= 0.9 * len(SEEDS)


def test_a_planted_sequence_is_the_top_anti_pattern_and_told_once():
    found = [found_in(world(seed, lambda names: 0.75, planted=200)) for seed in SEEDS]
    right = sum([(i.type, i.sequence) for i in insights] == [("anti-pattern", PLANTED)] for insights in found)
    assert right >= 0.9 * len(SEEDS)


def test_one_bad_tool_is_one_story():
    rng, sessions = random.Random(1), []
    for number in range(900):
        names = [*rng.choices(TOOLS[:4], k=6), "bad" if number < 300 else "Read", *rng.choices(TOOLS[:4], k=6)]
        sessions.append(session(number, names, rng.random() < (0.1 if number < 300 else 0.75)))
    assert ["bad" in found.sequence for found in found_in(sessions)] == [True]


def test_a_good_sequence_is_recommended_with_its_evidence():
    top = found_in(world(1, lambda names: 0.5, planted=200, planted_chance=0.95))[0]
    assert (top.type, top.sequence) == ("recommendation", PLANTED) and "goes with" in top.title
    assert top.evidence["success_rate"] > 0.8 > top.evidence["base_rate"] and len(top.evidence["examples"]) == 3


def without_outcomes(seed, planted_failure):
    rng, sessions = random.Random(seed), []
    for number in range(300):
        names, carelessness = [*rng.choices(TOOLS, k=30), *PLANTED[: 3 * (number < 60)]], rng.choice((0.01, 0.2))
        chances = [planted_failure or carelessness if at == 32 else carelessness for at in range(len(names))]
        sessions.append(session(number, names, failed=lambda at, chances=chances: rng.random() < chances[at]))
    return sessions


def test_a_call_that_often_fails_after_others_is_no_insight():
    assert found_in(without_outcomes(0, 0.9)) == []


def two_ways(usual, other, failed=lambda position: False):
    """Sessions of equal length. Those that go the other way mostly fail."""
    good = [session(n, usual, n % 4 > 0) for n in range(100)]
    return found_in([*good, *(session(100 + n, other, n % 10 == 0, failed) for n in range(60))])


def test_untested_edits_name_the_check_that_they_skip():
    (found,) = two_ways(["Read", "Edit", "Bash:pytest", "Bash:git"], ["Read", "Read", "Edit", "Bash:git"])
    assert found.type == "anti-pattern" and "never ran `Bash:pytest`" in found.description


def test_a_bare_sequence_is_no_insight_even_where_it_goes_with_failure():
    assert two_ways(["Grep", "Read", "Edit"], ["Read", "Edit", "Edit"]) == []


def test_failing_calls_that_go_with_failure_are_no_insight():
    ways = ["Grep", "Read", "Edit"], ["Read", "Edit", "Bash:git"]
    assert len(two_ways(*ways)) == 1
    assert two_ways(*ways, failed=lambda position: position == 2) == []
