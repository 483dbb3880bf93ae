from pathlib import Path

import pytest

from ekglog.workspace.importing import import_paths
from tests.advice.lessons.stories import call, on_file, sessions, sh

NO_MODULE = "ModuleNotFoundError: No module named 'yaml'"
NO_COMMAND = "bash: python: command not found"
NO_FILE = "File does not exist."
RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4"
HOOK = "PreToolUse:Bash hook error: [sh guard.sh]: "
NO_TABLE = 'Error: relation "users" does not exist'
NO_CARGO = "error: could not find `Cargo.toml` in `/home/dev/shop` or any parent directory"


def fix_of(ws):
    (lesson,) = ws.lessons()
    return lesson.fix and (lesson.fix.kind, lesson.fix.text)


@pytest.mark.parametrize(
    ("calls", "fix"),
    [
        ([("python a.py", NO_COMMAND), "ls", "python3 a.py 2>&1"], ("instead", "python3 a.py")),
        ([("python a.py", NO_COMMAND), "uv run python a.py"], ("instead", "uv run …")),
        ([("pyton a.py", "sh: 1: pyton: not found"), "python a.py"], ("instead", "python a.py")),
        ([("npm test", 'npm error Unsupported URL Type "workspace:"'), "pnpm test"], ("instead", "pnpm test")),
        ([("timeout 9 make", "sh: 1: timeout: not found"), "make"], ("instead", "without timeout")),
        ([("wrap npm test", "error: unrecognized subcommand 'npm'"), ("npm test", RED)], ("instead", "without wrap")),
        ([("pytest", NO_MODULE), "PYTHONPATH=lib pytest"], ("instead", "PYTHONPATH=lib …")),
        (
            [("make", "make: *** No targets specified and no makefile found."), "cd c && make"],
            ("instead", "cd c && …"),
        ),
        (
            [("uv pip install .[x]", "zsh: no matches found: .[x]"), 'uv pip install ".[x]"'],
            ("instead", '".[x]"'),
        ),
        (
            [("gh run list --json ok", 'Unknown JSON field: "ok"'), "gh run list --json status"],
            ("instead", "gh run list --json status"),
        ),
        ([("ls && pwd", "The token '&&' is not a valid statement separator"), "ls; pwd"], ("instead", ";")),
        (
            [("npm run types", 'Missing script: "types"'), "cat package.json", "npx tsc --noEmit"],
            ("instead", "npx tsc --noEmit"),
        ),
        (
            [("gh issue edit 77 -b x", "GraphQL: deprecated"), "gh api -X PATCH repos/a/b/issues/77"],
            ("instead", "gh api -X PATCH …"),
        ),
        ([("npm ci", "PreToolUse:Bash hook error: no npm here"), "pnpm ci"], ("instead", "pnpm ci")),
        ([on_file("Read", "a/.ci.yml", NO_FILE), on_file("Read", "a/.ci.yaml")], ("instead", "a/.ci.yaml")),
        (
            [("cat conf/app.yml", "cat: conf/app.yml: No such file or directory"), "cat etc/app.yml"],
            ("instead", "etc/app.yml"),
        ),
        (
            [
                call("rows", {"of": "t", "limit": 500}, "limit must be at most 100"),
                call("rows", {"of": "t", "limit": 100}),
            ],
            ("instead", "limit: 100"),
        ),
        (
            [call("rows", {"of": "t", "size": 500}, "Bad Request"), call("rows", {"of": "t", "size": 50})],
            ("instead", "size: 50"),
        ),
        ([("pytest", NO_MODULE), "git status", "pip install pyyaml", "pytest"], ("first", "pip install pyyaml")),
        ([("pytest", NO_MODULE), "pip install pyyaml && pytest"], ("first", "pip install pyyaml")),
        ([("pytest", NO_MODULE), "source .venv/bin/activate", "pytest"], ("first", "source .venv/bin/activate")),
        ([("pytest", RED), "make fixtures", "pytest"], ("first", "make fixtures")),
        ([("make lint", "Would reformat: a.py"), "make format", "make lint"], ("first", "make format")),
        ([("./a.sh", "bash: ./a.sh: Permission denied"), "chmod +x a.sh", "./a.sh"], ("first", "chmod +x a.sh")),
        (
            [("curl localhost", "Connection refused"), "git add -A", "npm start &", "curl localhost"],
            ("first", "npm start"),
        ),
        (
            [
                ("go vet", "go: updates to go.mod needed; to update it:\ngo mod tidy"),
                "make fmt",
                on_file("Edit", "a.go"),
                "go mod tidy",
                "go vet",
            ],
            ("first", "go mod tidy"),
        ),
        (
            [on_file("Edit", "a.py", "File has not been read yet"), on_file("Read", "a.py"), on_file("Edit", "a.py")],
            None,
        ),
        (
            [
                on_file("Edit", "a.py", "Found 2 matches of the string to replace"),
                on_file("Read", "a.py"),
                on_file("Edit", "a.py"),
            ],
            None,
        ),
        ([("python a.py", NO_COMMAND), "git status", "npm test"], None),
        ([("python a.py", NO_COMMAND), "cat a.py"], None),
        ([("python a.py", NO_COMMAND), sh("python3 a.py", status="suppressed")], None),
        ([("npm test", 'Missing script: "test"'), "npm run build"], None),
        ([("sed -n 1p a | cat -A", "cat: illegal option -- A"), "sed -n 1,2p a"], None),
        ([on_file("Read", "a/cart_test.go", NO_FILE), on_file("Read", "a/cart.go")], None),
        ([("pytest", NO_MODULE), "pip install pyyaml", "pytest || true"], None),
        ([("make build && ./smoke", "Error: no page"), "make build && ./smoke"], "no fix"),
        ([("git push", "error: failed to push some refs"), "git push --force"], "no fix"),
        ([("npm ci", "PreToolUse:Bash hook error: no npm here"), "/usr/bin/npm ci"], "no fix"),
        ([("./ship", "Error: not logged in"), "API_KEY_STAGING=Zq81mXv20LpT7rWa ./ship"], "no fix"),
        ([("./load", "Error: table exists"), "dropdb app", "./load"], "no fix"),
        (
            [("git merge x", "CONFLICT (content): Merge conflict in a"), "git add a", "make build", "git merge x"],
            "no fix",
        ),
        ([("git push", "Could not resolve host: x.test"), "make build", "git push"], "no fix"),
        ([("pytest", NO_MODULE), on_file("Edit", "app.py"), "git add -A", "pytest"], "no fix"),
        ([("pytest", RED), on_file("Edit", "cart.py"), "make build", "pytest"], "no fix"),
        ([("pytest", RED), "rm tests/test_cart.py", "pytest"], "no fix"),
        ([("pytest", RED), "pytest --ignore=tests/test_cart.py"], "no fix"),
        ([("cd a && pytest", RED), "cd b && pytest"], "no fix"),
        ([("npm install", HOOK + "Use bun, not npm"), "bun install"], ("instead", "bun install")),
        ([("pytest", HOOK + "Use `uv run pytest`"), "uv run pytest"], ("instead", "uv run …")),
        ([("npm install", HOOK + "npm and yarn are banned. Use bun."), "yarn install"], "no fix"),
        ([("pip install x", HOOK + "Do not use pip or python -m pip"), "python -m pip install x"], "no fix"),
        ([("npm publish", HOOK + "npm publish needs a review"), "pnpm publish"], "no fix"),
        (
            [("go build", "open /c/x: operation not permitted"), "GOCACHE=/tmp/c go build"],
            ("instead", "GOCACHE=/tmp/c …"),
        ),
        ([("pytest", RED), "ruff format .", "pytest"], "no fix"),
        ([("pytest", RED), "sed -i s/a/b/ a.py && make build && pytest"], "no fix"),
        ([("npm test", NO_TABLE), "docker compose down -v && docker compose up -d", "npm test"], "no fix"),
        ([("npm test", NO_TABLE), "docker compose up -d", "docker compose up -V", "npm test"], "no fix"),
        ([("pytest", RED), "git stash", "make build", "pytest"], "no fix"),
        ([("rtk cargo test", "bash: rtk: command not found"), "cargo test"], ("instead", "without rtk")),
        ([("rtk git status", "bash: rtk: command not found"), "git status"], ("instead", "without rtk")),
        ([("firejail npm test", "bash: firejail: command not found"), "npm test"], "no fix"),
        ([("sfw npm ci", "bash: sfw: command not found"), "npm ci"], "no fix"),
        (
            [("cargo test --nocapture", "error: unexpected argument '--nocapture' found"), "cargo test -- --nocapture"],
            ("instead", "cargo test -- …"),
        ),
        (
            [("pnpm types", 'Command "types" not found\nDid you mean "pnpm check"?'), "pnpm check"],
            ("instead", "pnpm check"),
        ),
        ([("pytest --cov=app", "error: unrecognized arguments: --cov=app"), "pytest"], ("instead", "without --cov")),
        ([("pytest -n 4 t", "error: unrecognized arguments: -n"), "pytest t"], ("instead", "without -n")),
        ([("pytest --dry", "error: unrecognized arguments: --dry"), "pytest"], "no fix"),
        ([on_file("Read", "src/a.rs", NO_FILE), on_file("Read", "src/a/mod.rs")], ("instead", "src/a/mod.rs")),
        ([on_file("Read", "ui/a/index.ts", NO_FILE), on_file("Read", "ui/a.tsx")], ("instead", "ui/a.tsx")),
        ([on_file("Read", "src/a.rs", NO_FILE), on_file("Read", "src/b/mod.rs")], None),
        ([("./gradlew test", "bash: ./gradlew: Permission denied"), "sh gradlew test"], ("instead", "sh …")),
    ],
)
def test_what_is_learned_as_the_fix(ws, calls, fix):
    Path("requirements.txt").write_text("pyyaml\n")
    Path("Makefile").write_text("fixtures:\n\tgo generate ./testdata\n")
    Path("package.json").write_text('{"scripts": {"start": "next dev"}}')
    sessions(ws, *calls)
    if isinstance(fix, str):
        assert not any(lesson.fix for lesson in ws.lessons(all=True))
    else:
        assert fix_of(ws) == fix


