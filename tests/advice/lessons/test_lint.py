"""The rules that linters report are read in every common form, and nothing else is taken for one."""

import pytest

from ekglog.advice.lessons.lint import all_formats, broken_rules
from ekglog.parse.calls.call import describe

GO = "cart/sum.go:4:22: Error return value of `os.Chdir` is not checked (errcheck)"
WARNING = "  3:15  warning  Unexpected console statement  no-console\n"
LINK = "  = help: for further information visit https://rust-lang.github.io/rust-clippy/master/index.html#ptr_arg\n"
BIOME = "b.ts:2:1 lint/suspicious/noDebugger  FIXABLE  ━━━━━━━━\n\n  {} This is unexpected.\n"
REPORTS = [example for each in all_formats().values() for example in each.matches]


def rules(output, command="make lint"):
    return broken_rules(describe("Bash", {"command": command}, ""), output)


@pytest.mark.parametrize(("output", "names"), REPORTS)
def test_rules_are_read_behind_any_prefix_and_colour(output, names):
    for form in ("{}", "@app/web:lint:js: {}", "apps/web lint: {}", "[lint:go] {}", "│  {}", "\x1b[31m{}\x1b[0m\r"):
        assert list(rules("\n".join(map(form.format, output.split("\n"))))) == names.split(), form


@pytest.mark.parametrize("name", all_formats())
def test_each_format_is_needed_for_its_examples_and_ignores_its_look_alikes(name, monkeypatch):
    form = all_formats()[name]
    assert form.ignores and not any(map(rules, form.ignores))
    monkeypatch.setattr("ekglog.advice.lessons.lint.all_formats", lambda: {name: form})
    assert form.matches and all(rules(output) for output, _ in form.matches)


@pytest.mark.parametrize("command", ["git add . && git commit -m x", "git push", "npm test", "mise run lint | tail"])
def test_rules_are_read_through_hooks_and_pipes(command):
    assert rules(f"husky - pre-commit\n{GO}\n{GO.replace('4', '5')}", command) == {"errcheck": GO}


@pytest.mark.parametrize(
    "output",
    [
        "sum.go:3:2: undefined: total (typecheck)\n1 issues:\n* typecheck: 1",
        "sum.go:3:1: File is not properly formatted (gofmt)",
        "    sum_test.go:12: wrong total (empty)\n* apples: 2",
        "a.ts(3,1): error TS2304: Cannot find name 'x'.\na.ts:3:1 - error TS2304: Cannot find name 'x'.",
        "error[E0308]: mismatched types\n --> src/main.rs:1:9\nerror: could not compile `w`",
        'a.py:3: error: Name "x" is not defined  [name-defined]',
        "a.py:1:5: E999 SyntaxError: invalid syntax\na.py:1:5: E0001: Parsing failed (syntax-error)",
        "  1:5  error  Parsing error: Unexpected token\n  2:1  error  Insert `;`  prettier/prettier",
        WARNING,
        BIOME.format("!") + "Found 1 error.",
        "  ! eslint(no-unused-vars): Never used",
        "warning: writing `&Vec`\n" + LINK + "error[E0308]: mismatched types\nerror: could not compile `w`",
        "Fixed 1 error:\n- a.py:\n    1 × F401 (unused-import)\n\nFound 1 error (1 fixed, 0 remaining).",
        "a.rb:1:1: C: [Corrected] Style/StringLiterals: Prefer single quotes.",
        f"@@ -1,2 +1,2 @@\n {GO}\n+{GO}",
        "< a.md:9:81 MD013/line-length Too long",
        "linters:\n  enable:\n    - errcheck\nMD013: false",
    ],
)
def test_what_new_code_did_not_trip_is_no_rule(output):
    assert rules(output) == {}


@pytest.mark.parametrize(
    "command", ["gh run view 7 --log", "cat lint.log", "docker logs ci", "git stash show", "pytest"]
)
def test_a_command_that_only_shows_findings_has_none(command):
    assert rules(GO, command) == {}


@pytest.mark.parametrize("padding", [0, 5000])
def test_the_line_is_short_and_redacted(padding):
    line = rules(f"a.go:1:1: found DB_PASSWORD=hunter2x9 {'so ' * padding}(gosec)")["gosec"]
    assert "hunter2x9" not in line and line.startswith("a.go:1:1: found") and len(line) <= 200
