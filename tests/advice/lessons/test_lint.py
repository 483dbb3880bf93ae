"""The rules that linters report are read in every common form, and nothing else is taken for one."""

import pytest

from ekglog.advice.lessons.lint import broken_rules
from ekglog.parse.calls.call import describe

GO = "cart/sum.go:4:22: Error return value of `os.Chdir` is not checked (errcheck)"
ESLINT = "/app/a.js\n  2:1   error    Unexpected 'debugger' statement  no-debugger\n"
WARNING = "  3:15  warning  Unexpected console statement  no-console\n"
LINK = "  = help: for further information visit https://rust-lang.github.io/rust-clippy/master/index.html#ptr_arg\n"
BIOME = "b.ts:2:1 lint/suspicious/noDebugger  FIXABLE  ━━━━━━━━\n\n  {} This is unexpected.\n"
REPORTS = [
    (GO, "errcheck"),
    ("cart/sum.go:9: 9-30 lines are duplicate of `cart/tax.go:4-25` (dupl)", "dupl"),
    ("3 issues:\n* errcheck: 1\n* zerologlint: 1\n* gofmt: 1", "errcheck zerologlint"),
    ("* unparam: 2", "unparam"),
    ("sum.go:3:2: this value of n is never used (SA4006)", "SA4006"),
    ("a.py:1:8: F401 [*] `os` imported but unused\na.py:2:80: E501 line too long (90 > 79)", "F401 E501"),
    ("F841 Local variable `y` is never used\n --> a.py:3:5\n  |\nPLR2004 Magic value\n --> a.py:4:1", "F841 PLR2004"),
    ("a.py:\n  1:8 F401 [*] `os` imported but unused\n  3:5 B006 Mutable default", "F401 B006"),
    ("a.py:3:4: W0612: Unused variable 'y' (unused-variable)", "unused-variable"),
    (ESLINT + WARNING, "no-debugger"),
    (WARNING + "ESLint found too many warnings (maximum: 0).", "no-console"),
    ("7:9  Error: Unexpected any.  @typescript-eslint/no-explicit-any", "@typescript-eslint/no-explicit-any"),
    ("/app/a.js:3:7: Expected '==='. [Error/eqeqeq]", "eqeqeq"),
    ("/app/a.js: line 3, col 7, Error - Expected '==='. (eqeqeq)", "eqeqeq"),
    ("  x eslint(no-debugger): Not allowed\n  × eslint-plugin-react(jsx-key): No key", "no-debugger react/jsx-key"),
    ("a.js:2:1: Not allowed [Error/eslint(no-debugger)]", "no-debugger"),
    (BIOME.format("×"), "lint/suspicious/noDebugger"),
    (" at " + BIOME.format("!") + "× Some warnings were emitted.", "lint/suspicious/noDebugger"),
    ("a.css\n  1:22  ✖  Empty block  block-no-empty", "block-no-empty"),
    ("error: writing `&Vec`\n --> src/main.rs:1:9\n" + LINK, "clippy::ptr_arg"),
    ("  = note: `-D clippy::needless-return` implied by `-D warnings`", "clippy::needless_return"),
    (LINK + "error: could not compile `w` due to 1 previous error", "clippy::ptr_arg"),
    ("error: needless `mut`\n  = note: `#[deny(unused_mut)]` implied by `#[deny(warnings)]`", "unused_mut"),
    ("error: unused variable: `x`\nerror: function `f` is never used", "unused_variables dead_code"),
    ("a.md:3 error MD040/fenced-code-language No language\na.md:9:81 MD013/line-length Too long", "MD040 MD013"),
    ("echo $1\n     ^-- SC2086 (info): Double quote.", "SC2086"),
    ("a.rb:1:1: C: [Correctable] Style/StringLiterals: Prefer single quotes.", "Style/StringLiterals"),
    ("/app/A.swift:4:9: error: Force Cast Violation: Avoid it (force_cast)", "force_cast"),
]


def rules(output, command="make lint"):
    return broken_rules(describe("Bash", {"command": command}, ""), output)


@pytest.mark.parametrize(("output", "names"), REPORTS)
def test_rules_are_read_behind_any_prefix_and_colour(output, names):
    for form in ("{}", "@app/web:lint:js: {}", "apps/web lint: {}", "[lint:go] {}", "│  {}", "\x1b[31m{}\x1b[0m\r"):
        assert list(rules("\n".join(map(form.format, output.split("\n"))))) == names.split(), form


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
