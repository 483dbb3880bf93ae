"""What is remembered of checks, and who is told."""

import pytest

from tests.advice.lessons.stories import CHECKOUT, on_file, sessions, sh
from tests.hook.test_hook import brief, call, fire
from tests.support import run, run_json

TAX, CART = "tests/test_tax.py::test_rate", "tests/test_cart.py::test_total"
EDIT = on_file("Edit", f"{CHECKOUT}/src/views.py")


def red(*names, error="KeyError: 'EU'"):
    return "".join(f"FAILED {name} - {error}\n" for name in names) + f"{len(names)} failed, 8 passed in 0.52s"


def green(command="pytest", **fields):
    return sh(command, "9 passed in 0.48s", status="success", **fields)


def old(ws, task="now"):
    return [each.name for each in ws.advise(task).already_failing]


def test_a_failure_that_earlier_sessions_had_is_told_apart_from_a_new_one(ws):
    sessions(ws, ("pytest", red(TAX)))
    sessions(ws, EDIT, sh("pytest | tail -3", red(TAX, CART), status="success"), names=["now"])
    (found,) = run_json("advise", "--task", "now")["already_failing"]
    assert found == {"name": TAX, "since": run_json("checks")["failing"][1]["since"], "sessions": 2}
    assert f"New to the record: `{CART}`" in ws.advise("now").message and old(ws, "a") == []
    before = ws.checks()
    ws.rebuild()
    assert ws.checks() == before and old(ws) == [TAX]


@pytest.mark.parametrize(
    ("between", "is_old"),
    [
        ([green()], False),
        ([green("uv run pytest -q | tail -1")], False),
        ([green("pytest tests/test_tax.py")], False),
        ([green("pytest -k test_rate")], False),
        ([sh("pytest", red(CART))], False),
        ([on_file("Edit", f"{CHECKOUT}/src/tax.py")], False),
        ([green("pytest tests/test_cart.py")], True),
        ([green("pytest tests/test_tax.py -k test_other")], True),
        ([green(f"pytest --deselect {TAX}")], True),
        ([sh("pytest | head -1", "collected 9 items", status="success")], True),
        ([sh("pytest | tail -2", red(TAX, CART).partition("\n")[2], status="success")], True),
        ([sh("ruff check")], True),
        ([green(relayed="shop", host="other")], True),
    ],
)
def test_only_a_run_that_covers_a_failure_or_a_mend_ends_it(ws, between, is_old):
    sessions(ws, ("pytest", red(TAX)), *between, names="a")
    sessions(ws, EDIT, ("pytest", red(TAX)), names=["now"])
    assert old(ws) == [TAX] * is_old


@pytest.mark.parametrize(
    ("was", "now", "is_old"),
    [
        ("KeyError: 'EU'", "TypeError: rate() takes no arguments", False),
        ("assert 3 == 4", "assert 3 == 40", False),
        ("assert <Rate at 0x7f01> is None", "assert <Rate at 0x7fe2> is None", True),
        ("KeyError: 'E...", "KeyError: 'EU'", True),
    ],
)
def test_the_same_test_failing_in_another_way_is_new(ws, was, now, is_old):
    sessions(ws, ("pytest", red(TAX, error=was)))
    sessions(ws, ("pytest", red(TAX, error=now)), names=["now"])
    assert old(ws) == [TAX] * is_old


def test_what_a_matcher_received_is_part_of_the_error(ws):
    output = "FAIL a.test.js\n  ● adds\n\n    expect(received).toBe(expected)\n\n    Expected: 2\n    Received: {}\n\n"
    for name, received in (("a", 1), ("same", 1), ("other", 5)):
        sessions(ws, ("npx jest", f"{output.format(received)}Tests:       1 failed, 1 total"), names=[name])
        assert old(ws, name) == ["adds"] * (name == "same")


def test_another_packages_test_of_the_same_name_is_not_old(ws):
    sessions(ws, ("cd api && pytest", red(TAX)))
    sessions(ws, ("cd web && pytest", red(TAX)), names=["now"])
    assert old(ws) == []


def test_what_a_session_beside_this_one_saw_after_its_edit_is_not_old(ws):
    sessions(ws, EDIT, names=["now"])
    sessions(ws, ("pytest", red(TAX)), names=["beside", "now"])
    assert old(ws) == []


@pytest.mark.parametrize("elsewhere", [{"checkout": "/home/dev/other"}, {"relayed": "shop", "host": "other"}, {}])
def test_another_branchs_or_hosts_own_breakage_is_not_old_here(ws, elsewhere):
    breaking = (on_file("Edit", "src/tax.py"), ("pytest", red(TAX)))
    sessions(ws, *breaking, *(() if elsewhere else ("git switch main",)), names="a", **elsewhere)
    sessions(ws, *breaking, names=["now"])
    assert old(ws) == []