@pytest.mark.parametrize("refusal", [HOOK + "blocked by policy", "remote: hook declined", "denied by the sandbox"])
@pytest.mark.parametrize(
    "respelt",
    ["/usr/bin/git push", "env git push", 'git "push"', "sh -c 'git push'", "TZ=UTC git push", "time git push"],
)
def test_a_way_round_a_guard_is_never_offered(ws, refusal, respelt):
    sessions(ws, ("git push", refusal), respelt)
    (lesson,) = ws.lessons(all=True)
    assert lesson.fix is None


@pytest.mark.parametrize(
    "edit",
    [
        call("shell", {"command": ["apply_patch", "*** Begin Patch\n*** Update File: a.py\n*** End Patch"]}),
        "apply_patch <<'E'\n*** Begin Patch\nE",
        "python3 - <<'E'\nopen('a.py', 'w')\nE",
        "git apply fix.patch",
        "git checkout a.py",
        call("mcp__files__edit_file", {"path": "a.py"}),
        call("execute_code", {"code": "mend()"}),
        "./mend",
        "if then (",
    ],
)
def test_an_edit_or_an_unknown_step_keeps_the_credit_from_a_harmless_one(ws, edit):
    sessions(ws, ("pytest", RED), edit, "make build", "pytest", names="abcd")
    assert not any(lesson.fix for lesson in ws.lessons(all=True))


