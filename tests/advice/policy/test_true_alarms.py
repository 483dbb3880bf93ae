"""An escalation must be true, and a true one must be heard."""

import math

import pytest

from ekglog.core.times import DAY, HOUR, format_time
from ekglog.workspace.sessions.session import LiveSession
from tests.support import T0, error, file_call, line, model_call, shell, write

RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed in 0.2s"
OTHER_RED = "FAILED tests/test_cart.py::test_empty - KeyError\n1 failed in 0.2s"


def tool(at, name, args, log=None, **fields):
    return line(
        at, session="s1", tool=name, args=args, **{"status": "error" if log else "success", "log": log, **fields}
    )


def live(ws, session="s1"):
    names = {"session": session, "task": session, "checkout": ws.layout.root}
    return LiveSession(ws.layout, agent="test", source="hook", deadline=math.inf, **names)


MISSES = [
    lambda n: file_call(0, "Read", f"{'abc'[n]}.md", "File does not exist."),
    lambda n: file_call(0, "Edit", f"{'abc'[n]}.md", "File has not been read yet."),
    lambda n: tool(0, "get_order", {"customer_id": 5, "order": 1000 + n}, f"Error: order {1000 + n} not found"),
    lambda n: line(0, session="s1", tool="get_order", status="error", log=f"order {1000 + n} not found"),
    lambda n: error(0, f"No such invoice: 4471{n}", "s1"),
    lambda n: shell(0, f"gh api repos/a/b/issues/{n}", "gh: Not Found (HTTP 404)"),
    lambda n: shell(0, f"cat /srv/{'abc'[n]}/app.json", f"cat: /srv/{'abc'[n]}/app.json: No such file or directory"),
    lambda n: shell(0, ["make", "npm ci", "cargo build"][n], "Command timed out after 2m"),
]


@pytest.mark.parametrize("miss", MISSES)
def test_different_things_are_no_chain_but_one_thing_is(ws, miss):
    write(ws, *map(miss, range(3)))
    assert ws.advise("s1").strikes == 1
    write(ws, miss(0), miss(0))
    assert ws.advise("s1").should_escalate


def test_another_look_at_the_output_is_no_strike(ws):
    write(ws, *(shell(0, f"pytest{view}", RED) for view in ("", " | tail", " | grep FAILED", " | grep FAILED")))
    assert ws.advise("s1").strikes == 2


def test_each_commit_of_a_rebase_has_its_own_conflict(ws):
    write(ws, *(shell(n, "git rebase --continue", "CONFLICT (content): Merge conflict in a.py") for n in range(3)))
    assert ws.advise("s1").strikes == 1


def test_an_outage_is_one_chain_whatever_is_asked_for(ws):
    write(ws, *(tool(n, "get_order", {"order_id": n}, "503 Service Unavailable") for n in range(3)))
    assert ws.advise("s1").should_escalate


def test_a_note_about_one_missing_file_does_not_hasten_another(ws):
    for session, path, times in (("old", "a.md", 3), ("new", "b.md", 2)):
        for _ in range(times):
            ws.record(
                session=session, tool="Read", args={"file_path": path}, status="error", log="File does not exist."
            )
        assert ws.advise(session).should_escalate == (times == 3)


@pytest.mark.parametrize(
    ("between", "strikes"),
    [
        (shell(2, "make test"), 1),
        (shell(2, "./scripts/run_tests.sh"), 1),
        (shell(2, "python -m pytest -k test_total"), 1),
        (shell(2, "tox -q"), 1),
        (shell(2, "make test", task_id="s1/helper"), 1),
        (shell(2, "./ci", "tests/test_cart.py::test_total PASSED", status="success"), 1),
        (shell(2, "pytest tests/test_cart.py", OTHER_RED), 1),
        (shell(2, "pytest tests/test_tax.py"), 3),
        (shell(2, "pytest -k test_empty"), 3),
        (shell(2, "npm run test:e2e"), 3),
        (shell(2, "make lint"), 3),
        (shell(2, "make test", status="suppressed"), 3),
    ],
)
def test_a_test_that_passed_in_between_starts_again(ws, between, strikes):
    failure = shell(1, "pytest tests/test_cart.py", RED)
    write(ws, failure, failure, between, failure)
    assert ws.advise("s1", RED).strikes == strikes


