"""What `lessons share` writes, what it leaves out, and what a teammate is told."""

import shutil
from pathlib import Path

import pytest

from ekglog import EkglogError, Workspace
from ekglog.advice.lessons.written.changes import add_lesson, edit_lesson
from ekglog.advice.lessons.written.portable import private_part
from ekglog.advice.lessons.written.sharing import share_lessons
from tests.advice.lessons.stories import on_file, sessions
from tests.advice.lessons.test_written import FILE, HEADING, miss, ranked, texts
from tests.support import run, run_json

NOTES = Path("AGENTS.md")
BEGIN, END = b"<!-- ekglog:begin -->", b"<!-- ekglog:end -->"


def share(ws, *ids, **options):
    return share_lessons(ws.layout, ranked(ws), ids, **options)


def test_sharing_shows_what_it_writes_and_stays_the_same(ws):
    miss(ws, "ci.yml")
    told = ws.brief().text
    assert 'text = "`ci.yml` does not exist."' in run("lessons", "share", "--dry-run").stdout and not FILE.exists()
    assert share(ws).text in FILE.read_text() and ws.brief().text == told
    share(ws, to="AGENTS.md")
    written = FILE.read_bytes(), NOTES.read_bytes()
    sessions(ws, on_file("Read", "ci.yml", "File does not exist."), names="cd")
    assert not share(ws).changed and not share(ws, to="AGENTS.md").changed
    assert (FILE.read_bytes(), NOTES.read_bytes()) == written and len(ws.lessons()) == 1


def test_forgetting_a_text_names_the_files_that_it_was_shared_into(ws):
    miss(ws, "merger-plan.yml")
    Path(".claude").mkdir()
    Path("README.md").write_text("See merger-plan.yml.\n")
    shared = [FILE, NOTES, Path(".claude/CLAUDE.md")]
    for path in shared:
        share(ws, to=str(path))
    left_in = run_json("forget", "--text", "merger-plan", "--yes")["left_in"]
    assert [Path(each).resolve() for each in left_in] == [path.resolve() for path in shared]


def test_a_teammate_is_told_until_the_checkout_shows_otherwise(ws, tmp_path):
    miss(ws, "ci.yml", "make.cfg")
    sessions(ws, ("golangci-lint run", "a.go:1:2: not checked (errcheck)"), names="cd")
    edit_lesson(ws.layout.root, ranked(ws), next(x.id for x in ws.lessons() if x.subject == "ci.yml"), "CI is gone.")
    share(ws)
    assert ws.brief().text.count("errcheck") == 1
    shutil.copy(FILE, tmp_path)
    teammate = Workspace(tmp_path)
    told = teammate.brief().text
    assert told.startswith(HEADING) and all(part in told for part in ("CI is gone.", "`make.cfg`", "`errcheck`"))
    (tmp_path / "make.cfg").touch()
    assert "make.cfg" not in teammate.brief().text


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([("python x.py", "bash: python: command not found")], "its programs"),
        ([("pytest", "ModuleNotFoundError: No module named 'yaml'")], "its programs"),
        ([("grep -P x a.txt", "grep: invalid option -- P")], "its programs"),
        ([("git lfs pull", "git: 'lfs' is not a git command. See 'git --help'.")], "its programs"),
        ([on_file("Read", "/home/dev/notes/plan.md", "File does not exist.")], "home folder"),
        ([on_file("Read", "/opt/sdk/README.md", "File does not exist.")], "outside the repository"),
        ([on_file("Read", ".env", "File does not exist.")], "not committed"),
        ([("make app", "Unsupported class file version 65"), "JAVA_HOME=/Library/jdk17 make app"], "outside the"),
        ([("docker ps", "Cannot connect to the Docker daemon"), "colima start", "docker ps"], "its programs"),
        ([("make db", "Error: the schema is dirty"), "rm -rf data", "make db"], "held back"),
    ],
)
def test_what_is_not_for_others_is_left_out_with_the_reason(ws, calls, reason):
    sessions(ws, *calls)
    (lesson,) = ws.lessons(all=True)
    (left_out,) = ws.share_lessons([lesson.id]).left_out
    assert reason in left_out.reason
    assert texts() == [] or (reason == "held back" and "rm -rf" not in FILE.read_text())


@pytest.mark.parametrize(
    ("calls", "fix"),
    [
        ([("pytest a.py", "ModuleNotFoundError: No module named 'yaml'"), "uv run pytest a.py"], "uv run"),
        ([("npm test", "npm error enoent Could not read package.json"), "cd web && npm test"], "cd web"),
        ([("make build", "error: the client is stale"), "make generate", "make build"], "make generate"),
    ],
)
def test_a_fix_that_is_the_projects_own_is_shared(ws, calls, fix):
    sessions(ws, *calls)
    (shared,) = share(ws).lessons
    assert fix in shared.text


def test_a_failure_with_no_fix_is_shared_only_by_name(ws):
    sessions(ws, ("make build", "error: incompatible architecture (have x86_64, need arm64)"))
    (left_out,) = share(ws).left_out
    assert "name its id" in left_out.reason and not FILE.exists()
    assert share(ws, left_out.id).changed


