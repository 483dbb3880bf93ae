"""Lists where each tool says what went wrong, for tools that say it in a fixed form or over several lines.

Patterns see text with no blank lines, no tabs and no trailing spaces. In each table the first row that matches wins.
"""

from typing import NamedTuple

from ekglog.parse.signatures.regexes import regex


class OutputFormat(NamedTuple):
    needle: str
    """Text that every match holds; without it the pattern is not even compiled."""
    pattern: str
    template: str
    """Filled with the groups. A part after ` - ` is left out when it comes out empty."""


_NEXT = r"\n *+(.+)"
_TIMING = r"(?: [(\[][\d.]+ ?m?s[)\]])?$"

# The rest of these messages quotes the file or the edit, where anything may stand.
EDIT_TOOLS = (
    OutputFormat("to replace", r"\A *+(.{0,400}(?:String to replace not found|of the string to replace).*)", "{0}"),
    OutputFormat("Failed to edit", r"\A *+(.{0,80}Failed to edit.*)", "{0}"),
    OutputFormat("Failed to find", r"\A *+(.{0,80}Failed to find (?:expected lines in|context) [^\n:]*+)", "{0}"),
    OutputFormat("replacement was", r"\A(?:ERROR:\n)?(No replacement was performed[^`\n]*+)", "{0}"),
    OutputFormat("Could not find", r"\A *+(.{0,40}Could not find (?:the )?(?:exact|old).*)", "{0}"),
    OutputFormat("SEARCH", r"^#* ?(.{0,60}SEARCH block .{0,30}(?:match|failed).*)", "{0}"),
)

TEST_RUNNERS = (
    # Go
    OutputFormat(
        "--- FAIL: ",
        r"^(?: *+--- FAIL: (\S++).*\n(?= ++--- FAIL)){0,5} *+--- FAIL: (\S++).*"
        r"(?:\n(?:(?! *+---) .*\n){0,20}?(?: ++(?:\w+_test\.go:\d+: |Error: ++)|(?=panic: ))(.+))?",
        "FAIL: {1} - {2}",
    ),
    OutputFormat("running tests:", r"^panic: (test timed out .+)\n *+running tests:\n *+(\S++)", "FAIL: {1} - {0}"),
    # Rust
    OutputFormat(
        "panicked at", r"^thread '([^'\n]*+)'(?: \(\d+\))? panicked at (\S+):" + _NEXT, "{0} panicked at {1}: {2}"
    ),
    OutputFormat("panicked at", r"^thread '([^'\n]*+)' panicked at '(.*)', (\S++)$", "{0} panicked at {2}: {1}"),
    OutputFormat("... FAILED", r"^test (\S.*) \.\.\. FAILED$", "FAILED {0}"),
    # Jest, Vitest, Bun, Playwright, Mocha, Node's own runner and TAP
    OutputFormat("● ", r"^ *+● (?!Console$|Deprecation|Validation Warning)(.+)" + _NEXT, "FAIL {0} - {1}"),
    OutputFormat(
        " FAIL ",
        r"^ *+FAIL {2}(\S++ [>\[] .+)(?:\n *+FAIL .*){0,50}+(?:\n *+(\w*(?:Error|Exception)\b.*))?",
        "FAIL {0} - {1}",
    ),
    OutputFormat("(fail) ", r"^\(fail\) (.+?)" + _TIMING, "FAIL {0}"),
    OutputFormat(" › ", r"^ *+1\) (.{1,200} › [^─\n]++)─*" + _NEXT, "FAIL {0} - {1}"),
    OutputFormat(
        " failing",
        r"^ *+\d+ failing\n *+1\) (.*[^:\n])(?:\n *+(?:.*[^:\n]\n *+){0,4}?(.+))?:" + _NEXT,
        "FAIL {0} {1} - {2}",
    ),
    OutputFormat("failing tests:", r"^✖ failing tests:\n(?:test at .*\n)?✖ (.+?)" + _TIMING + _NEXT, "FAIL {0} - {1}"),
    OutputFormat(
        "not ok ",
        r"^ *+not ok \d+ (?:- )?(?!.*# TODO)(.+)(?:\n(?: .*\n){0,8}? ++error: (?:\|-?\n *+)?(.+))?",
        "FAIL {0} - {1}",
    ),
    # Maven, Gradle, JUnit, .NET, RSpec, PHPUnit and CTest
    OutputFormat(
        "<<< ",
        r"^(?:\[ERROR\] )?(?!Tests run)(\S++) .{0,60}<<< (?:FAILURE|ERROR)!" + _NEXT,
        "FAIL {0} - {1}",
    ),
    OutputFormat(" FAILED\n", r"^(\w\S*+ > .+) FAILED" + _NEXT, "FAIL {0} - {1}"),
    OutputFormat("Error Message:", r"^ *+Failed (\S++).*\n *+Error Message:" + _NEXT, "FAIL {0} - {1}"),
    OutputFormat("rspec ./", r"^rspec (\S++) # (.+)", "FAIL {0} {1}"),
    OutputFormat("\n1) ", r"^There (?:was|were) \d+ (?:failure|error)s?:\n1\) (.+)" + _NEXT, "FAIL {0} - {1}"),
    OutputFormat("tests FAILED:", r"^The following tests FAILED:\n *+\d+ - (.+)", "FAIL {0}"),
)

