import os
from pathlib import Path

import pytest
from msgspec import Struct

from ekglog.core.documents import read_lasting, read_record, write_record
from ekglog.core.errors import EkglogError
from ekglog.core.files import rewrite
from ekglog.core.system import locked


class Counts(Struct):
    sizes: list[int] = []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_record_reads_alike_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "new" / "counts.json"
    write_record(str(path), Counts([1, 2]))
    path.write_text(path.read_text() + "\r\n", encoding)
    assert read_lasting(str(path), Counts, "") == read_record(str(path), Counts) == Counts([1, 2])


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"sizes": [1, "2"]}', r"sizes\[1\]"), ("{", "truncated"), ('{"a":' * 99_999, "recursion")],
    ids=["type", "torn", "deep"],
)
def test_damage_is_named_only_where_the_record_cannot_be_made_again(tmp_path, content, cause):
    (path := tmp_path / "counts.json").write_text(content)
    with pytest.raises(EkglogError, match=f"counts.json is damaged .*{cause}.*; restore it"):
        read_lasting(str(path), Counts, "restore it")
    assert read_record(str(path), Counts) == Counts()


def test_a_link_a_pipe_or_a_large_file_is_no_record(tmp_path):
    write_record(real := str(tmp_path / "real"), Counts([1]))
    os.symlink(real, link := str(tmp_path / "link"))
    os.mkfifo(pipe := str(tmp_path / "pipe"))
    assert [read_record(link, Counts), read_record(pipe, Counts), read_record(real, Counts, 5)] == [Counts()] * 3


def test_a_rewritten_file_keeps_its_link_and_its_permissions(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    rewrite(str(link), b"new")
    assert (link.is_symlink(), Path(real).read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_lock_does_not_bring_a_deleted_workspace_back(tmp_path):
    lock = str(tmp_path / "memory/ekg/state.lock")
    with pytest.raises(FileNotFoundError), locked(lock):
        pass
    assert not (tmp_path / "memory").exists()
    (tmp_path / "memory").mkdir()
    with locked(lock):
        assert (tmp_path / "memory/ekg/state.lock").exists()


def test_a_lock_that_stays_held_is_named(tmp_path):
    path = str(tmp_path / "work.lock")
    with locked(path), pytest.raises(EkglogError, match=r"has held .*work\.lock"), locked(path, patience=0):
        pass
