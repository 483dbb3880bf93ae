"""Finding the history that a real client left, by the names that it really gives its folders."""

import pytest

from tests.clients.install.projects import commit, git
from tests.e2e.clients import ClaudeCode, Gemini
from tests.e2e.qwen_code import QwenCode
from tests.support import run_json


@pytest.mark.parametrize("client", [ClaudeCode], indirect=True)
def test_sessions_in_a_subfolder_of_a_long_path_are_imported_but_not_a_sibling_s(client, tmp_path, monkeypatch):
    parent = tmp_path / "caf\N{LATIN SMALL LETTER E WITH ACUTE} \N{ROCKET}" / ("long" * 50)
    for name in ("app-2", "app"):
        (parent / name / "src").mkdir(parents=True)
        monkeypatch.chdir(parent / name)
        git("init")
        commit()
        client.session(parent / name / "src", [client.shell(f"echo {name}")])
    totals = run_json("init", "--agent", client.name, "--import")["import"]
    assert (totals["sessions"], totals["tool_calls"], totals["duplicates"]) == (1, 1, 0)
    assert "echo app-2" not in (parent / "app/memory/ekg-events.jsonl").read_text()


@pytest.mark.parametrize("client", [Gemini, QwenCode], indirect=True)
def test_a_worktree_s_subfolder_is_imported_but_not_its_look_alike(client, tmp_path, monkeypatch):
    (project := tmp_path / "app").mkdir()
    monkeypatch.chdir(project)
    git("init")
    commit()
    git("worktree", "add", "--detach", tmp_path / "tree")
    for name in ("tree/src", "tree-src"):
        (tmp_path / name).mkdir()
        client.session(tmp_path / name, [client.shell(f"echo {name}")])
    totals = run_json("init", "--agent", client.name, "--import")["import"]
    assert (totals["sessions"], totals["tool_calls"]) == (1, 1)
    assert "echo tree/src" in (project / "memory/ekg-events.jsonl").read_text()
