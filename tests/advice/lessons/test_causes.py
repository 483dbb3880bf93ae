import re

import pytest

from ekglog.advice.lessons.causes.rules import all_rules
from tests.advice.lessons.stories import CHECKOUT, call, on_file, sessions, sh, subjects
from tests.support import line, model_call, write

NO_FILE = "File does not exist."
TOO_BIG = "File content (31000 tokens) exceeds maximum allowed tokens (25000). Use offset and limit."
HOOK = "PreToolUse:Bash hook error: [guard.sh]:"

BLAMED = [
    (on_file("Read", f"{CHECKOUT}/conf/app.yml", NO_FILE), "path", "conf/app.yml"),
    (on_file("Read", f"{CHECKOUT}/.claude/worktrees/a1/app.yml", NO_FILE), "path", "app.yml"),
    (on_file("Read", "C:\\shop\\src\\a.cs", NO_FILE, checkout="C:\\shop"), "path", "src/a.cs"),
    (on_file("read_file", "lib/a.rb", "File not found: lib/a.rb"), "path", "lib/a.rb"),
    (on_file("Read", "src/huge.rs", TOO_BIG), "path", "src/huge.rs"),
    (call("Grep", {"pattern": "x", "path": "app/ui"}, "Path does not exist: app/ui"), "path", "app/ui"),
    (sh("cat docs/a.md", "cat: docs/a.md: No such file or directory"), "path", "docs/a.md"),
    (sh("cd web && ls lib/", "ls: cannot access 'lib/': No such file or directory"), "path", "web/lib"),
    (
        sh(f"ls {CHECKOUT}/lib | head", f"ls: {CHECKOUT}/lib: No such file or directory", status="success"),
        "path",
        "lib",
    ),
    (
        sh("python3 tools/x.py", f"python3: can't open file '{CHECKOUT}/tools/x.py': [Errno 2] No such file"),
        "path",
        "tools/x.py",
    ),
    (
        sh("source venv/bin/activate && pytest", "(eval):source:1: no such file or directory: venv/bin/activate"),
        "path",
        "venv/bin/activate",
    ),
    (sh("./gradlew test", "bash: line 1: ./gradlew: No such file or directory"), "path", "gradlew"),
    (sh("./run.sh", "zsh: permission denied: ./run.sh"), "path", "run.sh"),
    (sh("pytest tests/unit -q", "ERROR: file or directory not found: tests/unit"), "path", "tests/unit"),
    (sh("cd api && npm test", "(eval):cd:1: no such file or directory: api"), "path", "api"),
    (
        sh(
            "git add a.ts out/b.js",
            "The following paths are ignored by one of your .gitignore files:\nout\nhint: Use -f",
        ),
        "path",
        "out",
    ),
    (sh("python a.py", "zsh: command not found: python"), "program", "python"),
    (sh("timeout 9 make | tail", "bash: line 1: timeout: command not found", status="success"), "program", "timeout"),
    (call("edit", {"filePath": "src/a.c"}, "File src/a.c not found"), "path", "src/a.c"),
    (call("edit", {"filePath": "a.c"}, "Found multiple matches for oldString. Give more."), "etiquette", "edit"),
    (call("edit", {"path": "a.c"}, "edits[0] and edits[1] overlap in a.c. Merge them."), "etiquette", "edit"),
    (sh("./deploy.sh prod", "./deploy.sh: line 8: helm: command not found"), "program", "helm"),
    (sh("make proto", "make: protoc: No such file or directory\nmake: *** [proto] Error 127"), "program", "protoc"),
    (sh("cat a.json | jq .", "/bin/sh: 1: jq: not found"), "program", "jq"),
    (sh("head a.txt", "head : The term 'head' is not recognized as the name of a cmdlet"), "program", "head"),
    (sh("npm run typecheck", 'npm error Missing script: "typecheck"'), "program", "npm run typecheck"),
    (sh("npm test", 'npm error Missing script: "test"'), "program", "npm test"),
    (sh("pnpm check", ' ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "check" not found'), "program", "pnpm check"),
    (sh("bun run types", 'error: Script not found "types"'), "program", "bun run types"),
    (sh("make fmt", "make: *** No rule to make target `fmt'.  Stop."), "program", "make fmt"),
    (sh("cargo nextest run", "error: no such command: `nextest`"), "program", "cargo nextest"),
    (sh("just lint", "error: Justfile does not contain recipe `lint`."), "program", "just lint"),
    (sh("./gradlew spotless", "Task 'spotless' not found in root project 'shop'."), "program", "gradlew spotless"),
    (sh("mix credo", '** (Mix) The task "credo" could not be found'), "program", "mix credo"),
    (sh("docker compose up", "docker: 'compose' is not a docker command."), "program", "docker compose"),
    (sh("gh pr diff 8 --stat", "unknown flag: --stat\n\nUsage:  gh pr diff"), "option", "gh pr diff --stat"),
    (sh("gh pr diff 8 --stat | head", "unknown flag: --stat", status="success"), "option", "gh pr diff --stat"),
    (
        sh("uv run pytest --timeout=9", "pytest: error: unrecognized arguments: --timeout=9"),
        "option",
        "pytest --timeout",
    ),
    (sh("ls | grep -oP 'a+'", "grep: invalid option -- P\nusage: grep [-abc]"), "option", "grep -P"),
    (
        sh("cargo test --nocapture", "error: unexpected argument '--nocapture' found"),
        "option",
        "cargo test --nocapture",
    ),
    (sh("npx vitest run --runInBand", "CACError: Unknown option `--runInBand`"), "option", "vitest run --runInBand"),
    (
        sh("npx jest --testPathPattern=a", 'Option "testPathPattern" was replaced by "--testPathPatterns".'),
        "option",
        "jest --testPathPattern",
    ),
    (sh("go run -e x", "flag provided but not defined: -e"), "option", "go run -e"),
    (sh("git stash --cached", "error: unknown option `cached'"), "option", "git stash --cached"),
    (sh("gh run list --json url,verdict", 'Unknown JSON field: "verdict"'), "option", "gh run list --json verdict"),
    (sh("rg --type tsx foo", "rg: unrecognized file type: tsx"), "option", "rg --type tsx"),
    (
        sh("cargo test -p core", "error: package ID specification `core` did not match any packages"),
        "option",
        "cargo test -p core",
    ),
    (sh("pnpm --filter web test", 'No projects matched the filters "web"'), "option", "pnpm --filter web"),
    (sh("sed -i s/a/b/ x.go", 'sed: 1: "x.go": extra characters at the end of x command'), "step", "sed"),
    (call("Skill", {"skill": "ship"}, "Unknown skill: ship"), "argument", "ship"),
    (
        call(
            "Task", {"subagent_type": "critic", "prompt": "x"}, "Agent type 'critic' not found. Available agents: Plan"
        ),
        "argument",
        "critic",
    ),
    (
        call(
            "Grep", {"pattern": "x", "file": "a"}, "InputValidationError: An unexpected parameter `file` was provided"
        ),
        "argument",
        "file",
    ),
    (
        call("mcp__db__rows", {"table": "t", "limit": 500}, "Invalid input: limit must be at most 100"),
        "argument",
        "limit",
    ),
    (call("mcp__db__find", {"name": "x"}, "The required parameter `query` is missing"), "argument", "query"),
    (
        call("WebFetch", {"url": "https://docs.example/a?b=1"}, "Request failed with status code 403"),
        "path",
        "docs.example",
    ),
    (sh("git add app/[id]/page.tsx", "zsh: no matches found: app/[id]/page.tsx"), "environment", "…[…]…"),
    (sh("make; status=$?", "zsh:1: read-only variable: status"), "step", "make"),
    (
        sh("git commit -m x", "error: gpg failed to sign the data\nfatal: failed to write commit object"),
        "step",
        "git commit",
    ),
    (
        sh("go build ./...", "open /Users/a/Library/Caches/go-build/x: operation not permitted"),
        "environment",
        "go build",
    ),
    (sh("cargo build", "error: could not find `Cargo.toml` in `/home/dev/shop` or any parent"), "step", "cargo build"),
    (sh("python3 -c 'import yaml'", "ModuleNotFoundError: No module named 'yaml'"), "environment", "yaml"),
    (sh("cd a && npm ci", "PreToolUse:Bash hook error: [guard.sh]: Use pnpm, never npm."), "guard", "npm"),
    (sh("git push origin main", "remote: error: GH006: Protected branch update failed"), "guard", "git push"),
    (on_file("Edit", "a.py", "File has not been read yet. Read it first before writing to it."), "etiquette", "Edit"),
    (
        on_file("Edit", "a.py", "String to replace not found in file.\nString: No such file or directory"),
        "etiquette",
        "Edit",
    ),
    (sh("gh pr edit 4", "GraphQL: Projects (classic) is being deprecated"), "step", "gh pr edit"),
    (call("Send", {"to": "*", "text": "hi"}, 'cannot send this to all (to: "*")'), "argument", "to"),
    (
        sh("git log main..HEAD", "fatal: ambiguous argument 'main..HEAD': unknown revision or path not in the tree"),
        "argument",
        "main",
    ),
    (sh("psql -c 'select cost from items'", 'ERROR:  column "cost" does not exist'), "argument", "items.cost"),
    (sh("docker logs web-1", "Error response from daemon: No such container: web-1"), "argument", "web-1"),
    (sh("helm list -m x", 'Error: invalid argument "x" for "-m, --max" flag: bad syntax'), "option", "helm list -m x"),
    (sh("fd --threads x", "error: invalid value 'x' for '--threads <num>': invalid digit"), "option", "fd --threads x"),
    (sh("tool -n x", "tool: error: argument -n/--num: invalid int value: 'x'"), "option", "tool -n x"),
    (sh("tool -n 0", "Error: Invalid value for '-n' / '--num': must be positive"), "option", "tool -n 0"),
    (sh("tool --port x", "error: option '-p, --port <n>' argument 'x' is invalid."), "option", "tool --port x"),
    (sh("tool --at '1 pm'", 'invalid argument "1 pm" for "--at" flag'), "option", "tool --at 1 pm"),
    (sh("tool --format csv", "tool: error: unrecognized arguments: --format csv"), "option", "tool --format"),
    (
        sh("docker exec -it -u app db psql", 'OCI runtime exec failed: exec: "psql": executable file not found'),
        "step",
        "docker exec db",
    ),
    (sh("ssh -p 22 box 'cat etc/a.ini'", "cat: etc/a.ini: No such file or directory"), "step", "ssh box"),
    (
        sh("docker compose run --rm web pytest --cov", "pytest: error: unrecognized arguments: --cov"),
        "step",
        "docker compose run web",
    ),
    (
        sh("docker compose exec web npm run x", 'npm error Missing script: "x"'),
        "step",
        "docker compose exec web",
    ),
    (sh("docker exec web-2 ls", "Error response from daemon: No such container: web-2"), "argument", "web-2"),
    (sh("cat .env", f"{HOOK} Reading .env is blocked"), "guard", "cat .env"),
    (sh("head -n 3 keys/id.pem", f"{HOOK} Secrets stay secret"), "guard", "head keys/id.pem"),
    (sh("git push --force origin x", f"{HOOK} Force pushes are blocked"), "guard", "git push --force"),
    (sh("git stash", f"{HOOK} git stash is not allowed"), "guard", "git stash"),
    (sh("npm install left", f"{HOOK} Use pnpm install, not npm"), "guard", "npm"),
    (on_file("Read", f"{CHECKOUT}/.env", f"{HOOK} .env is private"), "guard", "Read .env"),
    (
        sh("mvn -pl web test", "[ERROR] Could not find the selected project in the reactor: web @"),
        "option",
        "mvn -pl web",
    ),
    (
        sh("mvn -pl web deploy", "[ERROR] Deployment failed: 401 Unauthorized"),
        "step",
        "mvn deploy",
    ),
    (sh("kubectl --context qa get pods", 'error: context "qa" does not exist'), "option", "kubectl --context qa"),
    (sh("kubectl -n qa get pods --wide", "error: unknown flag: --wide"), "option", "kubectl get --wide"),
    (sh("git show v1:a/b.py", "fatal: path 'a/b.py' exists on disk, but not in 'v1'"), "step", "git show"),
    (sh("dotnet build A.sln", "MSBUILD : error MSB1009: Project file does not exist.\nSwitch: A.sln"), "path", "A.sln"),
    (
        sh("dotnet test --fast", "MSBUILD : error MSB1001: Unknown switch.\nSwitch: --fast"),
        "option",
        "dotnet test --fast",
    ),
    (
        sh("cargo build --features 'a gzip'", "error: none of the selected packages contains these features: gzip"),
        "option",
        "cargo build --features gzip",
    ),
    (
        sh("ls src/(shop)/a.tsx", "bash: eval: line 1: syntax error near unexpected token `('"),
        "environment",
        "…(…)…",
    ),
    (sh("cat src/(cart)/a.tsx", 'sh: 1: Syntax error: "(" unexpected'), "environment", "…(…)…"),
    (
        sh(
            "pytest; cat a.log", "FAILED tests/test_a.py::test_a\n1 failed in 1s\ncat: a.log: No such file or directory"
        ),
        "path",
        "a.log",
    ),
]


