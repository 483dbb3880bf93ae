from pathlib import Path

import pytest

from ekglog import explain
from ekglog.core.times import DAY
from ekglog.parse.signatures.classic import classic_signature
from tests.support import T0, error, file_call, line, model_call, shell, write


def test_three_strikes_escalate_and_a_query_adds_none(ws):
    seen = []
    for second in range(3):
        write(ws, error(second))
        ws.advise("t1", "disk full")
        seen.append(ws.advise("t1", "disk full"))
    assert [(advice.action, advice.retry_backoff_sec) for advice in seen] == [
        ("retry", 30),
        ("change_approach", 30),
        ("escalate", 300),
    ]
    assert seen[2].reason == ["repeated_error_signature", "same task and error signature exceeded threshold"]
    assert (seen[1].reason, seen[2].retry_at) == ([], "2026-03-01T10:05:02Z")
    assert not ws.advise("t1", threshold=4).should_escalate


def test_successes_in_between_end_the_chain_though_not_the_classic_one(ws):
    passed = line(task_id="t1", status="success")
    write(ws, error(), passed, error(), passed, error())
    assert ws.advise("t1").strikes == 1
    assert ws.advise("t1", "disk full", policy="classic").should_escalate


def test_http_statuses_are_different_errors(ws):
    write(ws, *(error(0, f"request failed with HTTP {status}") for status in (401, 429, 500)))
    write(ws, *(error(0, "request failed", "t2", http_status=status) for status in (401, 429, 500)))
    assert (ws.advise("t1").strikes, ws.advise("t2").strikes, ws.advise("t2", "request failed").strikes) == (1, 1, 1)


def test_ids_and_durations_are_not(ws):
    write(ws, *(error(0, f"timed out after {30 + n}s (request req_0{n}1CXk9fT3bQ{n}zLm8Ya)") for n in range(3)))
    assert ws.advise("t1").should_escalate


def test_a_chain_outlives_other_events_and_a_long_line(ws):
    others = [error(1, f"module {chr(97 + n % 26) * 3}{chr(97 + n // 26 % 26)}z is broken") for n in range(2100)]
    write(ws, error(0), error(0), *others, line(2, status="success", log="x" * 70_000), error(3))
    assert ws.advise("t1", "disk full").should_escalate
    assert not ws.advise("t1", "disk full", policy="classic").should_escalate


def test_a_batch_is_one_strike_and_a_cancellation_none(ws):
    write(ws, *(error(0, batch=batch) for batch in "aaba"), line(1, task_id="t1", status="cancelled", log="disk full"))
    assert ws.advise("t1").strikes == 2


def test_events_without_a_task_form_no_chain(ws):
    write(ws, *[line(0, status="error", log="disk full")] * 3)
    assert ws.overview()["tasks"] == {}


@pytest.mark.parametrize(
    ("fields", "gap", "strikes"),
    [({"tool": "x"}, DAY, 2), ({"tool": "x"}, DAY + 1, 1), ({}, 8 * DAY, 2), ({}, 9 * DAY, 1)],
)
def test_an_old_strike_does_not_count(ws, fields, gap, strikes):
    write(ws, error(0, **fields), error(gap, **fields))
    assert ws.advise("t1").strikes == strikes


def test_a_chain_expires_as_of_the_newest_event(ws):
    write(ws, shell(0, "make", "boom"), error(0))
    assert set(ws.overview()["tasks"]) == {"s1", "t1"}
    write(ws, line(2 * DAY, status="success"))
    assert (set(ws.overview()["tasks"]), ws.advise("s1").strikes) == ({"t1"}, 0)


def test_unlisted_escalations_are_counted_until_their_own_strikes_expire(ws):
    write(ws, *(shell(at, "make", "boom", f"s{number}") for number in range(210) for at in (0, 1, 2)))
    write(ws, *(error(at, task_id=f"t{number}") for number in range(420) for at in (0, 1, 2)))
    assert ws.overview()["escalated"] == 630
    write(ws, line(2 * DAY, status="success"))
    assert ws.overview()["escalated"] == 420


MISSING = "sh: 1: pyton: not found"


