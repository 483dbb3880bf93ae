import multiprocessing
import os
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog import EkglogError, Workspace
from ekglog.core.system import locked
from ekglog.state.fold import batch, follower
from ekglog.state.store import ids as ids_table
from tests.support import T0, error, eventually, file_call, line, model_call, run_json, shell, write

seconds = st.sampled_from([0, 5, 40, 4000, 90_000, 900_000, 3_000_000])
tasks = st.sampled_from(["a", "b"])
logs = st.sampled_from([None, "disk full", "sh: foo: not found", "429 rate limit, retry in 20s", "401 bad API key"])
ids = st.sampled_from([None, None, "x", "y"])
lines = st.one_of(
    st.builds(shell, seconds, st.sampled_from(["foo", "make", "make -j2"]), logs, tasks, id=ids, batch=ids),
    st.builds(file_call, seconds, st.sampled_from(["Read", "Edit"]), st.just("é.py"), logs, tasks),
    st.builds(model_call, seconds, st.sampled_from(["alpha", "beta"]), logs, task_id=tasks),
    st.builds(error, seconds, logs, tasks, session=tasks),
    st.builds(line, seconds, kind=st.just("reset"), task_id=tasks),
    st.sampled_from([b"\n", b"junk\n", b'{"status":"running"}\r\n', b'{"status":"err\n', error(1)[:-1] + error(2)]),
)


def answers(workspace):
    status, at = workspace.status(), T0 + 50
    counts = status.events, status.skipped, status.duplicates, [reject.line for reject in status.rejects]
    return counts, workspace.overview(at=at), [workspace.advise(task, at=at) for task in "ab"]


@given(st.lists(lines, max_size=40), st.lists(st.tuples(st.floats(0, 1), st.booleans()), max_size=8))
def test_any_split_into_appends_and_restarts_gives_the_answers_of_one_pass(log_lines, cuts):
    log = b"".join(log_lines)
    with tempfile.TemporaryDirectory() as folder:
        whole, pieces, done = Workspace(f"{folder}/whole"), Workspace(f"{folder}/pieces"), 0
        write(whole, log)
        for share, restart in sorted(cuts):
            write(pieces, log[done : (done := int(share * len(log)))])
            pieces.status()
            if restart:
                pieces.close()
                pieces = Workspace(f"{folder}/pieces")
        write(pieces, log[done:])
        assert answers(pieces) == answers(whole)
        whole.close()
        pieces.close()


def test_an_id_is_remembered_after_it_has_moved_to_the_large_table(ws, monkeypatch):
    monkeypatch.setattr(ids_table, "_MOST_LATELY", 2)
    for batch_of_ids in ("ab", "bc", "abcd"):
        write(ws, *(error(0, id=name) for name in batch_of_ids))
        ws.status()
    assert (ws.status().events, ws.status().duplicates) == (4, 4)


def record_and_ask(workspace, rounds=40):
    for done in range(1, rounds + 1):
        workspace.record(task_id="t1", status="error", log="disk full")
        assert workspace.advise("t1").strikes >= done


def test_threads_and_forks_share_one_workspace(ws):
    ws.status()
    with ThreadPoolExecutor(3) as pool:
        threads = [pool.submit(record_and_ask, ws) for _ in range(3)]
        children = [multiprocessing.get_context("fork").Process(target=record_and_ask, args=(ws,)) for _ in range(3)]
        for child in children:
            child.start()
        for child in children:
            child.join(60)
    assert [thread.result() for thread in threads] + [child.exitcode for child in children] == [None] * 3 + [0] * 3
    assert ws.advise("t1").strikes == 240


def test_many_commands_catch_up_at_once_and_each_sees_everything(ws):
    write(ws, *(error(second) for second in range(30_000)))
    with ThreadPoolExecutor(5) as pool:
        seen = pool.map(lambda _: run_json("advise", "--task", "t1")["strikes"], range(5))
        assert list(seen) == [30_000] * 5


def test_a_kill_in_mid_fold_counts_nothing_twice(ws):
    write(ws, *(error(second, f"job {second} died") for second in range(15_000)))
    # It commits after each chunk, so that even this short fold has a middle.
    program = (
        "import ekglog.cli, ekglog.state.fold.follower; ekglog.state.fold.follower._BATCH_SEC = 0; ekglog.cli.main()"
    )
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", program, "sync"], stdout=subprocess.DEVNULL) as syncing:
            before = stored_events(ws)
            eventually(lambda before=before, syncing=syncing: stored_events(ws) > before or syncing.poll() == 0)
            syncing.kill()
    assert ws.status().events == 15_000


def stored_events(ws):
    try:
        with closing(sqlite3.connect(f"file:{ws.layout.store}?mode=ro", uri=True)) as store:
            query = "SELECT json_extract(CAST(value AS TEXT), '$.events') FROM meta WHERE key = 'progress'"
            return store.execute(query).fetchone()[0]
    except sqlite3.Error:
        return 0


def garble_the_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xa5" * (len(content) - 4096))


@pytest.mark.parametrize(
    "harm",
    [
        Path.unlink,
        lambda path: path.write_bytes(b"junk" * 999),
        lambda path: path.write_bytes(b""),
        garble_the_middle,
    ],
)
@pytest.mark.parametrize("ask", [Workspace.status, Workspace.rebuild])
def test_a_harmed_store_is_rebuilt(ws, harm, ask):
    write(ws, error(0), error(1))
    ws.status()
    ws.close()
    harm(Path(ws.layout.store))
    write(ws, error(2))
    assert ask(ws).events == ws.advise("t1").strikes == 3


def test_a_setting_that_shapes_the_state_takes_effect_at_once(ws):
    write(ws, error(0, tool="x"), error(7200, tool="x"))
    assert ws.advise("t1").strikes == 2
    Path(ws.layout.settings).write_text("call_window_hours = 1")
    assert ws.advise("t1").strikes == 1


def test_a_stalled_lock_holder_does_not_stop_a_query(ws, monkeypatch):
    monkeypatch.setattr(follower, "_STUCK_SEC", 0.05)
    write(ws, error(0))
    ws.status()
    write(ws, error(1))
    with locked(ws.layout.fold_lock):
        assert ws.advise("t1").strikes == 2
        with pytest.raises(EkglogError, match="stalled"):
            ws.sync()
    assert ws.sync().events == 2


def test_a_workspace_that_cannot_hold_a_store_still_answers(ws):
    os.rmdir(ws.layout.derived)
    Path(ws.layout.derived).touch()
    write(ws, error(0), error(1), error(2))
    assert ws.advise("t1").should_escalate
    assert "cannot be written" in ws.status().problems[0]


def test_an_event_that_trips_a_bug_does_not_stop_the_fold(ws, monkeypatch):
    prepare = batch.prepare
    monkeypatch.setattr(
        batch, "prepare", lambda event, *rest: 1 / 0 if event["task_id"] == "odd" else prepare(event, *rest)
    )
    write(ws, error(0, task_id="odd"), error(1))
    assert (ws.advise("t1").strikes, [reject.line for reject in ws.status().rejects]) == (1, [1])