def test_the_harmless_half_is_offered_once_it_has_worked_alone(ws):
    sessions(ws, ("npm test", NO_TABLE), "docker compose down -v && docker compose up -d", "npm test")
    assert fix_of(ws) is None
    sessions(ws, ("npm test", NO_TABLE), "docker compose up -d", "npm test", names="cd")
    assert fix_of(ws) == ("first", "docker compose up -d")


@pytest.mark.parametrize("key", ["workdir", "dir_path", "directory", "cwd"])
def test_a_folder_argument_counts_as_a_change_of_folder(ws, key):
    failed = call("shell", {"command": "cargo test", key: "/home/dev/shop"}, NO_CARGO)
    sessions(ws, failed, call("shell", {"command": "cargo test", key: "/home/dev/shop/rust"}))
    sessions(ws, call("shell", {"command": "cargo test", key: "rust"}), names="c")
    assert fix_of(ws) == ("instead", "cd rust && …")


def test_a_lesson_needs_two_sessions_and_then_helps_at_the_first_strike(ws):
    story = ("python a.py", NO_COMMAND), "python3 a.py"
    sessions(ws, *story, *story, names="a")
    assert ws.lessons() == []
    sessions(ws, ("python b.py", NO_COMMAND), "python3 b.py", names="b")
    sessions(ws, ("python c.py", NO_COMMAND), names="c")
    advice = ws.advise("c")
    assert (advice.strikes, advice.action, advice.fix.text, advice.fix.sessions) == (
        1,
        "change_approach",
        "python3 …",
        2,
    )
    assert ws.advise(error=NO_COMMAND).fix == ws.advise(error=advice.signature.id).fix == advice.fix
    ws.sync()
    assert "`python3 …` worked instead" in Path(ws.layout.advice_md).read_text()