@pytest.mark.parametrize(
    ("failure", "then", "closes"),
    [
        (shell(0, "npm test", "boom"), shell(1, "cd app && CI=1 timeout 60 npm test 2>&1 | tail -5"), True),
        (shell(0, "npm test", "boom"), shell(1, "pnpm run test"), True),
        (shell(0, "pyton a.py", MISSING), shell(1, "python a.py"), True),
        (shell(0, "pytest", "boom"), shell(1, "uv run python -m pytest -q"), True),
        (shell(0, "npm test", "boom"), shell(1, "npm install"), False),
        (shell(0, "pytest && git status", "boom"), shell(1, "git status"), False),
        (shell(0, "npm run build && npm test", "a.ts(1,1): error TS2304: no name"), shell(1, "npm run build"), True),
        (shell(0, "pytest tests/a.py -k x", "boom"), shell(1, "pytest -q tests/"), True),
        (shell(0, "pytest", "boom"), shell(1, "pytest tests/b.py"), False),
        *(
            (shell(0, "pytest", "boom"), shell(1, f"pytest {rest}"), False)
            for rest in ("|| true", "> out; echo done", "&", "--deselect=a.py")
        ),
        (shell(0, "pytest", "boom"), shell(1, "pytest | grep passed", status="error", exit_code=1), False),
        (shell(0, "npm test --workspace=a", "boom"), shell(1, "npm test --workspace=b"), False),
        (shell(9, "pytest", "boom"), shell(1, "pytest", source="import"), False),
        (shell(0, "pytest", "boom"), shell(1, "pytest --version"), False),
        (shell(0, "pytest a.py", "boom"), shell(1, "pytest b.py"), False),
        (shell(0, "python a.py", "boom"), shell(1, "cat a.py"), False),
        (shell(0, "npm test", "boom"), shell(1, "npm test", session="other"), False),
        (shell(0, "npm test", "boom"), model_call(1, "alpha", session="s1"), False),
        (shell(0, "npm test", "boom"), line(1, session="s1", status="success"), True),
        (shell(0, "npm test", "boom"), line(1, session="s1", status="suppressed"), False),
        (shell(0, "npm test", "boom"), line(1, session="s1", status="suppressed", log="boom"), True),
        (shell(0, "npm test", "boom"), shell(1, "ls", "boom", status="success"), True),
        (file_call(0, "Edit", "a.py", "no match"), file_call(1, "Write", "./a.py"), True),
        (file_call(0, "Edit", "a.py", "no match"), shell(1, "sed -i s/a/b/ a.py"), True),
        (file_call(0, "Edit", "a.py", "no match"), file_call(1, "Read", "a.py"), False),
        (file_call(0, "Edit", "a.py", "no match"), file_call(1, "Edit", "b.py"), False),
        (file_call(0, "Edit", "/x/a.py", "no", checkout="/x"), file_call(1, "Edit", "/y/a.py", checkout="/y"), True),
        (model_call(0, "alpha", "500", session="s1"), model_call(1, "beta", session="s1"), True),
        (model_call(0, "alpha", "500", session="s1"), shell(1, "ls"), False),
    ],
)
def test_what_closes_a_chain(ws, failure, then, closes):
    write(ws, failure)
    assert ws.advise("s1").strikes == 1
    write(ws, then)
    assert ws.advise("s1").strikes == (0 if closes else 1)


def test_a_late_old_error_and_interleaved_batches_add_no_strikes(ws):
    write(ws, error(0), error(-10 * DAY), error(-20 * DAY), *[error(0, task_id="t2", batch=n) for n in range(6)] * 2)
    assert (ws.advise("t1").strikes, ws.advise("t2").strikes) == (1, 6)


def test_an_error_with_no_text_is_found_by_what_was_logged(ws):
    write(ws, *[shell(0, "./run.sh", "Exit code 2")] * 3)
    assert ws.advise("s1", "Exit code 2").should_escalate


def test_rejected_credentials_escalate_only_while_a_provider_is_refusing(ws):
    assert ws.advise("t1", "npm ERR! 401 Unauthorized").action == "proceed"
    write(ws, model_call(0, "alpha", "401 invalid API key", task_id="t1"))
    assert ws.advise("t1").should_escalate
    write(ws, model_call(5, "alpha", task_id="t2"))
    assert ws.advise("t1").action == "retry"