def test_a_minor_lesson_is_shared_only_by_name(ws):
    miss(ws, "yarn.lock")
    (lesson,) = ws.lessons(all=True)
    assert lesson.state == "minor" and not ws.share_lessons().changed
    assert ws.share_lessons([lesson.id]).changed and "yarn.lock" in FILE.read_text()


def test_a_line_stays_in_the_block_that_has_made_its_lesson_documented(ws):
    sessions(ws, ("npm run typecheck", 'npm error Missing script: "typecheck"'), "npm run type-check")
    ws.share_lessons(to="AGENTS.md")
    assert [each.state for each in ws.lessons(all=True)] == ["documented"]
    assert not ws.share_lessons(to="AGENTS.md").changed and "type-check" in NOTES.read_text()


def test_private_parts():
    private = ("`~/bin/x`", "cd /Users/al/x", r"C:\Users\al", "/mnt/c/Users/al", "key=[REDACTED]", "al@example.com")
    assert all(map(private_part, private))
    assert not any(map(private_part, ("`src/home/page.ts`", "git reset HEAD~1", "`api/users/list.go`")))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_the_block_keeps_every_other_byte(ws, newline):
    miss(ws, "ci.yml")
    own = b"\xef\xbb\xbf# Notes  " + newline + b"No last newline"
    Path("real.md").write_bytes(own)
    Path("real.md").chmod(0o640)
    NOTES.symlink_to("real.md")
    share(ws, to="AGENTS.md")
    NOTES.write_bytes(NOTES.read_bytes() + b"After")
    add_lesson(ws.layout.root, "Sly\n<!-- ekglog:end -->\nwords.")
    Path("ci.yml").touch()
    assert share(ws, to="AGENTS.md").dropped == ["`ci.yml` does not exist."]
    content = NOTES.read_bytes()
    assert content.startswith(own + newline * 2 + BEGIN)
    assert content.endswith(b"words." + newline + END + newline + b"After")
    assert content.count(END) == 1 and content.count(b"\n") == content.count(newline)
    assert NOTES.is_symlink() and NOTES.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("target", [NOTES, FILE])
def test_a_teammates_lines_stay_while_my_own_come_and_go(ws, tmp_path, target):
    teammate = Workspace(tmp_path)
    teammate.layout.create()
    miss(teammate, "theirs.yml")
    share(teammate, to=str(tmp_path / target))
    shutil.copy(tmp_path / target, target)
    miss(ws, "mine.yml")
    mine = add_lesson(ws.layout.root, "Seed the database.")
    assert share(ws, to=str(target)).dropped == []
    assert all(part in target.read_text() for part in ("theirs.yml", "mine.yml", "Seed the"))
    ws.remove_lesson(mine.id)
    share(ws, to=str(target))
    assert "theirs.yml" in target.read_text() and "Seed the" not in target.read_text()


def test_a_line_that_a_teammate_shared_first_is_not_mine_to_drop(ws):
    NOTES.write_bytes(BEGIN + b"\n- `ci.yml` does not exist.\n" + END + b"\n")
    miss(ws, "ci.yml", "make.cfg")
    share(ws, to="AGENTS.md")
    Path("ci.yml").touch()
    Path("make.cfg").touch()
    assert share(ws, to="AGENTS.md").dropped == ["`make.cfg` does not exist."]
    assert "`ci.yml`" in NOTES.read_text()


def test_named_lessons_join_those_in_the_block(ws):
    miss(ws, "a.yml", "b.yml", "c.yml")
    for lesson in ws.lessons()[:2]:
        share(ws, lesson.id[:6], to="AGENTS.md")
    assert NOTES.read_text().count("does not exist") == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a\n" + BEGIN, "begin at line 2"),
        (END + b"\n" + BEGIN + b"\n", "end at line 1, begin at line 2"),
        ((BEGIN + b"\n" + END + b"\n") * 2, "begin at line 3"),
        ("# Notes".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_could_be_damaged_is_left_alone(ws, content, cause):
    miss(ws, "ci.yml")
    NOTES.write_bytes(content)
    with pytest.raises(EkglogError, match=cause):
        share(ws, to="AGENTS.md")
    assert NOTES.read_bytes() == content


def test_the_block_goes_only_into_a_markdown_file_that_was_named(ws, tmp_path):
    miss(ws, "ci.yml")
    NOTES.symlink_to(tmp_path / "profile")
    for target, cause in (("AGENTS.md", "leads out"), ("package.json", "no Markdown"), (ws.layout.log, "the log")):
        with pytest.raises(EkglogError, match=cause):
            share(ws, to=target)


def test_a_shared_lint_rule_is_listed_once_and_a_later_one_beside_it(ws):
    sessions(ws, ("golangci-lint run", "a.go:1:2: not checked (errcheck)"))
    share(ws)
    sessions(ws, ("golangci-lint run", "a.go:1:2: too weak (gosec)"), names="cd")
    assert [(lesson.kind, "errcheck" in lesson.message) for lesson in ws.lessons()] == [
        ("written", True),
        ("lint", False),
    ]
    assert [lesson.state for lesson in ws.lessons(all=True) if lesson.subject == "errcheck"] == ["documented"]
    assert ws.brief().text.count("errcheck") == ws.brief().text.count("gosec") == 1
