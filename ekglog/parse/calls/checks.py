"""Tells what a test, lint or build command covers."""

import re
from functools import lru_cache
from itertools import pairwise

from ekglog.core.kinds import CallKind
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call, describe_step
from ekglog.parse.calls.shell import Words, main_steps
from ekglog.parse.calls.variants import leaves_work_out

_TEST_NAME = (
    r"(?<![a-z])(?:tests?|spec|e2e|nextest)(?![a-z])|pytest|unittest"
    r"|jest|vitest|mocha|rspec|phpunit|ctest|tox|nox|gotestsum"
)
_SELECTING_FLAGS = programs.names(
    "-k -m -t -p -g -run --run --test --tests --workspace --package --project --testNamePattern -Dtest"
)
_WHOLE_SUITE = frozenset(("", "run", "test", "tests", "all", "ci", "discover", "coverage"))


@lru_cache(maxsize=4096)
def selections_of(call: Call) -> tuple[Words, ...]:
    """Return, for each step that runs tests, the files, names or packages that it is limited to, if any."""
    steps = (
        programs.launched(step.words)
        for step in main_steps(call.steps)
        if describe_step(step).kind in (CallKind.CHECK, CallKind.RUN)
    )
    return tuple(selection_of(words) for words in steps if runs_tests(words) and not leaves_work_out(words))


def runs_tests(words: Words) -> bool:
    """Tell whether a step, without its launcher, runs tests."""
    is_script = words[0] in programs.INTERPRETERS or words[0] in ("make", "mvn", "mvnw", "gradle", "gradlew")
    name = " ".join(words[:2]) if is_script else programs.short_name(words)
    return bool(re.search(_TEST_NAME, name)) and words[0] != "test" and programs.DRY_FLAGS.isdisjoint(words)


def selection_of(words: Words) -> Words:
    chosen = []
    for before, word in pairwise(words):
        flag, equals, value = word.partition("=")
        if not word.startswith("-"):
            # The value of a flag such as `-n 4` selects nothing, but a path after `-q` does.
            is_flags_value = before.startswith("-") and before != "--" and before not in _SELECTING_FLAGS
            if not is_flags_value or re.search(r"[/.:_A-Z]", word):
                chosen.append(word.removeprefix("test:"))
        elif equals and flag in _SELECTING_FLAGS:
            chosen.append(value)
    names = (name.removeprefix("./").rstrip("./") for name in chosen)
    return tuple(name for name in names if name not in _WHOLE_SUITE)


def may_have_run(call: Call, failure: str) -> bool:
    """Tell whether the call runs the test that `failure`, an error's text and the command that met it, is about."""
    words = set(re.findall(r"\w+", failure))
    return any(
        not selection
        or any(
            name in words or (len(name) > 3 and name in failure) for chosen in selection for name in chosen.split("|")
        )
        for selection in selections_of(call)
    )


def name_of_test(signature_text: str) -> str:
    """Return the name of the test that an error is about, if the error gives one."""
    names = re.findall(r"\b(?:test_|Test[A-Z_]|test[A-Z])\w+\b(?!\.\w)", signature_text)
    return str(names[-1]) if names else ""


def reports_passing(output: str, test: str) -> bool:
    """Tell whether the output has a line on which the test passes."""
    return test in output and bool(
        re.search(rf"(?m)(?:PASS(?:ED)?:?|✓|✔) \S*\b{test}\b|\b{test}\b.{{0,80}} (?:PASSED|ok)\b", output)
    )
