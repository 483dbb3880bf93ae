import subprocess
import sys
import tomllib
from importlib.resources import files
from subprocess import PIPE, STDOUT

import pytest

from ekglog.parse.results import MAX_FAILURES, Failed, Results, read_results

RULES = tomllib.loads((files("ekglog.parse.results") / "runners.toml").read_text(encoding="utf-8"))
NOTHING = Results("", (), frozenset(), False, False)
CLIP = "\n[clipped 90 chars, digest 0123456789abcdef]\n"
DRESSES = {
    "bare": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "turbo": lambda text: "".join(f"@shop/web:test: {line}\n" for line in text.splitlines()),
    "colour": lambda text: "".join(f"\x1b[31m{line}\x1b[0m\n" for line in text.splitlines()),
    "twice": lambda text: f"{text}\n{text}",
}
QUOTES = {
    "diff": lambda text: "@@ -1,9 +1,9 @@\n" + "".join(f" {line}\n" for line in text.splitlines()),
    "added": lambda text: "".join(f"+{line}\n" for line in text.splitlines()),
    "numbered": lambda text: "".join(f"     7\t{line}\n" for line in text.splitlines()),
    "literals": lambda text: "".join(f"    {line!r},\n" for line in text.splitlines()),
    "string": lambda text: f'OUTPUT = """\n{text}\n"""\n',
    "fence": lambda text: f"```text\n{text}\n```\n",
}


def run(folder, *arguments):
    command = [sys.executable, "-m", *arguments]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "120"}
    return subprocess.run(command, cwd=folder, env=env, stdout=PIPE, stderr=STDOUT, text=True).stdout


@pytest.mark.parametrize("runner", RULES)
def test_each_rule_reads_its_examples_and_nothing_that_only_quotes_them(runner):
    rule = RULES[runner]
    assert rule["examples"] and rule["ignores"]
    for example in rule["examples"]:
        expected = Results(
            runner,
            tuple(Failed(*failure) for failure in example.get("failed", [])),
            frozenset(example.get("passed", [])),
            example.get("is_green", False),
            example.get("is_complete", False),
        )
        for name, dress in DRESSES.items():
            assert read_results(dress(example["output"]), "/app") == expected, name
        for name, quote in QUOTES.items():
            assert read_results(quote(example["output"]), "/app") == NOTHING, name
    for output in rule["ignores"]:
        assert read_results(output, "/app") == NOTHING


@pytest.mark.parametrize("runner", RULES)
def test_a_clip_at_any_place_invents_no_name_and_hides_no_failure(runner):
    output = RULES[runner]["examples"][0]["output"]
    whole = read_results(output, "/app")
    names = {failure.name for failure in whole.failed}
    for place in range(len(output)):
        for clipped in (output[:place] + CLIP, CLIP + output[place:]):
            results = read_results(clipped, "/app")
            assert {failure.name for failure in results.failed} <= names
            assert results.passed <= whole.passed
            assert not results.is_green
            assert not results.is_complete or len(results.failed) == len(names)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "test_cart.py").write_text(
        "import unittest\n"
        "class Sum(unittest.TestCase):\n"
        "    def test_adds(self):\n"
        "        self.assertEqual(1, 2)\n"
        "    def test_empty(self):\n"
        "        pass\n"
        "    def test_tax(self):\n"
        "        {}['rate']\n"
    )
    return tmp_path


@pytest.mark.parametrize("options", [["-v"], ["-q", "--tb=short"], ["-rA", "--tb=no"]])
def test_pytest_gives_the_same_failures_however_it_is_asked_to_print(project, options):
    results = read_results(run(project, "pytest", *options), str(project))
    assert results.failed == (
        Failed("test_cart.py::Sum::test_adds", "test_cart.py", "AssertionError: 1 != 2"),
        Failed("test_cart.py::Sum::test_tax", "test_cart.py", "KeyError: 'rate'"),
    )
    assert results.is_complete


def test_a_run_that_stops_early_is_not_complete(project):
    assert not read_results(run(project, "pytest", "-x"), str(project)).is_complete
    (project / "test_tax.py").write_text("import no_rates\n")
    results = read_results(run(project, "pytest"), str(project))
    assert results.failed == (Failed("test_tax.py", "test_tax.py", "ModuleNotFoundError: No module named 'no_rates'"),)
    assert not results.is_complete


def test_real_unittest(project):
    results = read_results(run(project, "unittest", "-v"), str(project))
    assert {failure.name: failure.error for failure in results.failed} == {
        "test_cart.Sum.test_adds": "AssertionError: 1 != 2",
        "test_cart.Sum.test_tax": "KeyError: 'rate'",
    }
    assert results.passed == {"test_cart.Sum.test_empty"}
    assert results.is_complete


def test_a_type_error_keeps_its_name_in_another_checkout_and_on_another_line():
    here = read_results('/a/cart.py:4: error: Name "x" is not defined  [name-defined]', "/a")
    there = read_results('C:\\b\\cart.py:9: error: Name "x" is not defined  [name-defined]', "C:\\b")
    assert here.failed == there.failed != ()


@pytest.mark.parametrize(
    "output",
    [
        "FAILED a.py::test_a\n2 failed in 0.1s",
        "1 failed in 0.1s\n3 passed in 0.1s",
        "3 passed in 0.1s\n=== test session starts ===",
        "3 passed in 0.1s\nFAILED a.py::test_a",
        "a.ts(1,1): error TS2304: No.\n3 passed in 0.1s",
        "ok  \tshop/tax\t0.2s\nFAIL",
    ],
)
def test_what_is_unnamed_or_unfinished_is_neither_green_nor_complete(output):
    results = read_results(output, "/app")
    assert results.runner and not results.is_green and not results.is_complete


def test_failures_are_bounded():
    output = "".join(f"FAILED a.py::test_{number}\n" for number in range(60)) + "60 failed in 1s"
    results = read_results(output, "/app")
    assert len(results.failed) == MAX_FAILURES
    assert not results.is_complete
