"""Which lines teach a lesson's mistake, and what is put in their place."""

from pathlib import Path

import pytest

from ekglog.advice.lessons.audit import source_notes
from ekglog.advice.lessons.ranking import rank_lessons
from tests.advice.lessons import stories
from tests.advice.lessons.stories import call, on_file

MISSING = "File does not exist."
FILES = ("config/lint.yaml", "src/shop/api/routes.py", "src/shop/util/dates.py", "web/util/money.ts")


def read(path, log=None):
    return on_file("Read", path, log)


def sessions(ws, *calls, **fields):
    stories.sessions(ws, *calls, **{"checkout": ws.layout.root, **fields})


def put(ws, name, content=""):
    path = Path(ws.layout.root, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def ranked(ws):
    return ws.engine.read(lambda store: rank_lessons(store.tables, ws.layout.root))


@pytest.fixture
def shop(ws):
    """Make a project whose agents have repeated one mistake of each kind."""
    for name in FILES:
        put(ws, name)
    mistakes = [
        [read("config/lint.yml", MISSING), read("config/lint.yaml")],
        [read("src/shop/routes.py", MISSING), read("src/shop/api/routes.py")],
        [read("src/shop/util/money.ts", MISSING)],
        [read("docs/plan.md", MISSING)],
        [read("settings.local.json", MISSING)],
        [read("big.md", "File content (90000 tokens) exceeds maximum allowed tokens")],
        [("gh pr diff 7 --stat", "unknown flag: --stat"), "gh pr diff 7 --name-only"],
        [("git show HEAD --no-stat", "fatal: unrecognized argument: --no-stat"), "git show HEAD"],
        [("python tool.py", "bash: python: command not found"), "python3 tool.py"],
        [("yarn test", "bash: yarn: command not found"), "npm test"],
        [("npm run check", 'npm error Missing script: "check"')],
        [("npm run typecheck", 'npm error Missing script: "typecheck"'), "npm run type-check"],
        [("slim pnpm build", "error: unrecognized subcommand 'pnpm'"), "pnpm build"],
        [("cat app/[id]/a.ts", "zsh: no matches found: app/[id]/a.ts"), "cat 'app/[id]/a.ts'"],
        [("sed -i s/a/b/ src/a.txt", 'sed: 1: "src/a.txt": bad flag'), "sed -i '' s/a/b/ src/a.txt"],
        [call("Skill", {"skill": "ship"}, "Unknown skill: ship")],
    ]
    for number, story in enumerate(mistakes):
        sessions(ws, *story, names=(f"a{number}", f"b{number}"))
    return ws


# Each document's last line, not counting a fence, is a finding, with this replacement.
TEACHING = {
    "Read `config/lint.yml` first.": "Read `config/lint.yaml` first.",
    "1. Before you commit, check `config/lint.yml`.": "1. Before you commit, check `config/lint.yaml`.",
    "See [config/lint.yml](config/lint.yml).": "See [config/lint.yaml](config/lint.yaml).",
    "Read `config/lint.yml` and `src/shop/routes.py`.": "Read `config/lint.yaml` and `src/shop/api/routes.py`.",
    "## In `src/`\n- `shop/util`: dates\n- `shop/routes.py`: the routes": "- `shop/api/routes.py`: the routes",
    "The rules are in ./config/lint.yml.": "The rules are in ./config/lint.yaml.",
    "See **config\\lint.yml**": None,
    "[config/lint.yml](/config/lint.yml#L3)": None,
    "Don't forget to read `config/lint.yml`.": None,
    "If you are not sure, see `config/lint.yml`": None,
    "Never guess. See `config/lint.yml`": "Never guess. See `config/lint.yaml`",
    "Write code following `config/lint.yml`": None,
    "**Never:**\n- push\n\n**Always:**\n- obey `config/lint.yml`": "- obey `config/lint.yaml`",
    "## Code (`src/shop/`)\n- `routes.py` has the routes": None,
    "```\nsrc/\n└── shop/\n    └── routes.py\n```": None,
    "`config/lint.yml` and `src/shop/routes.py`": None,
    "| Topic | File |\n|-|-|\n| Old and new plans | `docs/plan.md` |": None,
    "Read `settings.local.json` for the port.": None,
    "First read `big.md`.": None,
    "Get the size with: gh pr diff $PR --stat": None,
    "```sh\ngh pr diff 3 \\\n  --stat\n```": None,
    "Run `git show --no-stat <rev>`": None,
    "```bash\ncd web && python -m http.server\n```": None,
    "Never push without running `yarn test`": None,
    "Run `yarn add left-pad`": None,
    "Run `npm run check`": None,
    "Run `npm run typecheck`": None,
    "Build with `slim pnpm build`": None,
    "Stage it with `git add web/[slug]/page.tsx`.": None,
    "Bump it: `sed -i s/1/2/ VERSION`": None,
    "When done, use the `ship` skill.": None,
}
INNOCENT = [
    "Keep `config/lint.yml.bak`, `config/lint.yml2`, `old-config/lint.yml` and `web/config/lint.yml`.",
    "See https://example.com/config/lint.yml or `$OTHER/config/lint.yml` or `~/config/lint.yml`.",
    "Do not look for `config/lint.yml`.",
    "There is no `config/lint.yml` here.",
    "`config/lint.yml` does not exist.",
    "`config/lint.yml` was renamed last year.",
    "Some tools want `config/lint.yml`. It doesn't exist here.",
    "Whatever you do, never try to\nopen `config/lint.yml`.",
    "The linter takes `config/lint.yml` or `config/lint.yaml`.",
    "**Do NOT:**\n- edit locks\n- open `config/lint.yml`",
    "## Common mistakes\n\n- Opening `config/lint.yml`",
    "| Wrong | Why |\n|-|-|\n| `config/lint.yml` | typo |",
    "<!--\nRead `config/lint.yml`\n-->",
    "<!-- ekglog:begin -->\n- Read `config/lint.yml`\n<!-- ekglog:end -->",
    "```python\nopen('config/lint.yml')\n```",
    "Create `docs/plan.md`.\n\nLater, read `docs/plan.md` again.",
    "Save your plan to `docs/plan.md`.",
    "```sh\necho hi > docs/plan.md\n```",
    "Read `docs/plan.md` if it exists.",
    "- `docs/plan.md` (optional)",
    "Give it a short name (e.g. `docs/plan.md`).",
    "`settings.local.json` overrides the shared settings.",
    "`big.md` has the history.",
    "`routes.py` has the routes, and `util/money.ts` the sums.",
    "## Code (`src/shop/api/`)\n- `routes.py`",
    "Run `gh pr diff 3 | git apply --stat`, `git diff --stat` or `gh pr diff --stats`.",
    "`gh pr diff --stat` is not a valid option.",
    "```sh\n# WRONG\ngh pr diff --stat\n```",
    "This is a python project. We like `python`, and `uv run python x.py`.",
    "```toml\npython = '3.12'\n```",
    "Use `python3 x.py`, not `python x.py`.",
    "If it is installed, run `yarn test`.",
    "Run `npm run check:all` or `npm run check-types`.",
    "Never prefix commands with `slim`.",
    "Keep all commands slim.",
    "Run `npm run typecheck -w web` or `cd web && npm run typecheck`.",
    "On Windows, run `python a.py`.",
    "Run `source .venv/bin/activate && python a.py`.",
    "The billing repo has its own `config/lint.yml`.",
    "The page is `web/[slug]/page.tsx`, and `rows[0] = 1` sets it. Run `git add 'web/[slug]/page.tsx'`.",
    "On Linux, run `sed -i s/1/2/ VERSION`.",
    "We ship skill and care.",
]


def test_lines_that_teach_a_mistake_are_found_and_mended(shop):
    found, expected = {}, {}
    for text, replacement in TEACHING.items():
        put(shop, "AGENTS.md", text)
        found[text] = {(each.line, each.replacement) for each in shop.audit()}
        expected[text] = {(text.removesuffix("\n```").count("\n") + 1, replacement)}
    assert {text: each for text, each in found.items() if each != expected[text]} == {}


def test_lines_that_warn_create_or_resemble_are_no_findings(shop):
    assert [text for text in INNOCENT if put(shop, "AGENTS.md", text) and shop.audit()] == []


def test_a_command_that_lacks_its_runner_is_found_unless_it_is_for_another_folder(ws):
    sessions(ws, ("pytest a.py", "ModuleNotFoundError: No module named 'httpx'"), "uv run pytest a.py")
    put(ws, "tools/conftest.py")
    for text, count in (("Run `pytest`.", 1), ("Run `uv run pytest`.", 0), ("## `tools/`\nRun `pytest`.", 0)):
        put(ws, "AGENTS.md", text)
        assert len(ws.audit()) == count, text


def test_mending_leaves_nothing_more_to_mend(shop):
    for text, replacement in TEACHING.items():
        if replacement:
            path = put(shop, "AGENTS.md", text)
            assert all(each.fixed for each in shop.audit(fix=True)), text
            assert replacement in path.read_text().split("\n")
            assert shop.audit() == [], text


def test_a_nested_document_writes_from_its_own_folder(shop):
    put(shop, "src/shop/AGENTS.md", "See `routes.py`.\nSee `../../config/lint.yml`.\nRun `npm run check`.")
    put(shop, "src/shop/package.json", '{"scripts": {"check": "tsc"}}')
    put(shop, "src/shop/api/AGENTS.md", "See `routes.py`.")
    assert {(each.path, each.replacement) for each in shop.audit()} == {
        ("src/shop/AGENTS.md", None),
        ("src/shop/AGENTS.md", "See `../../config/lint.yaml`."),
    }


def test_a_path_is_written_only_if_it_exists(ws):
    sessions(ws, read("lint.yml", MISSING), read("lint.yaml"))
    put(ws, "AGENTS.md", "Read `lint.yml`.")
    assert [each.replacement for each in ws.audit()] == [None]
    put(ws, "lint.yaml")
    assert [each.replacement for each in ws.audit()] == ["Read `lint.yaml`."]
    put(ws, "lint.yml")
    assert ws.audit() == []


def test_a_fix_that_is_not_harmless_is_never_written(ws):
    sessions(ws, ("git push --hard", "error: unknown option `hard'"), "git push --force")
    put(ws, "AGENTS.md", "Run `git push --hard`.")
    ws.feedback(ws.lessons()[0].id, "helpful")
    assert "--force" in ws.lessons()[0].message
    assert [each.replacement for each in ws.audit(fix=True)] == [None]
    ws.feedback(ws.lessons()[0].id, "unhelpful")
    assert ws.audit() == []


def test_a_whole_command_is_found_unless_its_section_tells_the_fix(ws):
    sessions(ws, ("go test ./...", "go: go.mod file not found in current directory"), "cd src && go test ./...")
    put(ws, "AGENTS.md", "# Test\nRun `go test ./...`\n# More\nFrom `src/`:\n```\ngo test ./...\n```")
    assert [(each.line, each.replacement) for each in ws.audit()] == [(2, None)]


def test_the_brief_names_the_first_source(shop):
    put(shop, "CLAUDE.md", "@docs/more.md\n@CLAUDE.md\nRead `config/lint.yml`.\nObey `config/lint.yml`.")
    put(shop, "docs/more.md", b"\xff broken\nRun `yarn test`.")
    put(shop, ".claude/skills/plan/SKILL.md", "Read `docs/plan.md`.")
    put(shop, "src/shop/AGENTS.md", "See `routes.py`.")
    put(shop, "GEMINI.md", "Run `npm run check`.\n" + "x\n" * 200_000)
    Path(shop.layout.root, "AGENTS.md").symlink_to("AGENTS.md")
    Path(shop.layout.root, "QWEN.md").mkdir()
    lessons = ranked(shop)
    notes = source_notes(lessons, shop.layout.root)
    assert {each.cause.name: notes[each.id] for each in lessons if each.id in notes} == {
        "config/lint.yml": "; taught by `CLAUDE.md:3`",
        "yarn": "; taught by `docs/more.md:2`",
        "docs/plan.md": "; taught by `.claude/skills/plan/SKILL.md:1`",
        "src/shop/routes.py": "; taught by `src/shop/AGENTS.md:1`",
    }
    assert source_notes(lessons, f"{shop.layout.root}/gone") == {}
