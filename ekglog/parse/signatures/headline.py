"""Finds, in the output of a failed command, the line that says what went wrong.

Known forms are tried from the most specific: a failing test explains the traceback inside its report, and a compiler's
error explains the task runner's complaint after it. In any other text the first line of the strongest kind wins.
"""

from ekglog.core.text import mask_addresses
from ekglog.parse.signatures import envelopes, python_output
from ekglog.parse.signatures.cleaning import LINE_CHARS
from ekglog.parse.signatures.formats import BUILD_TOOLS, EDIT_TOOLS, OTHER_TOOLS, TEST_RUNNERS, first_match
from ekglog.parse.signatures.regexes import regex
from ekglog.parse.signatures.tokens import mask_tokens

_SHORT_LINES = 3

# Never the cause: frames, quoted source, progress, hints, warnings and tests that passed.
_NOISE = (
    r"at \S.*[\d)]$|File \"|Traceback \(|Require stack|Node\.js v|node:internal|throw |raise |[>$+] |[\d ]*+[|│]"
    r"|(?i:(?:npm |\[|error: (?=usage))?(?:warn(?:ing)?|hint|note|notice|help|info|debug|usage)\b)"
    r"|\S{1,200}+(?<=:) (?:\w*[Ww]arning|note):|For more information|Try '|See '"
    r"|[✓✔√]|ok |PASS|\(pass\)|--- PASS|=== RUN|.*(?:\.\.\. ok| PASSED.{0,80})$"
    r"|(?=.*❌)(?:✅|\[ *(?:PASS(?:ED)?|OK) *\]|Passed |std(?:out|err) \| |"
    r".*(?:[✓✔✅]|\b(?:ok|OK|PASS|passed))(?: \([\d.]+ ?m?s\))?$)"
    r"|(?:Compiling|Downloading|Downloaded|Collecting|Installing|Checking|Requirement already) "
    r"|npm (?:error|ERR!)(?:$| A complete log| ++/| (?:path|workspace|location|errno|code) )"
)
# Only that something before it failed.
_RELAYED = (
    r"error: script \"|error Command failed|npm (?:error|ERR!) (?:[Cc]ommand |Lifecycle|Failed at|Exit status)"
    r"|.{0,3}ELIFECYCLE|g?make(?:\[\d+\])?: \*\*\* (?:\[|Waiting)|ninja: build stopped|collect2: |husky - "
    r"|error: (?:could not compile|aborting due|test failed|Recipe |failed to push|subprocess-exited|linker command)"
    r"|(?:ERROR: )?(?:failed to (?:build|solve): )*+(?:process|executor failed) |The command '.*non-zero"
    r"|FAIL(?:$| )|FAILED(?:$|[: ][( ]?[a-z])|.{0,40}ERROR:? ++(?:task|run) failed|task: Failed to run"
    r"|(?:\[\w+\] )?BUILD FAIL|FAILURE: Build|Found \d+ error|\d+ errors?\b|(?:Error: )?Command failed"
    r"|fatal: Could not read from remote|error during build|Failed to compile|× Some \w+ were emitted"
)
_PASSED = r"[✓✔√✅]|ok |PASS|\(pass\)|--- PASS|\[ *(?:PASS|OK)|.*(?:\.\.\. ok| PASSED.{0,80})$"
_TALLY = r"(?i)\b(?:\d+|some)(?: of \d+)? (?:\w+ )?(?:fail|error)|\b(?:tests?|checks?) failed\W*$"
_STRONG = (
    r"(?:\S{1,60} ){0,4}?[\[(]?"
    r"(?:[\w.$]{0,80}(?:Error|Exception)(?: \[\w+\])?|(?i:error|fatal|panic|critical)(?:\[\w+\])?):"
    r"|.{0,40}\b(?:ERROR|FATAL|CRITICAL|ERR_\w+)\b|(?:npm |yarn )?(?:error|ERR!) |E: |[×✖✗✘❌] ?\w|Error response from"
    r"|g?make(?:\[\d+\])?: \*\*\* |curl: \(|FAIL(?:ED|URE)?: |git: '"
    r"|.*(?:: not found|command not found|No such file or dir|Permission denied|Segmentation fault|No space left"
    r"|Connection refused|(?:Is|Not) a directory|No module named|syntax error|Sanitizer: )"
)
_WEAK = (
    r"(?i)(?<!\b0 )(?<!\bno )\b(?:errors?\b|exception|fail(?:ed|ure|s)?\b|cannot|can't|could ?n[o']t|unable to|invalid"
    r"|not (?:found|exist|allowed|permitted|supported|recognized)|no such|denied|refused|timed out|illegal|unknown"
    r"|unrecognized|unexpected|missing|killed|aborted|forbidden|unauthorized|exceeded)|错误|失败"
)


