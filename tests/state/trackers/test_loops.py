from collections import defaultdict

import pytest

from ekglog.core.events import settle
from ekglog.core.settings import Settings
from ekglog.parse.prepare import prepare
from ekglog.state.fold.quick_stage import route
from tests.support import T0, file_call, line, shell, write


def bash(command, log="ok", **fields):
    return {"tool": "Bash", "args": {"command": command}, "log": log, **fields}


def edit(text):
    return {"tool": "Edit", "args": {"file_path": "a.py", "new_string": text}}


def reasons(calls, gap=5):
    """Every reason for a loop that was given on the way. The trackers run on plain dicts."""
    tables, seen = defaultdict(lambda: defaultdict(lambda: None)), set()
    for number, call in enumerate(calls):
        event = {"time": T0 + number * gap, "session": "s1", "status": "success", **call}
        settle(event)
        route(prepare(event, float("inf"), "", replaying=False), tables, Settings())
        if row := tables["chains"]["s1"]:
            seen.update(chain.loop_kind for chain in row.open.values() if chain.loop_kind)
    return seen


@pytest.mark.parametrize(
    ("calls", "gap"),
    [
        ([bash("cat src/status.py")] * 4, 5),
        ([bash("make", f"built in {n}.{n}s (pid {n}00) at 10:00:0{n}") for n in range(4)], 5),
        ([bash("ls"), bash("cat a")] * 3, 5),
        ([bash("a"), bash("a"), bash("b"), bash("c")] * 3, 5),
        ([edit("x"), bash("make"), edit("y"), bash("make")] * 3, 60),
    ],
)
def test_loops(calls, gap):
    assert reasons(calls, gap) == {"repeated_call_loop"}


@pytest.mark.parametrize(
    ("calls", "gap"),
    [
        ([bash("cat a.py")] * 3, 5),
        ([bash("docker inspect db")] * 20, 10),
        ([bash("./check_queue")] * 200, 30),
        ([bash("sleep 5 && gh run view")] * 30, 6),
        ([bash("sleep 30"), bash("cat out.txt")] * 100, 16),
        ([{"tool": "get_job_status", "args": {"id": 1}, "log": "running"}] * 30, 5),
        ([bash("./upload", f"{n}% done") for n in range(50)], 1),
        ([bash(f"sed -n {n}00,{n}99p a") for n in range(50)], 1),
        ([{"tool": "next_page", "args": {"of": "x"}, "log": f"rows {n}0 to {n}9"} for n in range(50)], 1),
        ([{"tool": "resize"}] * 50, 1),
        ([bash("ls", batch="one"), bash("pwd", batch="one")] * 9, 0),
        ([bash("grep foo a", "", status="error", exit_code=1)] * 9, 5),
        ([call for n in range(9) for call in (edit(str(n)), bash("make", "no " + "abcdefghi"[n], status="error"))], 5),
    ],
)
def test_what_stays_quiet(calls, gap):
    assert reasons(calls, gap) == set()


def test_a_runaway_poll_does_not():
    assert reasons([bash("sleep 5 && gh run view")] * 120, 8) == {"runaway_poll"}


@pytest.mark.parametrize(
    "ending", [shell(9, "ls"), line(9, session="s1", status="success"), line(9, kind="reset", task_id="s1")]
)
def test_a_loop_escalates_until_it_is_broken(ws, ending):
    write(ws, *(file_call(n, "Read", "a.py") for n in range(5)))
    advice = ws.advise("s1")
    assert (advice.action, advice.strikes) == ("escalate", 5) and "Read a.py" in advice.message
    assert ws.overview()["tasks"]["s1"]["should_escalate"]
    write(ws, ending, file_call(10, "Read", "a.py"))
    assert ws.advise("s1").action == "proceed"
