import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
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