BUILD_TOOLS = (
    # Compilers
    OutputFormat(
        "--> ",
        r"^(error(?:\[\w+\])?: .+)\n *+--> (\S++)(?:\n(?:[\d ]*+\|.*\n){0,6}? *+\|[ |_-]*+\^++ (expected .+))?",
        "{1}: {0} - {2}",
    ),
    OutputFormat("error TS", r"^ *+(\S+?)(?:\(\d+,\d+\):|:\d+:\d+ -) (error TS\d+: .+)", "{0}: {1}"),
    OutputFormat(
        "symbol:",
        r"\A(?:(?!.*(?:error: |\.java:\[)).*\n)*+(?:\[ERROR\] )?(\S+\.java):\S++ (?:error: )?(cannot find symbol)\n"
        r"(?:.*\n){0,2}?(?:\[ERROR\])? *+symbol: ++(.+)",
        "{0}: error: {1}: {2}",
    ),
    OutputFormat(".java:[", r"^\[ERROR\] (\S+\.java):\[\d+,\d+\] (?:error: )?(.+)", "{0}: error: {1}"),
    OutputFormat(
        "error",
        r"^ *+((?:[A-Z]:)?[^\s:(]++)(?::\d++(?::\d+)?(?::| -)|\([\d,]++\) ?:) ((?:fatal )?error(?: \w+)?: .+)",
        "{0}: {1}",
    ),
    OutputFormat("undefined reference", r"(undefined reference to .+)", "ld: {0}"),
    OutputFormat("multiple definition", r"(multiple definition of [^;\n]+)", "ld: {0}"),
    OutputFormat("Undefined symbols", r'^Undefined symbols.*\n *+("[^"\n]+")', "ld: undefined symbol {0}"),
    OutputFormat(".go:", r"^(?:vet: )?(?:\./)?(\S+\.go:\d+:\d+: .+)", "{0}"),
    OutputFormat("e: ", r"^e: (\S+\.kts?\b.+)", "{0}"),
    OutputFormat("CMake Error", r"^(CMake Error.*:)" + _NEXT, "{0} {1}"),
    # Linters and bundlers
    OutputFormat(" ━━", r"^(?: at )?(\S++) (\S++)[ A-Z]*+━++\n *+[×✖] (.+?):?$", "{0} {1}: {2}"),
    OutputFormat(" ━━", r"^(?: at )?(\S++) (\S++)[ A-Z]*+━++\n *+[!⚠] (.+?):?$", "{0} {1}: {2}"),
    OutputFormat(
        "  error  ",
        r"^(\S.*)\n(?: ++\d+:\d+ ++warning .*\n){0,200}+ ++\d+:\d+ ++error ++(.+)",
        "{0}: error: {1}",
    ),
    OutputFormat(
        "--> ",
        r"^([A-Z]{1,5}\d{3,4}|[a-z]++(?:-[a-z]++)++:|unformatted:) (?:\[\*\] )?(.+)\n *+--> (\S++)",
        "{2}: {0} {1}",
    ),
    OutputFormat(".py:", r"^(\S+\.py):\d+:\d+: ([A-Z]{1,5}\d{3,4}):? (?:\[\*\] )?(.+)", "{0}: {1} {2}"),
    OutputFormat("ould reformat", r"^([Ww]ould reformat:? .+)", "{0}"),
    OutputFormat("ERROR in ", r"^ERROR in (\S++).*" + _NEXT, "{0}: {1}"),
    OutputFormat("error during build:", r"^error during build:" + _NEXT, "{0}"),
    OutputFormat("Type error: ", r"^(\S++)\n(Type error: .+)", "{0}: {1}"),
)

