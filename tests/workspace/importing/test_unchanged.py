"""An import passes over unchanged files, and says just what reading them would have."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.workspace.importing import import_paths, reading, unchanged
from tests.clients.transcripts import EPOCH, exchange, reply, result, use, write


def settled(path, records):
    os.utime(write(path, records), (EPOCH, EPOCH))


class Imports:
    def __init__(self, tmp_path, monkeypatch):
        self.workspace, self.folder, self.read = Workspace(tmp_path / "workspace"), tmp_path / "sessions", []
        self.layout = self.workspace.layout
        self.unfinished = [*exchange(0, "a1"), reply(2, "m", use("a2"))]
        settled(self.folder / "s1.jsonl", self.unfinished)
        settled(self.folder / "s2.jsonl", exchange(10, "b1", session="s2"))
        merged = reading._merged

        def watched(files, *rest):
            self.read += [source.file.path.stem for source in files]
            return merged(files, *rest)

        monkeypatch.setattr(reading, "_merged", watched)

    def run(self, **options):
        self.read = []
        return import_paths(self.workspace, [self.folder], warn=pytest.fail, **options)


@pytest.fixture
def imports(tmp_path, monkeypatch):
    made = Imports(tmp_path, monkeypatch)
    assert made.run().imported == 5
    return made


def test_unchanged_files_are_not_read_and_give_the_same_totals(imports):
    spared = imports.run()
    assert (imports.read, spared.duplicates, spared.unfinished, spared.files) == ([], 5, 1, 2)
    os.unlink(imports.layout.imported)
    assert imports.run() == spared
    assert imports.read == ["s1", "s2"]


def test_a_file_that_grew_is_read(imports):
    settled(imports.folder / "s1.jsonl", [*imports.unfinished, result(3, "a2")])
    done = imports.run()
    assert (imports.read, done.imported, done.duplicates, done.unfinished) == (["s1"], 1, 5, 0)


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(imports):
    settled(imports.folder / "s2.jsonl", exchange(10, "b2", session="s2"))
    assert imports.run().imported == 2


def test_a_new_file_of_a_known_session_is_read(imports):
    settled(imports.folder / "s1/subagents/agent-x.jsonl", exchange(4, "x1", isSidechain=True))
    assert (imports.run().imported, imports.read) == (2, ["agent-x"])


def test_a_file_that_was_just_written_is_not_trusted(imports):
    write(imports.folder / "s2.jsonl", exchange(10, "b1", session="s2"))
    imports.run()
    imports.run()
    assert imports.read == ["s2"]


def test_a_bad_file_is_named_every_time(imports):
    settled(imports.folder / "odd.jsonl", [{"a": 1}])
    assert imports.run().failed == imports.run().failed != []


def test_a_deleted_log_is_filled_again(imports):
    kept = Path(imports.layout.imported).read_bytes()
    imports.workspace.close()
    shutil.rmtree(imports.layout.memory)
    imports.workspace.record(task_id="other", status="success")
    os.makedirs(imports.layout.derived, exist_ok=True)
    Path(imports.layout.imported).write_bytes(kept)
    assert imports.run().imported == 5


def test_a_line_that_was_cut_from_the_log_returns_after_a_rebuild(imports):
    log = Path(imports.layout.log)
    log.write_bytes(log.read_bytes().partition(b"\n")[2])
    imports.workspace.rebuild()
    assert imports.run().imported == 1


def test_a_forgotten_session_is_counted_as_such_and_not_named(imports):
    imports.workspace.forget(session="s2")
    assert not os.path.exists(imports.layout.imported)
    for _ in range(2):
        done = imports.run()
        assert (done.imported, done.duplicates, done.forgotten) == (0, 3, 2)
    assert b'"s2"' not in Path(imports.layout.imported).read_bytes()


@pytest.mark.parametrize("change", ["build", "format", "damage"])
def test_what_was_remembered_under_other_terms_is_ignored(imports, monkeypatch, change):
    cache = Path(imports.layout.imported)
    if change == "build":
        monkeypatch.setattr(unchanged, "BUILD", "other")
    elif change == "damage":
        cache.write_bytes(cache.read_bytes().replace(b'"events":3', b'"events":4'))
    assert imports.run(format="claude-code" if change == "format" else None).duplicates == 5
    assert imports.read == ["s1", "s2"]


def test_a_repeated_import_says_that_nothing_is_new(imports):
    command = [sys.executable, "-m", "ekglog", "import", "-w", imports.layout.root, imports.folder]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Nothing new to import.\nAlready in the log, or repeated in the files: 5 events.\n")
