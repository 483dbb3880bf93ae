import os
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
from ekglog.workspace.upkeep.purge import own_files
from tests.support import error, shell, write


def database(script):
    def make(path):
        with closing(sqlite3.connect(path)) as foreign:
            foreign.executescript(script)

    return make


FOREIGN = {
    "notes": database("CREATE TABLE notes (x); INSERT INTO notes VALUES (1)"),
    "wal": database("PRAGMA journal_mode = WAL; CREATE TABLE notes (x)"),
    "its own meta": database("CREATE TABLE meta (key, value); INSERT INTO meta VALUES ('progress', '{}')"),
}


@pytest.mark.parametrize("make", FOREIGN.values(), ids=FOREIGN)
@pytest.mark.parametrize("linked", [False, True])
def test_a_file_that_is_not_ours_is_left_as_it_is(ws, tmp_path, make, linked):
    path = tmp_path / "theirs.db" if linked else Path(ws.layout.store)
    make(path)
    if linked:
        os.symlink(path, ws.layout.store)
    before = path.read_bytes()
    write(ws, error(0), error(1))
    assert ws.advise("t1").strikes == 2
    for command in (ws.rebuild, ws.sync):
        with pytest.raises(EkglogError, match="not a store of ekglog's"):
            command()
    ws.close()
    assert path.read_bytes() == before and list(path.parent.glob(path.name + "*")) == [path]


def test_a_link_to_our_own_store_is_followed(ws, tmp_path):
    write(ws, error(0))
    ws.status()
    ws.close()
    os.rename(ws.layout.store, tmp_path / "moved.db")
    os.symlink(tmp_path / "moved.db", ws.layout.store)
    write(ws, error(1))
    assert ws.sync().events == 2
    assert os.path.islink(ws.layout.store)


def as_if_upgraded(ws, name="state.db"):
    """Give the store the name of an earlier version's."""
    ws.sync()
    ws.close()
    return Path(ws.layout.store).rename(ws.layout.own(name))


def test_a_store_of_another_version_goes_once_it_has_been_unused_for_a_week(ws):
    write(ws, error(0))
    stale, used = as_if_upgraded(ws), as_if_upgraded(ws, "state-1.db")
    FOREIGN["notes"](theirs := Path(ws.layout.own("state-mine.db")))
    for path in (stale, theirs):
        os.utime(path, (0, time.time() - 8 * 86_400))
    assert ws.sync().events == 1
    assert [path.exists() for path in (stale, used, theirs)] == [False, True, True]


def test_forgetting_and_purging_reach_the_stores_of_other_versions(ws):
    write(ws, error(0), error(1, task_id="t2"))
    older = [as_if_upgraded(ws), as_if_upgraded(ws, "state-0.2.0-24.db")]
    assert set(map(str, older)) <= set(own_files(ws.layout))
    ws.forget(task="t1")
    assert not any(path.exists() for path in older)


def test_an_upgrade_notes_only_the_incidents_that_are_new(ws):
    write(ws, *[error(None, "disk full", time=time.time() - 9)] * 3)
    as_if_upgraded(ws)
    (notes,) = Path(ws.layout.memory).glob("*.md")
    # The earlier version signed the error in another way.
    notes.write_text(re.sub(r" sig=\w+", " sig=0123456789ab", notes.read_text()))
    write(ws, *[error(None, "no route to host", time=time.time())] * 3)
    ws.sync()
    text = "".join(path.read_text() for path in Path(ws.layout.memory).glob("*.md"))
    assert (text.count("disk full"), text.count("no route")) == (1, 1)


def generation(root):
    workspace = Workspace(root)
    with closing(workspace):
        return workspace.engine.read(lambda store: store.progress["generation"])


def test_a_move_keeps_the_store_and_calls_under_either_path_compare_equal(tmp_path):
    old, new, link = tmp_path / "old", tmp_path / "new", tmp_path / "link"

    def learn(root, named, session):
        failed = shell(0, f"python {named}/x.py", "sh: 1: python: not found", session)
        write(Workspace(root), failed, shell(1, f"python3 {named}/x.py", None, session))

    learn(old, old, "a")
    first = generation(old)
    learn(old, old, "b")
    old.rename(new)
    link.symlink_to(new)
    learn(new, new, "c")
    assert generation(link) == generation(new) == first
    with closing(Workspace(new)) as moved:
        lessons = moved.lessons()
        assert "python3" in lessons[0].message and str(tmp_path) not in repr(lessons)
        moved.rebuild()
        assert moved.lessons() == lessons


@pytest.mark.parametrize("exists", [False, True])
def test_a_lock_that_is_a_link_is_not_followed(ws, tmp_path, exists):
    theirs = tmp_path / "theirs.txt"
    if exists:
        theirs.write_text("mine\n")
    os.makedirs(ws.layout.derived, exist_ok=True)
    os.symlink(theirs, ws.layout.fold_lock)
    write(ws, error(0), error(1))
    assert ws.advise("t1").strikes == 2
    assert theirs.read_text() == "mine\n" if exists else not theirs.exists()
