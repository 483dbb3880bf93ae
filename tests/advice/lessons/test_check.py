import json
from pathlib import Path

import pytest

from ekglog.parse.calls.command_rules import commands_in, matches_rule
from tests.advice.lessons.stories import CHECKOUT, call, on_file, sessions, sh
from tests.support import run

NO_FILE = "File does not exist."
FORCE = "git push --force"

RULES = [
    (FORCE, "git push origin main --force", True),
    (FORCE, "make test && /usr/bin/git -C app push --force | tee log", True),
    (FORCE, 'echo "$(git push --force)"', True),
    (FORCE, "sudo -u ci bash -lc 'git push --force'", True),
    (FORCE, "if true; then git push '--force'; fi", True),
    (FORCE, "cat > a <<EOF\n" + "text\n" * 20_000 + "EOF\ngit push --force", True),
    (FORCE, "git push", False),
    (FORCE, "git push --force-with-lease", False),
    (FORCE, "git push && git fetch --force", False),
    (FORCE, "git commit -m 'never git push --force'", False),
    (FORCE, "echo '$(git push --force)'", False),
    (FORCE, "echo git push --force # git push --force", False),
    (FORCE, "cat <<'EOF'\ngit push --force\nEOF", False),
    (FORCE, "git stash push --force", False),
    ("rm -rf data", "rm -f -r ./data/", True),
    ("rm -rf data", "find . -name a -exec rm -fr data ';'", True),
    ("rm -rf data", "rm -rf database", False),
    ("rm -rf data", "rm -r data", False),
    ("rm -rf", "rm -- -rf", False),
    ("docker compose down -v", "docker compose -f dev.yml down -v", True),
    ("terraform apply -auto-approve", "terraform apply -auto-approve=true", True),
    ("git commit --no-verify", 'git commit -m "--no-verify"', False),
    ("pytest", "uv run pytest", False),
    ("pip install", "uv pip install x", False),
    ("pip install", "pip3 install x", True),
    ("HUSKY=0 git commit", "HUSKY=0 git commit -m x", True),
    ("HUSKY=0 git commit", "export HUSKY=0; git commit -m x", True),
    ("HUSKY=0 git commit", "git commit -m x", False),
]


@pytest.mark.parametrize(("rule", "line", "expected"), RULES, ids=lambda value: str(value)[:40])
def test_a_rule_matches_commands_and_not_text(rule, line, expected):
    assert matches_rule(rule, line, commands_in(line)) is expected


def verdict(ws, event, **more):
    event = sh(event) if isinstance(event, str) else event
    return ws.check(event["tool"], event["args"], checkout=CHECKOUT, **more).verdict


def test_a_learned_mistake_gets_a_warning_with_its_fix(ws):
    sessions(ws, ("python a.py", "bash: python: command not found"), "python3 a.py")
    answer = ws.check("Bash", {"command": "cd src && python b.py | tail"})
    assert (answer.verdict, answer.fix.text, answer.lesson) == ("warn", "python3 a.py", ws.lessons()[0].id)
    assert answer.message == ws.lessons()[0].message
    assert verdict(ws, "python3 b.py") == verdict(ws, "echo 'python b.py'") == "allow"


# Each has a failing call, its error and its correction, then new calls that have the flaw, and calls that do not.
FLAWS = {
    "zsh": (
        ("cat app/[id]/page.tsx", "zsh: no matches found: app/[id]/page.tsx", "cat 'app/[id]/page.tsx'"),
        ["wc -l web/[user]/row.ts", "git add app/[...all]/route.ts"],
        ["wc -l 'web/[user]/row.ts'", "ls *.ts", "[ -f a ] && ls", "echo ${a[1]}"],
    ),
    "bsd-sed": (
        ("sed -i s/a/b/ src/a.txt", 'sed: 1: "src/a.txt": unterminated substitute', "sed -i '' s/a/b/ src/a.txt"),
        ["sed -i 's/q/r/' c.md", "sed -i -E 's/q/r/' c.md"],
        ["sed -i '' 's/q/r/' c.md", "sed -i \"\" 's/q/r/' c.md", "sed -i.bak 's/q/r/' c.md", "sed -n 1,4p c.md"],
    ),
    "no-python": (
        ("python a.py", "bash: python: command not found", "python3 a.py"),
        ["python -m http.server"],
        ["python3 -m http.server", "uv run python b.py"],
    ),
    "runner": (
        ("pytest tests/a.py", "ModuleNotFoundError: No module named 'httpx'", "uv run pytest tests/a.py"),
        ["pytest tests/b.py", "pytest"],
        ["uv run pytest"],
    ),
}


@pytest.mark.parametrize("name", FLAWS)
def test_a_new_command_with_the_same_flaw_is_warned_of(ws, name):
    (failing, error, corrected), flawed, sound = FLAWS[name]
    sessions(ws, (failing, error), corrected)
    assert [each for each in (*flawed, *sound) if verdict(ws, each) == "warn"] == flawed


