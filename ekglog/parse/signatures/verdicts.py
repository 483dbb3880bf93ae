"""Tells whether output says anything, and whether it says that a check failed."""

from ekglog.parse.signatures.cleaning import clean, plain
from ekglog.parse.signatures.regexes import regex

_SOME = r"[1-9]\d*+"

# Each is a tool's own verdict, anchored to the start of a line: passing tests log and name errors freely.
_FAILURES = (
    # Test runners
    (" in ", rf"^[= ]*+(?:\d+ \w+, ){{0,9}}{_SOME} (?:failed|errors?)(?:, \d+ \w+){{0,9}} in \d"),
    ("::", r"^(?:FAILED|ERROR) [^\s:]+\.py::\S"),
    ("FAILED (", r"^FAILED \((?:failures|errors)=[1-9]"),
    ("FAIL", r"^ *+--- FAIL: \S|^FAIL(?:$| ++\S++ ++(?:[\d.]+s|\[\w+ failed\])$)|^ ?FAIL ++\S+\.(?:test|spec)\.\w"),
    ("FAILED", r"^test result: FAILED\.|^test \S++ \.\.\. FAILED$|^BUILD FAILED|^Build FAILED|^\[ {2}FAILED {2}\] "),
    (" failed", rf"^ *+(?:Tests|Test Suites|Test Files):? ++(?:\d+ \w+[, |]++)*{_SOME} failed"),
    (" fail", rf"^ *+{_SOME} fail(?:ing|ed)?$|^[#ℹ] fail {_SOME}$|^\d+% tests passed, {_SOME} tests? failed"),
    ("(fail) ", r"^\(fail\) \S"),
    (" failure", rf"^\d+ (?:examples?|tests?|runs?), (?:\d+ assertions, )?{_SOME} failures?"),
    ("Tests run:", rf"^(?:\[\w+\] )?Tests run: \d+, ++Failures: (?:{_SOME}|0, Errors: {_SOME})"),
    ("FAILURE", r"^(?:\[\w+\] )?BUILD FAILURE|^FAILURES!"),
    ("Failed!", rf"^Failed! ++- Failed: ++{_SOME}"),
    # Compilers and linters
    ("error TS", r"^(?:\S++ (?:- )?)?error TS\d+: "),
    ("error", r"^error(?:\[E\d+\]: |: could not compile |: aborting due to )"),
    ("error", r"^[^\s:(]+\.\w++(?::\d++(?::\d+)?|\([\d,]++\)): (?:fatal )?error(?: [A-Z]+\d+)?: "),
    ("error", r"^(?:collect2|clang): error: |^error during build:"),
    ("Found ", rf"^Found {_SOME} errors?(?:\.$| in | \(\d+ fixed, {_SOME} remaining)"),
    (" problem", rf"^✖ \d+ problems? \({_SOME} errors?"),
    (" error", rf"^{_SOME} errors?(?:, \d+ warnings?| generated\.$|$)"),
    (".go:", r"^# \S.*\n(?:vet: )?\S+\.go:\d+:\d+: "),
    (" issues:", rf"^{_SOME} issues:\n\* "),
    ("would be reformatted", rf"^{_SOME} files? would be reformatted"),
    ("Code style issues", r"^\[warn\] Code style issues found"),
    ("Failed to compile", r"^Failed to compile\.$"),
    ("...Failed", r"\.\.\.Failed\n- hook id: "),
    # Task runners
    ("exited with code", rf'^error: script "[^"\n]++" exited with code {_SOME}'),
    ("Command failed", rf"^(?:error|\W{{0,3}}ELIFECYCLE\W{{1,3}}) ?Command failed with exit code {_SOME}"),
    ("npm ", r"^npm (?:error|ERR!) (?:code \w|Lifecycle script|Missing script|Test failed)"),
    ("make", r"^g?make(?:\[\d+\])?: \*\*\* (?!.*\(ignored\))"),
    ("failed", r"^ninja: build stopped|^\[[\w:-]++\] ERROR task failed|^error: Recipe `[^`\n]++` failed"),
)


def says_nothing(text: str) -> bool:
    """Tell whether the text is blank, or only a client's wrapper such as `Exit code 1` or `(no output)`."""
    return not clean(text)[0]


def shows_failure(output: str) -> bool:
    """Tell whether the output of a test, build or lint command plainly shows that it failed. In doubt, it does not."""
    text = plain(output.replace("\r\n", "\n"))
    return any(needle in text and regex(pattern).search(text) for needle, pattern in _FAILURES)