@pytest.mark.parametrize(("event", "kind", "subject"), BLAMED, ids=[f"{kind} {subject}" for _, kind, subject in BLAMED])
def test_the_subject_is_blamed_and_its_success_ends_the_lesson(ws, event, kind, subject):
    sessions(ws, event)
    assert [(lesson.kind, lesson.subject, lesson.sessions) for lesson in ws.lessons()] == [(kind, subject, 2)]
    brief = ws.brief().text
    assert brief == "" if kind == "etiquette" else f"\n- `{subject}` " in brief
    sessions(ws, event | {"status": "success", "log": "fine"}, names="cd")
    assert subjects(ws) == [subject] * (kind == "etiquette")


@pytest.mark.parametrize(
    "event",
    [
        sh("pytest", "FAILED tests/test_cart.py::test_total - assert 3 == 4"),
        sh("tsc", "a.ts(1,1): error TS2307: Cannot find module './b'."),
        sh("git merge x", "CONFLICT (content): Merge conflict in a.py"),
        sh("gh pr checks 4", "unit\tfail\t3s\thttps://ci.example/1"),
        sh("curl x.test", "curl: (6) Could not resolve host: x.test"),
        sh("rm -r x", "The user doesn't want to proceed with this tool use."),
        sh("rm -r x", "not allowed", status="cancelled"),
        sh("./run.sh", status="error", exit_code=1),
        sh("ls .env || echo none", "ls: .env: No such file or directory\nnone", status="success"),
        sh("grep -rn 'unknown flag' --color src | head", 'src/a.go:4: "unknown flag: --color"', status="success"),
        sh("cat build.log | tail", "cp: build.log: No such file or directory", status="success"),
        on_file("Read", "/tmp/out.txt", NO_FILE),
        on_file("Read", "/home/dev/.config/x.toml", NO_FILE),
        on_file("Read", "src", "EISDIR: illegal operation on a directory, read"),
        on_file("Read", "pnpm-lock.yaml", NO_FILE),
        sh("cat http://localhost:8080", "cat: http://localhost:8080: No such file or directory"),
        call("TaskStop", {"task_id": "b7f3a91c2"}, "No task found with ID: b7f3a91c2, it does not exist"),
        sh("make check | tail -1", "[check] ERROR task failed"),
        sh("bin/rails test", "Failure:\nCartTest#test_sum:\nExpected 1.\n4 runs, 6 assertions, 1 failures, 0 errors"),
        sh("bin/check", "expected: 1\n5 examples, 2 failures"),
        sh("php artisan test", "Cart is empty\nTests: 4, Assertions: 5, Failures: 1."),
        sh("dotnet test", "Access denied\nFailed!  - Failed:     1, Passed:     3, Skipped:     0"),
        sh("mvn test -q", "unknown option -q\n[ERROR] Tests run: 4, Failures: 0, Errors: 1, Skipped: 0"),
        sh("./gradlew test", "CartTest > sum FAILED\nPermission denied\n4 tests completed, 1 failed"),
        sh("mix test a.exs", "could not read a.exs: no such file or directory\n1 doctest, 4 tests, 1 failure"),
        sh("swift test", "Permission denied\nExecuted 4 tests, with 1 failure (0 unexpected) in 0.1 seconds"),
        sh(
            "pytest -q", "E   assert 'unrecognized arguments: -q' == ''\nFAILED tests/test_a.py::test_a\n1 failed in 1s"
        ),
        sh("git push", "[Operation Cancelled] Reason: User did not allow tool call"),
        sh("git add . && git commit -m x", "On branch main\nnothing to commit, working tree clean"),
        sh("git stash pop", "No stash entries found."),
    ],
)
def test_what_is_no_lesson(ws, event):
    sessions(ws, event, names="abc")
    assert ws.lessons() == []