def headline(lines: list[str]) -> str:
    """Return what to show of these lines, which are not blank and have been cleaned."""
    line = lines[0] if len(lines) == 1 else _known_form("\n".join(lines)) or _telling_line(lines)
    return _opened(line)


def _opened(line: str) -> str:
    """Return the line with its envelope replaced by the message, or by the cause if that is a program's output."""
    line = envelopes.unwrap(line[:LINE_CHARS])
    if "\n" in line:
        line = _known_form("\n".join(kept for each in line.split("\n") if (kept := each.rstrip()))) or line
    return line


def _known_form(text: str) -> str | None:
    return (
        first_match(text, EDIT_TOOLS)
        or python_output.pytest(text)
        or python_output.unittest(text)
        or first_match(text, TEST_RUNNERS)
        or python_output.traceback(text)
        or first_match(text, BUILD_TOOLS)
        or first_match(text, OTHER_TOOLS)
    )


def _telling_line(indented: list[str]) -> str:
    lines = [line.strip() for line in indented]
    if _is_envelope(lines):
        return " ".join(lines)
    noise, relayed = regex(_NOISE), regex(_RELAYED)
    said = [line for line in lines if not noise.match(line) and any(map(str.isalnum, line))] or lines
    causes = [line for line in said if not relayed.match(line)]
    if any("❌" in line for line in causes):
        causes = _without_passing_crosses(lines, causes)
    line = next(filter(regex(_STRONG).match, causes), None)
    if line is None and len(said) <= _SHORT_LINES:
        return _joined(causes if any(map(regex(_WEAK).search, causes)) else said)
    line = line or next(filter(regex(_WEAK).search, causes), None) or next(filter(relayed.match, said), None)
    if line is None:
        return _joined([said[0], said[-1]])
    return _completed(line, lines[lines.index(line) + 1 :])


def _without_passing_crosses(lines: list[str], causes: list[str]) -> list[str]:
    """Drop the lines with a ❌ among passing tests, which name or print it, if another failure follows them all."""
    last_pass = max((at for at, line in enumerate(lines) if regex(_PASSED).match(line)), default=0)
    ending = set(lines[last_pass:])
    if any(
        line in ending and "❌" not in line and not regex(_TALLY).search(line) and regex(_STRONG).match(line)
        for line in causes
    ):
        return [line for line in causes if "❌" not in line or line in ending]
    return causes


def _completed(line: str, following: list[str]) -> str:
    """Return the line, with what it only introduces: a response body, a cause, or the text after a colon."""
    if _is_envelope([line, *following[:3]]) or (following and following[0].startswith(('{"', "{'", "Body: {"))):
        return " ".join([line, *following])
    if cause := next((each for each in following if each.startswith(("[cause]: ", "cause: "))), None):
        return f"{line.removesuffix(' {')} - {cause.partition(' ')[2].removesuffix(' {')}"
    for each in following[:2]:
        if line.endswith(":"):
            line = f"{line} {each}"
    return line.removesuffix(" {")


def _is_envelope(lines: list[str]) -> bool:
    """Tell whether pretty-printed JSON opens the text."""
    return any(line.endswith(("{", "[")) for line in lines[:2]) and any(line.startswith('"') for line in lines[1:4])


def _joined(lines: list[str]) -> str:
    """Return the lines as one, without repeats."""
    return " ".join({mask_tokens(mask_addresses(line)): line for line in lines}.values())