@pytest.mark.parametrize(
    ("command", "is_run_here"),
    [
        ("gh run view 7 --log-failed | tail -20", False),
        ("gh api repos/o/r/actions/jobs/7/logs | strings", False),
        ("curl -s https://ci.example/7.txt | strings", False),
        ("docker compose logs app", False),
        ("ssh builder ./suite", False),
        ("./suite | tail -20", True),
        ("docker compose run app ./suite", True),
    ],
)
def test_the_log_of_a_run_elsewhere_is_no_run_here(ws, command, is_run_here):
    sessions(ws, sh(command, red(TAX), status="success"))
    assert [each["name"] for each in run_json("checks")["failing"]] == [TAX] * is_run_here


def test_what_another_worktree_had_before_any_edit_is_old_here(ws):
    sessions(ws, ("pytest", red(TAX)), names="a", checkout="/home/dev/other")
    sessions(ws, EDIT, ("pytest", red(TAX)), names=["now"])
    assert old(ws) == [TAX]


@pytest.mark.parametrize(
    ("between", "is_flaky"), [((), True), (("ls",), True), ((EDIT,), False), (("make db",), False)]
)
def test_a_test_is_flaky_only_if_nothing_came_between(ws, between, is_flaky):
    sessions(ws, ("pytest", red(TAX)), *between, green(), *between, ("pytest", red(TAX)), names=["now"])
    assert [(each.passed, each.failed) for each in ws.checks().flaky] == [(1, 2)] * is_flaky
    assert ("flaky" in ws.advise("now").message) is is_flaky


def test_the_hook_says_it_once_even_behind_a_pipe_and_the_brief_has_one_line(ws):
    assert not call("pytest", red(TAX), session="a")
    assert brief().count(TAX) == 1 and TAX in run("advise").stdout
    said = [call(f"pytest | tail -{lines}", output=red(TAX)) for lines in (5, 6)]
    assert "Already failing in 1 earlier session" in said[0] and not said[1]
    call("pytest", output="9 passed in 0.48s")
    assert not brief("later")


@pytest.mark.parametrize(("seconds", "edits", "times"), [(40, False, 1), (3, False, 0), (40, True, 0)])
def test_a_slow_rerun_for_another_filter_is_remarked_on_once(ws, seconds, edits, times):
    said = []
    for each in ("tail -3", "grep passed", "head -40"):
        said.append(call(f"pytest 2>&1 | {each}", output="9 passed in 0.48s", duration_ms=seconds * 1000))
        if edits:
            fire("PostToolUse", tool_name="Edit", tool_input={"file_path": "a.py"}, tool_response={}, tool_use_id=each)
    assert sum("Saving its output" in (text or "") for text in said) == times


def test_checks_are_listed_as_they_pass(ws):
    for name in ("cart", "tax", "user"):
        sessions(
            ws,
            ("pytest", "pytest: command not found"),
            green("cd api && uv run pytest -q 2>&1 | tail -3", duration_ms=len(name) * 1000),
            green(f"cd api && uv run pytest tests/test_{name}.py"),
            *(f"cargo test {name}_{part}" for part in ("adds", "fails")),
            "gcc /tmp/try.c",
            "ruff --version",
            names=[name],
        )
    rows = [(each["command"], each["folder"], each["runs"], each["seconds"]) for each in run_json("checks")["checks"]]
    assert rows == [("cargo test …", ".", 6, None), ("uv run pytest -q", "api", 3, 4)]
    assert "uv run pytest -q\tapi\t3 of 3" in run("checks").stdout


def test_a_check_that_is_spelt_in_two_ways_keeps_the_usual_words(ws):
    for name, program in (("a", "@acme/eslint"), ("b", "eslint"), ("c", "eslint")):
        sessions(ws, *[sh(f"npx {program} src/{name}.ts", duration_ms=20)] * (3 if name == "a" else 1), names=[name])
    assert [(each.command, each.seconds) for each in ws.checks().checks] == [("npx eslint …", None)]


@pytest.mark.parametrize(("seconds", "is_told"), [(300, True), (30, False)])
def test_the_brief_names_a_check_that_outlasts_a_clients_timeout(ws, seconds, is_told):
    sessions(ws, sh("make test", duration_ms=seconds * 1000))
    assert ("`make test` takes about 5 min" in ws.brief().text) is is_told


def test_the_brief_names_the_tests_that_agents_had_trouble_finding(ws):
    for name, guess in zip("abc", ("pytest", "jest", "rspec"), strict=True):
        assert "make test" not in ws.brief().text
        sessions(ws, (guess, f"{guess}: command not found"), *["ls"] * 7, "make test", names=name)
    assert "The tests run with `make test`." in ws.brief().text


def test_forgetting_a_session_forgets_its_failures(ws):
    sessions(ws, ("pytest", red(TAX)), names="a")
    assert ws.checks().failing
    ws.forget(session="a")
    assert not ws.checks().failing


def test_a_check_that_is_long_unused_is_left_out_however_the_log_was_read(ws):
    sessions(ws, green("tox"), start=-200 * 86400)
    sessions(ws, green(), names="cd")
    assert [each.command for each in ws.checks().checks] == ["pytest"]