def test_a_missing_path_is_warned_of_unless_the_call_copes(ws):
    sessions(ws, on_file("Read", "conf/app.yml", NO_FILE))
    assert verdict(ws, on_file("Read", f"{CHECKOUT}/conf/app.yml")) == verdict(ws, "cat conf/app.yml") == "warn"
    for copes in (
        on_file("Write", "conf/app.yml"),
        "echo a > conf/app.yml && cat conf/app.yml",
        "cat conf/app.yml 2>/dev/null || true",
        "test -f conf/app.yml && cat conf/app.yml",
        "rg conf/app.yml docs",
        "cd other && cat conf/app.yml",
    ):
        assert verdict(ws, copes) == "allow"


def test_a_check_that_sometimes_needs_a_step_first_is_allowed(ws):
    sessions(ws, ("make lint", "Would reformat: a.py"), "make format", "make lint")
    assert ws.lessons()[0].fix
    assert verdict(ws, "make lint") == "allow"


def test_another_clients_lesson_and_a_hidden_one_give_no_warning(ws):
    unknown = call("Skill", {"skill": "deploy"}, "Unknown skill: deploy")
    sessions(ws, unknown, agent="claude-code")
    assert (verdict(ws, unknown, agent="claude-code"), verdict(ws, unknown, agent="codex")) == ("warn", "allow")
    ws.feedback(ws.lessons()[0].id, "unhelpful")
    assert verdict(ws, unknown) == "allow"


def test_only_the_stuck_task_is_denied_its_repeat(ws):
    for _ in range(3):
        ws.record(task_id="t", **sh("./deploy.sh", "Error: the bucket is locked"))
    assert [verdict(ws, "./deploy.sh", task=task) for task in ("t", "u", None)] == ["deny", "allow", "allow"]


def test_the_command_exits_3_only_for_a_rule_that_denies(ws):
    run("lessons", "add", "Open a pull request.", "--when", FORCE, "--deny")
    run("lessons", "add", "It takes an hour.", "--when", "make all")
    denied = run("check", "--json", "--", "git", "push", "--force", code=3)
    assert json.loads(denied.stdout)["message"] == "The repository forbids `git push --force`: Open a pull request."
    assert run("check", "--", "make all; git push --force", code=3).stdout.startswith("deny")
    assert run("check", "--", "git", "commit", "-m", "a; git push --force").stdout.startswith("allow")
    assert run("check", "--tool", "shell", "--args", '{"command": ["make", "all"]}').stdout.startswith("warn")
    assert "JSON object" in run("check", "--tool", "Read", "--args", "{", code=1).stderr
    run("check", code=2)


def test_a_command_is_judged_from_the_folder_that_it_starts_in(ws, monkeypatch):
    sessions(ws, on_file("Read", "app.yml", NO_FILE))
    (below := Path(ws.layout.root, "web")).mkdir()
    for folder, expected in ((ws.layout.root, "warn"), (below, "allow")):
        monkeypatch.chdir(folder)
        assert ws.check("Bash", {"command": "cat app.yml"}).verdict == expected


def test_a_fresh_clone_is_warned_by_a_shared_lesson_from_any_folder(ws, tmp_path, monkeypatch):
    sessions(ws, ("gh pr diff 4 --stat", "unknown flag: --stat"))
    shared = Path(ws.share_lessons().file)
    (tmp_path / "clone/.git").mkdir(parents=True)
    (tmp_path / "clone/src").mkdir()
    shared.rename(tmp_path / "clone" / shared.name)
    monkeypatch.chdir(tmp_path / "clone/src")
    assert run("check", "--", "gh pr diff 9 --stat").stdout.startswith("warn: `gh pr diff --stat` is not a valid")
    assert run("check", "--", "gh pr diff 9").stdout.startswith("allow")


def test_a_named_workspace_is_not_judged_by_another_repository(ws, tmp_path, monkeypatch):
    sessions(ws, on_file("Read", "app.yml", NO_FILE))
    for repository in (Path(ws.layout.root), tmp_path):
        (repository / ".git").mkdir()
    (tmp_path / "app.yml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EKGLOG_WORKSPACE", ws.layout.root)
    assert "`app.yml` does not exist" in ws.brief().text


def test_another_package_or_search_path_gets_no_warning(ws):
    sessions(ws, ("npm run types", 'npm error Missing script: "types"'), ("python a.py", "sh: 1: python: not found"))
    assert verdict(ws, "npm run types") == verdict(ws, "python b.py") == "warn"
    for other in ("npm run types -w web", "cd web && npm run types", ". .venv/bin/activate && python b.py"):
        assert verdict(ws, other) == "allow"


def test_a_file_of_rules_that_cannot_be_read_is_named(ws):
    Path("ekglog-lessons.toml").write_text('[[lesson]]\ntext = "No.\nwhen = "dropdb"\ndeny = true\n')
    assert "line 2" in run("check", "--", "dropdb shop").stderr


def test_a_tools_own_folder_argument_counts_as_a_cd(ws):
    sessions(ws, on_file("Read", "app.yml", NO_FILE))
    assert verdict(ws, call("run_shell_command", {"command": "cat app.yml"})) == "warn"
    assert verdict(ws, call("run_shell_command", {"command": "cat app.yml", "dir_path": "web"})) == "allow"