def test_a_stated_wait_outlasts_a_later_error_that_states_none(ws):
    write(ws, model_call(0, "a", "429", task_id="t1", retry_after_sec=600), model_call(10, "a", "429", task_id="t1"))
    assert ws.advise("t1", at=T0 + 20).retry_at == "2026-03-01T10:10:00Z"


def test_a_reset_survives_a_rebuild(ws):
    write(ws, *[error(0)] * 3)
    ws.reset(task="t1")
    ws.rebuild()
    assert ws.advise("t1").action == "proceed"


def test_one_signature_failing_three_tasks_of_a_session_in_a_row(ws):
    write(ws, *(error(n, task_id=f"run{n}", session="cron") for n in range(2)))
    assert ws.advise("run1").strikes == 1
    write(ws, error(2, task_id="run2", session="cron"))
    assert ws.advise("run2").should_escalate and ws.advise("cron").should_escalate
    write(ws, line(3, task_id="run3", session="cron", status="success"), error(4, task_id="run4", session="cron"))
    assert not ws.advise("run2").should_escalate and not ws.advise("run4").should_escalate


def test_errsig_decides_the_grouping_unless_it_is_the_classic_signature(ws):
    write(ws, *(error(0, text, errsig="E42") for text in ("one thing", "another", "a third")))
    write(ws, *(error(0, f"HTTP {n}", "t2", errsig=classic_signature(f"HTTP {n}")) for n in (401, 429, 500)))
    by_errsig = ws.advise("t1", "E42")
    assert (
        by_errsig.strikes == ws.advise("t1", by_errsig.signature.id).strikes == ws.advise("t1", "a third").strikes == 3
    )
    assert ws.advise("t2").strikes == 1


@pytest.mark.parametrize(
    ("event", "signature"),
    [
        (shell(0, "grep -r foo src", status="error", exit_code=1), None),
        (shell(0, "cd a && diff x y", "1c1\n< a\n> b", exit_code=1), None),
        (shell(0, "cat x | grep foo", "cat: x: No such file or directory", exit_code=1), "No such file"),
        (shell(0, "grep foo x", status="error", exit_code=2), "grep exited with code 2"),
        (shell(0, "./deploy.sh", status="error", exit_code=1), "deploy.sh exited with code 1"),
        (shell(0, "exit 3", status="error", exit_code=3), "the shell exited with code 3"),
        (shell(0, "cd src && sh -c 'exit 3'", status="error", exit_code=3), "the shell exited with code 3"),
        (shell(0, "./up.sh || exit 7", status="error", exit_code=7), "the shell that ran up.sh exited with code 7"),
        (shell(0, "./up.sh && exit 0", status="error", exit_code=7), "up.sh exited with code 7"),
        (shell(0, "pytest | tail", "FAILED t.py::test_a - KeyError\n1 failed in 0.1s", status="success"), "test_a"),
        (shell(0, "cat old.log | tail", "FAILED t.py::test_a - KeyError\n1 failed in 0.1s", status="success"), None),
        (shell(0, "pytest | tail", "3 passed in 0.1s", status="success"), None),
    ],
)
def test_misleading_exit_codes_are_corrected(ws, event, signature):
    write(ws, event)
    found = ws.advise("s1").signature
    assert signature in found.text if signature else found is None


@pytest.mark.parametrize(
    ("note", "text", "linked"),
    [
        ("MEMORY.md", "- [EKG_INCIDENT] errsig=Disk Full task=old", True),
        ("memory/2026-02-28.md", f"- [EKG_INCIDENT] errsig=other sig={explain('disk full').id}", True),
        ("memory/2026-02-27.md", "- [EKG_INCIDENT] errsig=disk full", False),
        ("MEMORY.md", "- [EKG_INCIDENT] errsig=disk full sig=0123456789ab", False),
        ("MEMORY.md", "- [EKG_INCIDENT] errsig=other\nthe disk full story", False),
    ],
)
def test_an_incident_in_the_notes_escalates_a_strike_sooner(ws, note, text, linked):
    Path(note).write_text(text)
    write(ws, error(0))
    assert not ws.advise("t1", at=T0, threshold=2).should_escalate
    write(ws, error(1))
    assert ws.advise("t1", at=T0).reason[:1] == (["memory_linked_repeated_error_signature"] if linked else [])