OTHER_TOOLS = (
    # The root cause of a Java exception is the last one named.
    OutputFormat("Caused by: ", r"(?s:\A.*)^Caused by: ([\w$]++\.[\w.$]++(?:: .*)?)$", "{0}"),
    OutputFormat("Exception in thread", r'^Exception in thread "[^"\n]*+" (.+)', "{0}"),
    OutputFormat("with the reason", r"^(UnhandledPromiseRejection): .* rejected with the reason (.+)", "{0}: {1}"),
    OutputFormat("goroutine ", r"^((?:panic|fatal error): .+)", "{0}"),
    OutputFormat(
        "Caused by:\n",
        r"^([Ee]rror: .+)\n(?:.*\n){0,3}?(?:Caused by:\n(?: ++(?:\d+: )?(.+)\n?){1,9}+){1,9}+",
        "{0} - {1}",
    ),
    OutputFormat("What went wrong", r"^\* What went wrong:\n(.+)(?:\n *+> (.+))?", "{0} - {1}"),
    OutputFormat(
        "ERESOLVE",
        r"^npm (?:error|ERR!) (ERESOLVE .+)\n(?:.*\n){0,30}?npm \S++ Could not resolve dependency:\nnpm \S++ (.+)",
        "npm error {0}: {1}",
    ),
    OutputFormat(
        "npm ",
        r"^npm (?:error|ERR!) code (?!ELIFECYCLE)([A-Z]\w++)\n(?:npm \S++(?: (?:syscall|path|errno|dest) .*)?\n){0,6}+"
        r"npm (?:error|ERR!) (?:[a-z]+ (?=[A-Z])|404 )?(.+)",
        "npm error {0}: {1}",
    ),
    OutputFormat("No test", r"^(No test(?:s| files) found), exiting", "{0}"),
    OutputFormat("No solution found", r"(No solution found).*\n *+╰─▶ (.+)", "{0}: {1}"),
    OutputFormat("No matching distribution", r"^ *+(ERROR: No matching distribution.+)", "{0}"),
    OutputFormat("CONFLICT (", r"^(CONFLICT \(.+)", "{0}"),
    OutputFormat("remote: ", r"^(remote: (?:error: |ERROR: |Permission to|Repository not|Invalid user).+)", "{0}"),
    OutputFormat("rejected]", r"^ ?! (\[(?:remote )?rejected\]) ++(.+)", "git push: {0} {1}"),
    OutputFormat("paths are ignored", r"^(The following paths are ignored.*)" + _NEXT, "{0} {1}"),
    OutputFormat("to commit", r"^((?:nothing|no changes)(?: added)? to commit.*)\Z", "{0}"),
    OutputFormat("hook id: ", r"^(\w[^.\n]*+)\.{3,}+Failed\n- hook id: .*\n- (files were modified.*)", "{0}: {1}"),
)


def first_match(text: str, formats: tuple[OutputFormat, ...]) -> str | None:
    for needle, pattern, template in formats:
        if needle in text and (found := regex(pattern).search(text)):
            return template.format(*found.groups("")).removesuffix(" - ")
    return None