def test_errors_older_than_a_success_do_not_count(ws):
    write(ws, line(100, task_id="t1", session="s", status="success"), *(error(n, session="s") for n in range(3)))
    assert (ws.advise("t1").action, ws.advise("s").action) == ("proceed", "proceed")
    write(ws, *(error(100 + n) for n in range(3)))
    assert ws.advise("t1").should_escalate


@pytest.mark.parametrize(
    ("command", "output", "code", "strikes"),
    [
        ("gh pr checks 4", "unit\tpending\t0", 8, 0),
        ("glab ci status", "build: running\ndeploy: pending", 1, 0),
        ("gh pr checks 4", "unit\tfail\t3s\nlint\tpending\t0", 1, 3),
        ("./migrate", "3 migrations pending", 1, 3),
    ],
)
def test_a_pending_poll_is_no_failure(ws, command, output, code, strikes):
    write(ws, *(shell(60 * n, command, output, exit_code=code) for n in range(3)))
    assert (ws.advise("s1").strikes, ws.stats("all")["errors"]) == (strikes, strikes)


@pytest.mark.parametrize(
    ("command", "output", "status", "failed"),
    [
        ("gtimeout 9 ./seed | tail", "zsh:1: command not found: gtimeout", "success", True),
        ("rg x src | head", "bash: line 1: rg: command not found", "success", True),
        ("cd web; ls", "sh: cd: web: No such file or directory\na.txt", "success", True),
        ("grep -r x --include=*.ts .", "(eval):1: no matches found: --include=*.ts", "error", True),
        ("cat build.log | tail", "bash: line 1: rg: command not found", "success", False),
        ("grep 'not found: rg' a.log | head", "zsh: command not found: rg", "success", False),
        ("rg --version || echo none", "zsh: command not found: rg\nnone", "success", False),
    ],
)
def test_the_shells_own_error_is_a_failure(ws, command, output, status, failed):
    write(ws, shell(0, command, output, status=status, exit_code=int(status == "error")))
    assert ws.advise("s1").strikes == failed


@pytest.mark.parametrize(
    ("failure", "action"),
    [
        (shell(0, "pytest", RED), "change_approach"),
        (shell(0, "tsc", "a.ts(1,1): error TS2304: Cannot find name 'x'."), "change_approach"),
        (shell(0, "git merge x", "CONFLICT (content): Merge conflict in a.py"), "change_approach"),
        (error(0, "PermissionError: [Errno 13] Permission denied: 'a'", "s1"), "change_approach"),
        (shell(0, "git add .", "fatal: Unable to create '.git/index.lock': File exists."), "retry"),
        (shell(0, "curl x.test", "curl: (56) Connection reset by peer"), "retry"),
    ],
)
def test_a_retry_is_advised_only_where_it_could_help(ws, failure, action):
    write(ws, failure)
    assert ws.advise("s1").action == action


def test_edits_are_not_called_retries(ws):
    write(
        ws,
        *[shell(0, "pytest", RED)] * 3,
        *[shell(0, "pytest", RED, "s2"), file_call(0, "Edit", "a.py", None, "s2")] * 3,
    )
    assert "Retrying has not helped" in ws.advise("s1").message
    assert "The changes so far have not helped" in ws.advise("s2").message


@pytest.mark.parametrize(
    ("text", "escalates"),
    [
        ("Permission to use Write has been denied.", True),
        ("Tool execution denied by policy.", True),
        ("The user doesn't want to proceed with this tool use.", False),
        ("User denied permission", False),
        ("Sibling tool call errored", False),
    ],
)
def test_denials_by_a_rule_escalate(ws, text, escalates):
    session, call = live(ws), {"tool": "Write", "status": "cancelled", "log": text}
    replies = [session.after_call([{**call, "args": {"file_path": "a", "content": str(n)}}]) for n in range(3)]
    assert ws.advise("s1").should_escalate == escalates
    assert bool(replies[2] and "denied the same call 3 times" in replies[2].text) == escalates