@pytest.mark.parametrize(
    ("calls", "opening"),
    [
        (
            [("kubectl apply --dry-run=1", 'error: invalid argument "1" for "--dry-run" flag')],
            "`kubectl apply --dry-run=1` fails",
        ),
        ([("tool --dry-run=yes", "error: unknown option '--dry-run=yes'")], "`tool --dry-run=yes` fails"),
        ([("tool --check=1", "error: argument --check: ignored explicit argument '1'")], "`tool --check=1` fails"),
        (
            [
                (
                    "mvn test -Dtest=A+B",
                    '[ERROR] Failed to execute goal a:b:test on project c: No tests matching pattern "A+B"',
                )
            ],
            "`mvn test -Dtest=A+B` fails with `No tests matching",
        ),
        (
            [("kubectl exec web -c app -- cat a/b.yml", "cat: a/b.yml: No such file or directory"), "cat a/b.yml"],
            "`kubectl exec web` fails with `cat: a/b.yml",
        ),
        ([("ssh box 'jq . a'", "bash: jq: command not found"), "jq . a"], "`ssh box` fails with `jq: command"),
        ([("docker run img python a.py", "ModuleNotFoundError: No module named 'x'")], "`docker run img` fails"),
        (
            [("ruby bin/up.rb", "ruby: No such file or directory -- bin/up.rb (LoadError)"), "ruby bin/up"],
            "`bin/up.rb` does not exist; the path is `bin/up`",
        ),
        ([("cat .env", f"{HOOK} .env is private"), "cat README"], "`cat .env` is refused"),
    ],
)
def test_the_message_says_no_more_than_the_error_did(ws, calls, opening):
    sessions(ws, *calls)
    assert [lesson.message[: len(opening)] for lesson in ws.lessons()] == [opening]


