"""Which files an audit reads, how it writes them, and what the commands print."""

import os
import pty
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.advice.lessons.audit.mending import apply_fixes
from ekglog.clients import REGISTRY
from ekglog.core.errors import EkglogError
from ekglog.workspace.importing import import_paths
from tests.advice.lessons import stories
from tests.advice.lessons.test_audit import MISSING, put, read, sessions
from tests.support import log_of, run, run_json

WRONG = "Read `lint.yml`."


@pytest.fixture
def project(ws):
    put(ws, "lint.yaml")
    guides = map(read, ("docs/guide.md", "docs/draft.md", "CHANGELOG.md", "ci.yml"))
    sessions(ws, *guides, read("lint.yml", MISSING), read("lint.yaml"))
    return ws


def paths(ws):
    return sorted(each.path for each in ws.audit())


@pytest.mark.parametrize("client", REGISTRY, ids=lambda client: client.name)
def test_every_place_of_every_client_is_read(project, client):
    package = client.module()
    names = [*package.INSTRUCTION_FILES, *(f"{folder}/deep/x.md" for folder in package.INSTRUCTION_FOLDERS)]
    names += [f"web/{name}" for name in names]
    for name in names:
        put(project, name, WRONG)
    assert names and paths(project) == sorted(names)


def test_imports_are_followed_once_and_never_out_of_the_checkout(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "x.md"
    outside.write_text(WRONG)
    root = Path(project.layout.root)
    put(project, "CLAUDE.md", f"See @a/one.md.\n`@quoted.md` @{outside} @{os.path.relpath(outside, root)} @gone.md")
    put(project, "a/one.md", f"@two.md\n\n{WRONG}")
    put(project, "a/two.md", f"@one.md @../CLAUDE.md\n\n{WRONG}")
    for name in ("quoted.md", "README.md", "node_modules/x/AGENTS.md", ".cursor/rules/x.mdc"):
        put(project, name, WRONG)
    (root / "GEMINI.md").symlink_to(outside)
    (root / ".clinerules").symlink_to(outside.parent)
    os.mkfifo(root / "AGENTS.md")
    assert sorted(each.path for each in project.audit(fix=True)) == [".cursor/rules/x.mdc", "a/one.md", "a/two.md"]
    assert outside.read_text() == WRONG


def test_documents_read_before_count_if_they_are_tracked(project):
    for name in ("docs/guide.md", "docs/unread.md", "CHANGELOG.md"):
        put(project, name, WRONG)
    put(project, "ci.yml", "steps:\n  - run: lint -c lint.yml")
    for arguments in (["init", "-q"], ["add", "lint.yaml", "docs", "CHANGELOG.md", "ci.yml"]):
        subprocess.run(["git", "-C", project.layout.root, *arguments], check=True)
    put(project, "docs/draft.md", WRONG)
    put(project, "new/AGENTS.md", WRONG)
    assert {each.path: each.replacement is not None for each in project.audit()} == {
        "new/AGENTS.md": True,
        "docs/guide.md": True,
        "ci.yml": False,
    }


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_a_fix_keeps_every_other_byte(project, mark, codec, end):
    text = mark + end.join(["“Café” notes. Read `lint.NEW`\t ", "\f", "Never open `lint.yml`.\n", "See lint.NEW"])
    path = put(project, "AGENTS.md", text.replace("NEW", "yml").encode(codec))
    path.chmod(0o750)
    (path.parent / "CLAUDE.md").symlink_to("AGENTS.md")
    before = sorted(os.listdir(path.parent))
    assert [(each.path, each.fixed) for each in project.audit(fix=True)] == [("AGENTS.md", True)] * 2
    assert project.audit(fix=True) == []
    assert path.read_bytes() == text.replace("NEW", "yaml").encode(codec)
    assert path.stat().st_mode & 0o777 == 0o750 and (path.parent / "CLAUDE.md").is_symlink()
    assert sorted(os.listdir(path.parent)) == before


@pytest.mark.parametrize("cause", ["read-only", "not valid text", "changed meanwhile"])
def test_a_refused_file_leaves_all_unchanged(project, cause):
    first = put(project, "AGENTS.md", WRONG)
    second = put(project, "CLAUDE.md", WRONG.encode() + "\né".encode() + b"\xe2\x80" * (cause == "not valid text"))
    findings = project.audit()
    if cause == "read-only":
        second.chmod(0o444)
    elif cause == "changed meanwhile":
        second.write_text(f"# Rules\n{WRONG}")
    content = second.read_bytes()
    with pytest.raises(EkglogError, match=f"CLAUDE.md .*{cause}"):
        apply_fixes(findings, project.layout.root)
    assert (first.read_text(), second.read_bytes()) == (WRONG, content)


def test_the_command_prints_a_diff_checks_and_fixes(project):
    put(project, "AGENTS.md", f"# Rules\n{WRONG} \x1b[2J\x07[red]")
    here = ("-w", project.layout.root)
    shown = run("audit", "--check", *here, code=3).stdout
    assert "Cost so far: 2 failed calls" in shown
    assert f"  AGENTS.md:2\n    - {WRONG} [red]\n    + Read `lint.yaml`. [red]\n" in shown
    (finding,) = run_json("audit", "--fix", "--yes", "--check", *here)["findings"]
    assert (finding["lesson"], finding["sessions"], finding["fixed"]) == (project.lessons()[0].id, 2, True)
    assert run_json("audit", "--check", *here) == {"findings": []}


def test_without_a_terminal_the_edits_are_shown_and_need_yes(project):
    path = put(project, "AGENTS.md", WRONG)
    refused = run("audit", "--fix", "-w", project.layout.root, code=1).stderr
    assert "+ Read `lint.yaml`." in refused and "--yes" in refused and path.read_text() == WRONG


def test_without_a_terminal_having_nothing_to_edit_is_no_error(project):
    put(project, "AGENTS.md", "# Rules")
    assert "--yes" not in run("audit", "--fix", "-w", project.layout.root).stderr


def test_at_a_terminal_only_the_edits_agreed_to_are_made(project):
    path = put(project, "AGENTS.md", f"{WRONG}\n" * 3)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n\n")
    command = [sys.executable, "-m", "ekglog", "audit", "--fix", "-w", project.layout.root]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert done.stderr.count("+ Read `lint.yaml`.") == 3 and "1 fixed" in done.stdout
    assert path.read_text() == f"{WRONG}\nRead `lint.yaml`.\n{WRONG}\n"


def test_the_command_says_that_hidden_lessons_are_left_out(project):
    put(project, "AGENTS.md", WRONG)
    here = ("-w", project.layout.root)
    assert not run("audit", *here).stderr
    project.feedback(project.lessons()[0].id, "unhelpful")
    done = run("audit", *here)
    assert done.stdout.startswith("No line") and "1 lesson marked unhelpful" in done.stderr


def test_import_ends_with_lessons_and_findings(project, tmp_path_factory):
    fresh = tmp_path_factory.mktemp("fresh")
    (fresh / "AGENTS.md").write_text(WRONG)
    arguments = ("import", str(log_of(project)), "-w", str(fresh))
    shown = run(*arguments).stdout
    assert "- `lint.yml` does not exist" in shown and f"- AGENTS.md:1 (2 sessions): {WRONG}" in shown
    again = run_json(*arguments)
    assert (again["imported"], again["lessons"][0]["subject"], again["findings"][0]["line"]) == (0, "lint.yml", 1)


def test_import_gives_all_lint_rules_one_line(ws, tmp_path_factory):
    output = "a.go:1:2: not checked (errcheck)\na.go:2:2: too weak (gosec)"
    stories.sessions(ws, ("golangci-lint run", output))
    shown = run("import", str(log_of(ws)), "-w", str(tmp_path_factory.mktemp("fresh"))).stdout
    assert "1 lesson for agents" in shown and shown.count("\n- ") == 1
    assert "`errcheck`" in shown and "`gosec`" in shown


def test_a_real_subagent_names_a_missing_document(data, tmp_path):
    source = data / "projects" / "code-insights"
    with tarfile.open(source / "checkout.tar.gz") as archive:
        archive.extractall(tmp_path / "checkout", filter="data")
    workspace = Workspace(tmp_path / "checkout")
    import_paths(workspace, [str(source / "sessions")], warn=print)
    assert [(each.path, each.line) for each in workspace.audit()] == [(".claude/agents/devtools-cofounder.md", 59)]
