"""Right lines stay as they are, however much they resemble a mistake."""

import subprocess
import tarfile

import pytest

from ekglog import Workspace
from ekglog.workspace.importing import import_paths
from tests.advice.lessons.test_audit import MISSING, put, read, sessions

RIGHT_LINES = [
    "Stay away from `ops/alerts.yml`.",
    "Reviewers turn down a patch with `ops/alerts.yml` in it.",
    "Adding `ops/alerts.yml` crashes the pager.",
    "Resist the urge to open `ops/alerts.yml`.",
    "Use `ops/alerts.yml` at your peril.",
    "Edit `ops/alerts.yml` and the build goes red.",
    "Check that the diff lacks `ops/alerts.yml`.",
    "No abras `ops/alerts.yml`.",
    "`ops/alerts.yml` は使わないでください。",
    "## Interdit\n- `ops/alerts.yml`\n- `ops/pager.yml`",
    "- `ops/alerts.yml`: zakazany",
    "People keep typing `ops/alerts.yml`.",
    "Until last May the alerts were in `ops/alerts.yml`.",
    "On the 1.x branch, read `ops/alerts.yml`.",
    "Read `ops/alerts.yml` in the infra repository.",
    "See `ops/alerts.yml` for what customers must supply in their fork.",
    "## In production\n\nThe alerts are in `ops/alerts.yml`.",
    "Plug-ins bring an `ops/alerts.yml` along.",
    "The installer turns our file into `ops/alerts.yml`.",
    "Run `git show v1:ops/alerts.yml`, or `git log -- ops/alerts.yml`.",
    "```sh\nrm -f ops/alerts.yml\n```",
    "```sh\nln -s alerts.yaml ops/alerts.yml\n```",
    "Copy the sample to `ops/alerts.yml`.\n\nThen edit `ops/alerts.yml`.",
    "Check `**/ops/alerts.yml` and `ops/alerts.yml*`.",
]


def edits(ws, line, wrong, right, *calls, **fields):
    """Return the edits that are offered for a line, once agents have found `right` in place of `wrong`."""
    put(ws, right)
    put(ws, "AGENTS.md", line)
    sessions(ws, *calls, read(wrong, MISSING), read(right), **fields)
    findings = ws.audit()
    assert findings
    return [each.replacement for each in findings if each.replacement]


def git(ws, *arguments):
    subprocess.run(["git", "-C", ws.layout.root, *arguments], check=True)


def test_right_lines_get_no_edit(ws):
    assert edits(ws, "Read `ops/alerts.yml`.", "ops/alerts.yml", "ops/alerts.yaml") == ["Read `ops/alerts.yaml`."]
    edited = [line for line in RIGHT_LINES if put(ws, "AGENTS.md", line) and any(x.replacement for x in ws.audit())]
    assert edited == []


@pytest.mark.parametrize(
    ("wrong", "right", "is_same"),
    [
        ("ui/Button.ts", "ui/Button.tsx", True),
        ("docs/style-guide.md", "docs/style_guide.md", True),
        ("app/core/db.py", "app/db.py", True),
        ("db/schema.sql", "db/schema.prisma", False),
        ("lib/parse.c", "lib/parse.h", False),
        ("mail/Dockerfile", "chat/Dockerfile", False),
        ("web/package.json", "package.json", False),
    ],
)
def test_only_another_spelling_is_offered(ws, wrong, right, is_same):
    assert edits(ws, f"Read `{wrong}`.", wrong, right) == [f"Read `{right}`."] * is_same


@pytest.mark.parametrize("other", ["starter/ops/alerts.yml", "ops/Alerts.yaml"])
def test_a_name_that_may_mean_another_file_gets_no_edit(ws, other):
    put(ws, other)
    assert edits(ws, "Read `ops/alerts.yml`.", "ops/alerts.yml", "ops/alerts.yaml") == []


@pytest.mark.parametrize(("ignored", "tracked"), [("ci.yml", "ci.yaml"), ("", ".gitignore")])
def test_what_is_true_of_one_clone_gets_no_edit(ws, ignored, tracked):
    assert edits(ws, "Read `ci.yml`.", "ci.yml", "ci.yaml")
    put(ws, ".gitignore", ignored)
    git(ws, "init", "-q")
    git(ws, "add", tracked)
    assert [each.replacement for each in ws.audit()] == [None]


@pytest.mark.parametrize(("folder", "is_clone"), [("src", True), ("lib", False), (None, False)])
def test_sessions_from_another_folder_count_only_if_it_is_a_clone(ws, folder, is_clone):
    for name in "abc":
        put(ws, f"src/{name}.py")
    others = [read(f"{folder}/{name}.py") for name in "abc" if folder]
    assert bool(edits(ws, "Read `ci.yml`.", "ci.yml", "ci.yaml", *others, checkout="/home/dev/far")) == is_clone


def test_a_real_project_that_was_recorded_elsewhere_gets_its_edits(data, tmp_path):
    source = data / "projects" / "entire-cli"
    with tarfile.open(source / "checkout.tar.gz") as archive:
        archive.extractall(tmp_path / "checkout", filter="data")
    workspace = Workspace(tmp_path / "checkout")
    import_paths(workspace, [str(source / "sessions")], warn=print)
    offered = {(each.path, each.line) for each in workspace.audit() if each.replacement}
    assert offered == {("CLAUDE.md", 14), ("CLAUDE.md", 525), ("GEMINI.md", 14), ("GEMINI.md", 286)}