def test_another_spelling_of_a_refused_read_is_not_offered(ws):
    sessions(ws, ("cat .env", f"{HOOK} .env is private"), "/bin/cat .env")
    assert "`cat .env` is refused" in ws.brief().text and "/bin/cat" not in ws.brief().text


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.name)
def test_each_rule_matches_its_examples_and_no_others(rule):
    assert rule.matches and rule.ignores
    lines = rule.matches + rule.ignores
    assert [found.string for found in rule.search(lines, "\n".join(lines).lower())] == rule.matches
    assert not any(re.search(rule.pattern, line) for line in rule.ignores)


def test_different_subjects_share_no_count(ws):
    for name in "abc":
        sessions(ws, on_file("Read", f"{name}.md", NO_FILE), names=name)
    assert ws.lessons() == []
    sessions(
        ws,
        on_file("Read", "a.md", NO_FILE),
        call("Grep", {"pattern": "x", "path": "b.md"}, "Path does not exist"),
        names="d",
    )
    assert {(lesson.subject, lesson.count, lesson.subject in lesson.error) for lesson in ws.lessons()} == {
        ("a.md", 2, True),
        ("b.md", 2, True),
    }


def test_files_in_a_missing_folder_count_for_the_folder(ws):
    sessions(ws, ("ls cli/commands", "ls: cli/commands: No such file or directory"), names="a")
    for name in "bc":
        sessions(ws, on_file("Read", f"cli/commands/{name}.go", NO_FILE), on_file("Read", f"cli/{name}.go"), names=name)
    assert [lesson.message for lesson in ws.lessons()] == ["`cli/commands` does not exist; look in `cli` (3 sessions)."]


def test_a_shell_that_has_moved_is_blamed_and_not_the_path(ws):
    sessions(ws, "cd web && make", ("cd web && make", "bash: cd: web: No such file or directory"), names="a")
    sessions(ws, "cd web", ("git add web/a.ts", "fatal: pathspec 'web/a.ts' did not match any files"), names="b")
    sessions(ws, "cd web && make", names="c")
    assert [(lesson.kind, lesson.subject) for lesson in ws.lessons()] == [("environment", "cd web")]


def test_tasks_and_model_calls_make_lessons_too(ws):
    for task in "ab":
        write(ws, *(line(0, task_id=task, status="error", log=log) for log in ("disk full", "the bug is still there")))
        write(ws, model_call(0, "alpha", "529 overloaded", task_id=task))
    assert sorted(subjects(ws)) == ["disk full", "the bug is still there"]
    assert [lesson.error for lesson in ws.brief().lessons] == ["disk full"]