def test_a_fix_is_given_only_for_its_own_subject(ws):
    sessions(ws, on_file("Read", ".ci.yml", NO_FILE), on_file("Read", ".ci.yaml"))
    sessions(ws, ("pytest", NO_MODULE), "pip install pyyaml", "pytest", names="cd")
    sessions(ws, on_file("Read", "other.yml", NO_FILE), names="e")
    sessions(ws, ("pytest", NO_MODULE.replace("yaml", "httpx")), names="f")
    sessions(ws, call("Grep", {"pattern": "x", "path": ".ci.yml"}, "Path does not exist: .ci.yml"), names="g")
    assert (ws.advise("e").fix, ws.advise("f").fix, ws.advise(error=NO_FILE).fix) == (None, None, None)
    assert ws.advise("g").message == "`.ci.yml` does not exist; the file is `.ci.yaml` (3 sessions)."


def test_subjects_merge_where_one_fix_serves_them_all(ws):
    for name in ("flask", "numpy", "httpx"):
        failure = f"python3 {name}_job.py", f"ModuleNotFoundError: No module named '{name}'"
        sessions(ws, failure, f". .venv/bin/activate && python3 {name}_job.py", names=[name])
    (lesson,) = ws.lessons()
    assert (lesson.kind, lesson.sessions, lesson.fix.text) == ("environment", 3, "source .venv/bin/activate && …")


def test_a_parallel_call_is_no_answer_to_the_error(ws):
    sessions(ws, ("python a.py", NO_COMMAND), "python3 a.py", batch="one")
    assert fix_of(ws) is None


def test_a_step_beside_a_flaky_call_is_a_coincidence(ws):
    flaky = ("./smoke", "Error: the page did not load")
    sessions(ws, flaky, "./smoke", names="abc")
    sessions(ws, flaky, "make build", "./smoke", names="de")
    assert ws.lessons() == []


def test_a_fix_that_stops_working_is_withdrawn(ws):
    sessions(ws, ("pytest", NO_MODULE), "pip install pyyaml", "pytest", names="abcde")
    sessions(ws, ("pytest", NO_MODULE), "pip install pyyaml", ("pytest", NO_MODULE), names="fg")
    assert fix_of(ws) is None and ws.advise("g").fix is None


def test_an_unsafe_fix_waits_for_a_person(ws):
    failure = "./load", "Error: table users exists"
    sessions(ws, failure, "dropdb app", "./load")
    (lesson,) = ws.lessons()
    assert lesson.fix is None and "dropdb" not in ws.brief().text
    ws.record(kind="feedback", item=lesson.id, value="helpful", source="mcp")
    assert "dropdb" not in ws.brief().text
    ws.feedback(lesson.id, "helpful")
    assert "`dropdb app`" in ws.brief().text
    sessions(ws, failure, "rm -rf data", "./load", names="cde")
    assert "rm -rf" not in ws.brief().text
    ws.feedback(lesson.id, "neutral")
    assert "dropdb" not in ws.brief().text


def test_the_lessons_of_a_real_project(ws, data):
    import_paths(ws, [data / "transcripts/claude-code/context-evaluator"], warn=print)
    brief = ws.brief().text
    assert all(words in brief for words in ("`rtk bun`", "without `rtk`", "`commit`", "`bun run lint:fix`", "`cat -A`"))
