"""Reads Python's tracebacks and the reports of pytest and unittest."""

from ekglog.parse.signatures.regexes import regex

_FRAME = r'^([ |]*+)File "([^"\n]*+)", line \d+(?:, in (.+))?$'
_RAISED = r"[A-Za-z_][\w.<>]*+(?::|$)"
_ABOUT_SOURCE = ("SyntaxError", "IndentationError", "TabError")
_CONTINUED = (":", "{", "[", "(")
# What ends one test's part of a report.
_NEXT_TEST = r"^(?:={20,}|_++ [^_].* _++|=++ .+ =++)$"


def traceback(text: str) -> str | None:
    """Return the exception that ended the last traceback."""
    if 'File "' not in text or not (frames := list(regex(_FRAME).finditer(text))):
        return None
    frame = frames[-1]
    after = text[frame.end() + 1 :].split("\n")
    for at, indented in enumerate(after):
        line = indented.lstrip(" |")
        if len(indented) - len(line) > len(frame[1]) or not regex(_RAISED).match(line):
            continue
        if "sub-exception" in line and (leaf := regex(r"-+ 1 -+\n *+\| (.+)").search(text, frame.end())):
            return leaf[1]
        if line.startswith(_ABOUT_SOURCE):
            return f"{frame[2]}: {line}"
        following = [each.strip(" |") for each in after[at + 1 : at + 30] if each.strip(" |-=")]
        if line.endswith(("{", "[")):
            return " ".join([line, *following])
        if line.endswith(_CONTINUED) or "validation error" in line:
            return " ".join([line, *following[: 1 if line.endswith(":") else 2]]).partition(" [type=")[0]
        if ":" not in line and at and "Interrupt" not in line:
            return f"{line} at: {after[0].strip(' |')}"  # with no message, only the statement tells two apart
        return line
    return None


def pytest(text: str) -> str | None:
    """Return the first test that failed, and why. The summary's reasons are cut short, so they are tried last."""
    if "FAILED " not in text and "ERROR " not in text and "\nE  " not in text and not text.startswith("E  "):
        return None
    reason = _reported_exception(text)
    if summary := regex(r"^(FAILED|ERROR) ([^\s:]++(?:::.+?|(?<=\.py)))(?: - (.*))?$").search(text):
        if summary[1] == "FAILED" and " FAILURES =" in text:  # errors are reported first, but summed up last
            reason = _reported_exception(text.partition(" FAILURES =")[2])
        reason = reason or summary[3]
        return f"{summary[1]} {summary[2]}" + (f" - {reason}" if reason else "")
    if reason and (title := regex(r"^_++ (\S.*) _++$").search(text)):
        return f"{title[1] if title[1].startswith('ERROR') else 'FAILED ' + title[1]} - {reason}"
    if not reason and "::" in text and (progress := regex(r"^(\S++)(?<!:) (FAILED|ERROR) ++\[").search(text)):
        return f"{progress[2]} {progress[1]}"
    return reason


def _reported_exception(text: str) -> str | None:
    """Return the last exception among the `E` lines of the first report that has any."""
    # With -q, the progress line of a lone error is an `E` too.
    first = regex(r"^E {2,}+(?!\[ *\d+%\]$)\S").search(text)
    if first is None:
        return None
    end = regex(_NEXT_TEST).search(text, first.start())
    report = text[first.start() : end.start() if end else None]
    lines: list[str] = [line[1:].strip() for line in regex(r"(?:^E(?: .*)?$\n?)+").findall(report)[-1].splitlines()]
    if lines[0].startswith('File "'):
        return next((line for line in lines if line.startswith(_ABOUT_SOURCE)), lines[-1])
    return " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]


def unittest(text: str) -> str | None:
    if "=====\n" not in text or not (title := regex(r"^={20,}\n((?:FAIL|ERROR): .+)").search(text)):
        return None
    end = regex(_NEXT_TEST).search(text, title.end())
    reason = traceback(text[title.end() : end.start() if end else None])
    name = regex(r"(?<=: )(\w+) \(([\w.]+?)(?:\.\1)?\)").sub(r"\2.\1", title[1], count=1)
    return f"{name} - {reason}" if reason else name