@pytest.mark.parametrize(
    ("calls", "gap", "loops"),
    [
        ([("Read", {"file_path": f"{name}.py"}) for name in "abcdef"] * 3, 2, True),
        ([("lookup", {"key": "a", "reasoning": f"take {n}"}) for n in range(4)], 2, True),
        ([("Grep", {"pattern": "a", "description": f"take {n}"}) for n in range(4)], 2, True),
        ([("Read", {"file_path": "a.py"})] * 8, 45, True),
        ([("Read", {"file_path": "build.log"})] * 20, 45, False),
        ([("Read", {"file_path": "a.py"})] * 20, 900, False),
        ([("add_ticket", {"team": "a", "description": f"bug {n}"}) for n in range(9)], 2, False),
    ],
)
def test_a_live_session_hears_of_its_loop(ws, calls, gap, loops):
    session = live(ws)
    events = [
        {"time": T0 + n * gap, "tool": name, "args": args, "status": "success", "log": "same"}
        for n, (name, args) in enumerate(calls)
    ]
    replies = [session.after_call([event]) for event in events]
    assert (ws.advise("s1").should_escalate, any(replies)) == (loops, loops)


@pytest.mark.parametrize(
    ("text", "sibling_cools"),
    [
        ("You have exhausted your daily quota on this model.", False),
        ("Quota exceeded for metric requests_per_day, limit: 20, model: big-1", False),
        ("Your credit balance is too low to use big-1", True),
        ("You exceeded your current quota, please check your plan and billing details.", True),
    ],
)
def test_one_models_quota_leaves_its_siblings_alone(ws, text, sibling_cools):
    write(ws, model_call(0, "a", model="small-1"), model_call(1, "a", text, model="big-1", task_id="t1"))
    states = {rank.name: rank.state == "cooling" for rank in ws.rank(["a/big-1", "a/small-1"], at=T0 + 5)}
    assert states == {"a/big-1": True, "a/small-1": sibling_cools}
    assert ws.advise("t1", at=T0 + 5).action == ("escalate" if sibling_cools else "switch_provider")


@pytest.mark.parametrize(
    ("words", "until"),
    [
        ("Your limit will reset at 2026-03-04 08:30:00", "2026-03-04T08:30:00Z"),
        ("You will regain access on 2026-04-01 at 00:00 UTC.", "2026-04-01T00:00:00Z"),
        ("Resets 2026-03-04T08:30:00+02:00", "2026-03-04T06:30:00Z"),
        (f'{{"resets_at":{T0 + 2 * DAY}}}', "2026-03-03T10:00:00Z"),
        ("Try again at Mar 5th, 2026 5:39 PM.", "2026-03-05T17:39:00Z"),
        ("It resets 3pm (Europe/Paris)", "2026-03-01T14:00:00Z"),
        ("It was reset at 2026-02-01 00:00:00", "2026-03-01T10:15:00Z"),
        ("It resets Feb 31", "2026-03-01T10:15:00Z"),
    ],
)
def test_a_stated_reset_date_is_kept(ws, words, until):
    write(ws, model_call(0, "a", f"Monthly usage limit reached. {words}", http_status=429))
    assert ws.rank(["a"], at=T0 + 1)[0].retry_at == until


def test_milder_tasks_do_not_push_an_escalation_out(ws):
    write(ws, *[error(0)] * 3, *(error(1, task_id=f"mild{n}") for n in range(900)))
    tasks = ws.overview()["tasks"]
    assert len(tasks) == 200 and tasks["t1"]["should_escalate"]


def test_an_escalation_is_said_again_after_compaction(ws):
    session = live(ws)
    for _ in range(4):
        if reply := session.after_call([{"tool": "Read", "args": {"file_path": "a.py"}, "status": "success"}]):
            session.mark_shown(reply)
    assert "This session was stuck" in session.start().text


@pytest.mark.parametrize(("ending", "over_after"), [([line(5, kind="session_end", session="s1")], 3), ([], 13)])
def test_a_session_that_is_long_over_is_not_listed(ws, ending, over_after):
    write(ws, *[shell(0, "make", "boom", source="hook")] * 3, *[error(0)] * 3, *ending)
    listed = [set(ws.overview(at=format_time(T0 + hours * HOUR))["tasks"]) for hours in (1, over_after)]
    assert listed == [{"s1", "t1"}, {"t1"}]


def test_a_retry_in_the_background_is_neither_a_change_nor_a_second_alarm(ws):
    session = live(ws)
    call = {"tool": "Bash", "args": {"command": "cargo build"}}
    for _ in range(3):
        session.after_call([{**call, "status": "suppressed"}])
        session.after_call([{**call, "status": "error", "log": "error: linker `cc` not found"}])
    brief = session.start().text
    assert brief.count("This session was stuck") == 1 and "Retrying has not helped" in brief
